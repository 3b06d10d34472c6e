package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/store"
)

func init() { sql.Register("dsscan", dsnDriver{}) }

type dsnDriver struct{}

// OpenConnector takes DIR, or DIR?write=true. The last question mark counts, so a DIR that has one ends in another.
func (dsnDriver) OpenConnector(dsn string) (driver.Connector, error) {
	c, query := &Catalog{Dir: dsn}, ""
	if i := strings.LastIndexByte(dsn, '?'); i >= 0 {
		c.Dir, query = dsn[:i], dsn[i+1:]
	}
	settings, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("the DSN: %w", err)
	}
	for name, values := range settings {
		if c.Writable, err = strconv.ParseBool(values[0]); name != "write" || len(values) > 1 || err != nil {
			return nil, fmt.Errorf("the DSN is DIR or DIR?write=true, and cannot have %q; a Catalog has the other settings", query)
		}
	}
	if c.Dir != "" {
		c.Dir = store.New(nil).Absolute(c.Dir) // the program may move
	}
	return c, nil
}

func (d dsnDriver) Open(dsn string) (driver.Conn, error) {
	connector, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	return connector.Connect(context.Background())
}

// Connect implements [driver.Connector]. A connection is a [Session].
func (c *Catalog) Connect(context.Context) (driver.Conn, error) {
	if c.Dir != "" && c.Unconfined == nil {
		if _, err := store.Confine(c.Dir); err != nil {
			return nil, err
		}
	}
	return conn{c.Session()}, nil
}

// Driver implements [driver.Connector].
func (*Catalog) Driver() driver.Driver { return dsnDriver{} }

type conn struct{ session *Session }

func (conn) Close() error { return nil }

func (conn) Begin() (driver.Tx, error) {
	return nil, fmt.Errorf("transactions: %w; each statement is all or nothing by itself", errors.ErrUnsupported)
}

func (c conn) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return c.Begin() }

// CheckNamedValue lets every value through, since a literal keeps more of its type than database/sql would.
func (conn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c conn) Prepare(script string) (driver.Stmt, error) {
	if _, err := syntax.ParseScript(script); err != nil {
		return nil, placed(&syntax.Node{Source: script}, err)
	}
	return stmt{c, script}, nil
}

// run runs a script but for the rows of its last statement, and counts the rows that it changes.
func (c conn) run(ctx context.Context, script string, values []driver.NamedValue) (last Result, changed int64, err error) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value.Value
		if value.Name != "" {
			args[i] = sql.Named(value.Name, value.Value)
		}
	}
	statements, literals, err := parse(script, args)
	if err != nil {
		return last, 0, err
	}
	for _, each := range statements {
		if err := c.drain(ctx, last); err != nil {
			return last, 0, err
		}
		if last, err = c.session.run(ctx, c.session.task(each, literals)); err != nil {
			return last, 0, err
		}
		if each.Verb == syntax.Delete {
			changed += last.Written.RemovedRows
		} else if last.Written != nil {
			changed += last.Written.Rows
		}
	}
	return last, changed, nil
}

// drain runs a query whose rows nobody wants, for its faults.
func (c conn) drain(ctx context.Context, result Result) (err error) {
	if result.Rows != nil {
		_, err = c.session.catalog.count(ctx, *result.Rows)
	}
	return result.Locate(err)
}

func (c conn) ExecContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Result, error) {
	last, changed, err := c.run(ctx, script, args)
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(changed), c.drain(ctx, last)
}

func (c conn) QueryContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Rows, error) {
	last, changed, err := c.run(ctx, script, args)
	if err == nil && last.Rows == nil {
		last, err = resultOf(c.session.catalog.runner(), []struct{ Count int64 }{{changed}})
	}
	if err != nil {
		return nil, err
	}
	reader, err := c.session.catalog.actions().Reader(ctx, *last.Rows)
	if err != nil {
		return nil, last.Locate(err)
	}
	return &rows{result: last, reader: reader, fields: reader.Schema().Fields()}, nil
}

// A stmt is parsed again for each execution, since that is when now() is read.
type stmt struct {
	conn   conn
	script string
}

func (stmt) Close() error { return nil }

// NumInput leaves the count to the statement, whose message says which parameter it is.
func (stmt) NumInput() int { return -1 }

func (s stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.script, args)
}

func (s stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.script, args)
}

func (s stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), byPosition(args))
}

func (s stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), byPosition(args))
}

func byPosition(args []driver.Value) []driver.NamedValue {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return values
}

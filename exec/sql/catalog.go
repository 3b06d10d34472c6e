// Package sql runs statements of SQL on datasets.
package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A Catalog finds the tables of statements.
type Catalog struct {
	Runner *exec.Runner
	Dir    string
	Tables map[string]fragment.Dataset
}

// Plan returns the plan of a query. The arguments are the values of its parameters.
func (c *Catalog) Plan(query string, args ...any) (exec.Plan, error) {
	script, err := syntax.ParseScript(query)
	if err != nil {
		return exec.Plan{}, tree.Public(err)
	}
	if len(script) != 1 || script[0].Verb != syntax.SelectVerb {
		return exec.Plan{}, errors.New("a plan is made of one query")
	}
	params := map[string]expr.Expr{}
	for i, arg := range args {
		params[strconv.Itoa(i+1)] = expr.Lit(arg)
	}
	return exec.Plan((*run.Runner)(c.Runner).Plan(statement.Plan(script[0].Query, statement.Env{Table: c.table, Params: params}))), nil
}

func (c *Catalog) table(ctx context.Context, t *syntax.Table) (_ statement.Table, err error) {
	if t.Call != nil {
		return statement.Table{}, fmt.Errorf("the table function %s is not supported", t.Call.Text)
	}
	ds := c.Tables[t.Name.Text]
	if ds == nil {
		path := t.Name.Text
		if t.Name.Kind == syntax.Column {
			path = filepath.Join(cmp.Or(c.Dir, "."), path)
			for _, extension := range []string{".parquet", ".csv"} {
				if _, err := os.Stat(path + extension); err == nil {
					path += extension
				}
			}
		}
		if ds, err = hive.Open(ctx, path, nil); err != nil {
			return statement.Table{}, err
		}
	}
	return statement.Table{Plan: run.Plan(c.Runner.From(ds)).Query()}, nil
}

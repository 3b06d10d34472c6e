package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// ErrReadOnly says that a statement would write, and may not.
var ErrReadOnly = errors.New("the tables are read-only: add ?write=true to the DSN, or set Catalog.Writable")

func (t task) write(ctx context.Context) (hive.WriteResult, error) {
	if !t.Writable {
		return hive.WriteResult{}, placed(t.At, ErrReadOnly)
	}
	if t.Verb == syntax.Copy {
		return t.copy(ctx)
	}
	dest, err := t.destination(ctx)
	if err != nil {
		return hive.WriteResult{}, err
	}
	if t.Verb == syntax.Insert {
		return t.insert(ctx, dest)
	}
	return t.delete(ctx, dest)
}

// A destination is the dataset that an INSERT or a DELETE changes.
type destination struct {
	path    string
	dataset *hive.Dataset
	schema  *arrow.Schema
	options hive.WriteOptions
}

func (t task) destination(ctx context.Context) (dest destination, err error) {
	found, err := t.find(ctx, t.Target)
	if err != nil {
		return dest, err
	}
	if len(found.paths) != 1 {
		return dest, fmt.Errorf("%s can change only a directory of Parquet files, and not a view, a registered dataset or a list of paths", t.Verb)
	}
	dest.options = t.Write
	if dest.options.FS, dest.path, err = t.locate(found.paths[0]); err != nil {
		return dest, err
	}
	if err := store.CheckURL(dest.options.FS, dest.path); err != nil {
		return dest, err
	}
	if !isDirectory(ctx, store.New(dest.options.FS), dest.path) {
		return dest, fmt.Errorf("%s can change only a directory of Parquet files, and %s is none; COPY (SELECT ...) TO 'name/' makes one", t.Verb, found.paths[0])
	}
	if err := tablelog.CheckWrite(ctx, store.New(dest.options.FS), paths.Join(dest.path, "part")); err != nil {
		return dest, err
	}
	// The options for reading would add or retype columns that the dataset does not store.
	dest.dataset, err = t.open(ctx, found.paths, hive.Options{Threads: t.Read.Threads, CacheBytes: t.Read.CacheBytes}, "as stored")
	if err == nil {
		dest.schema, err = dest.dataset.Schema(ctx)
	}
	return dest, err
}

func isDirectory(ctx context.Context, fsys *store.FS, path string) bool {
	entry, err := fsys.Stat(ctx, path)
	return err == nil && entry.Kind == store.Directory
}

func (t task) insert(ctx context.Context, dest destination) (hive.WriteResult, error) {
	if t.isPlainScan() {
		t.like = dest.dataset // so that 1.50 stays as it is, if it goes to a column of text
	}
	rows := t.rows()
	given, err := rows.Schema(ctx)
	if err != nil {
		return hive.WriteResult{}, err
	}
	targets := t.Columns
	switch {
	case t.ByName:
		targets = t.namesOf(given)
	case targets == nil:
		targets = t.namesOf(dest.schema)
	}
	if len(targets) != given.NumFields() {
		return hive.WriteResult{}, t.Query.At.Errorf("the rows have %d columns, but %d are wanted: %s", given.NumFields(), len(targets), strings.Join(wordsOf(targets), ", "))
	}
	stored := wordsOf(t.namesOf(dest.schema))
	if t.Columns == nil && !t.ByName && isStar(t.Query) && isShuffle(wordsOf(t.namesOf(given)), stored) {
		return hive.WriteResult{}, t.Query.At.Errorf("the rows have the table's columns, but not in its order, %s; add BY NAME, or list the columns", strings.Join(stored, ", "))
	}
	columns := make([]expr.Expr, len(stored))
	for i, target := range targets {
		value := expr.Col(given.Field(i).Name)
		found := matching(target.Text, stored, func(name string) string { return name })
		if found == nil && dest.options.Evolve {
			columns = append(columns, value.As(target.Text))
			continue
		}
		if len(found) != 1 {
			return hive.WriteResult{}, target.Errorf("%s has no column %q; it has %s", t.Target.Text, target.Text, strings.Join(stored, ", "))
		}
		place := slices.Index(stored, found[0])
		if !columns[place].IsZero() {
			return hive.WriteResult{}, target.Errorf("the column %q is given twice", found[0])
		}
		columns[place] = storedAs(value, given.Field(i).Type, dest.schema.Field(place))
	}
	for i, field := range dest.schema.Fields() {
		if columns[i].IsZero() {
			columns[i] = storedAs(expr.Lit(nil), arrow.Null, field)
		}
	}
	dest.options.Mode = hive.Append
	result, err := t.actions().Write(ctx, rows.Select(columns...), dest.path, &dest.options)
	if fault, ok := errors.AsType[*exec.StepError](err); ok {
		err = fault.Err // the user wrote no such step
	}
	return result, err
}

func isStar(q *syntax.Query) bool {
	return q.Select != nil && len(q.Select.Items) == 1 && q.Select.Items[0].IsKind(syntax.AllCols)
}

// isShuffle reports whether two lists have the same names in different orders, as partitioning leaves a table and its source.
func isShuffle(a, b []string) bool {
	return !slices.Equal(a, b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// isPlainScan reports whether the query only picks columns of some files, so that their types change no meaning.
func (t task) isPlainScan() bool {
	q, s := t.Query, t.Query.Select
	if s == nil || q.With != nil || q.OrderBy != nil || len(s.From) != 1 || s.From[0].Join != nil || s.From[0].Query != nil {
		return false
	}
	if name := s.From[0].Name; name != nil && t.viewNamed(name.Text) != "" {
		return false
	}
	computes := func(item syntax.Item) bool { return !item.IsKind(syntax.Column, syntax.AllCols) || item.Replace != nil }
	return cmp.Or(s.Where, s.Having, s.Qualify) == nil && s.DistinctOn == nil && !slices.ContainsFunc(s.Items, computes)
}

// storedAs returns a value with the name and the type of a column.
func storedAs(value expr.Expr, from arrow.DataType, to arrow.Field) expr.Expr {
	to.Type = cell.Plain(to.Type)
	if !arrow.TypeEqual(cell.Plain(from), to.Type) || cell.IsJSON(to) {
		value = tree.CastAs(value, to)
	}
	return value.As(to.Name)
}

// namesOf returns a schema's names, as if they stood at the statement's target.
func (t task) namesOf(schema *arrow.Schema) (names []*syntax.Node) {
	for _, field := range schema.Fields() {
		names = append(names, syntax.New(syntax.Column, field.Name).Placed(t.Target))
	}
	return names
}

func wordsOf(names []*syntax.Node) (words []string) {
	for _, name := range names {
		words = append(words, name.Text)
	}
	return words
}

func isSubquery(n *syntax.Node) bool { return n.Kind == syntax.Subquery }

func (t task) delete(ctx context.Context, dest destination) (hive.WriteResult, error) {
	where := cmp.Or(t.Query.Select.Where, syntax.New(syntax.Bool, "TRUE"))
	if where.Has(isSubquery) {
		return t.deleteMatches(ctx, dest, where)
	}
	filter, err := statement.OnTable(where, t.Query.Select.From[0], dest.schema, t.env())
	if err != nil {
		return hive.WriteResult{}, err
	}
	return t.actions().Delete(ctx, t.runner(), dest.path, filter, &dest.options)
}

// deleteMatches runs WHERE columns IN (SELECT ...), which is the one subquery that a delete can join under its lock.
func (t task) deleteMatches(ctx context.Context, dest destination, where *syntax.Node) (hive.WriteResult, error) {
	unsupported := where.Errorf("a subquery in DELETE is not supported, but for WHERE column IN (SELECT ...) alone and uncorrelated")
	if !isSubquery(where) || where.Text != "=" || slices.ContainsFunc(where.Args, func(arg *syntax.Node) bool { return arg.Has(isSubquery) }) {
		return hive.WriteResult{}, unsupported
	}
	if _, err := t.rows().Schema(ctx); err != nil {
		return hive.WriteResult{}, err
	}
	matches := t.plan(where.Query)
	schema, err := matches.Schema(ctx)
	if err != nil { // it binds only within the statement
		return hive.WriteResult{}, cmp.Or(ctx.Err(), unsupported)
	}
	keys := make([]exec.JoinKey, len(where.Args))
	for i, arg := range where.Args {
		key, err := statement.OnTable(arg, t.Query.Select.From[0], dest.schema, t.env())
		name, isColumn := tree.Column(key)
		if err != nil || !isColumn {
			return hive.WriteResult{}, cmp.Or(err, unsupported)
		}
		keys[i] = exec.JoinKey{Left: name, Right: schema.Field(i).Name}
	}
	return t.actions().DeleteFrom(ctx, matches, dest.path, keys, &dest.options)
}

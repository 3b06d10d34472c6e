package write

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// settleReplaceWhere refuses a condition that cannot say which rows to replace.
func (o *Options) settleReplaceWhere() error {
	switch {
	case o.ReplaceWhere.IsZero():
		return nil
	case o.Mode == OverwritePartitions:
		return errors.New("a write replaces either the rows of a condition or the partitions that receive rows, and not both")
	case tree.IsVolatile(o.ReplaceWhere):
		return fmt.Errorf("the rows to replace cannot be chosen by %s, which differs each time", o.ReplaceWhere)
	}
	o.ReplaceWhere = settledFilter(o.ReplaceWhere)
	return nil
}

// settledFilter takes a double-quoted word for text only where the filter looks for that text. Elsewhere,
// as in a <> "b", a misspelt name would match nearly every row.
func settledFilter(filter expr.Expr) expr.Expr {
	return tree.Rewrite(filter, func(part expr.Expr) (expr.Expr, bool) {
		switch tree.Op(part) {
		case "and", "or":
			return part, false
		case "=", "in":
			return tree.Rewrite(part, func(arg expr.Expr) (expr.Expr, bool) {
				if arg == part || tree.Op(arg) == "" {
					return arg, false
				}
				return tree.WordsAsNames(arg), true
			}), true
		}
		return tree.WordsAsNames(part), true
	})
}

// fitReplaceWhere gives the condition one clock for the old rows and the new. It keeps a program that
// failed, and so gave no bytes, from deleting the rows that it was to replace.
func (o *Options) fitReplaceWhere(input *arrow.Schema) error {
	if !o.ReplaceWhere.IsZero() && input.NumFields() == 0 {
		return fmt.Errorf("%w: the input is empty, without even the names of its columns; to remove the rows where %s, use delete",
			ErrUnsafe, o.ReplaceWhere)
	}
	o.ReplaceWhere = tree.AtTime(o.ReplaceWhere, time.Now(), input)
	return nil
}

// A rowCondition is what each new row must meet, in the types that it is stored in.
type rowCondition struct {
	text    expr.Expr
	bound   *expr.Bound
	layout  *columnLayout
	columns []outputColumn // those that it reads
	schema  *arrow.Schema
}

// newRowCondition returns nil for the zero expression.
func newRowCondition(condition expr.Expr, layout *columnLayout) (*rowCondition, error) {
	if condition.IsZero() {
		return nil, nil
	}
	all := layout.all()
	bound, err := expr.BindFilter(condition, arrow.NewSchema(fieldsOf(all), nil))
	if err != nil {
		return nil, err
	}
	c := &rowCondition{text: condition, bound: bound, layout: layout}
	c.columns = slices.DeleteFunc(all, func(col outputColumn) bool {
		return !slices.ContainsFunc(bound.Columns(), func(path expr.Path) bool { return path[0] == col.Name })
	})
	c.schema = arrow.NewSchema(fieldsOf(c.columns), nil)
	return c, nil
}

// all returns the input's columns as a query of the dataset would give them.
func (l *columnLayout) all() []outputColumn {
	all := slices.Concat(l.columns, l.keys)
	for _, c := range l.fixed {
		all = append(all, c.outputColumn)
	}
	for i := range all {
		all[i].Type, all[i].Nullable = column.Decoded(all[i].Type), true
	}
	return all
}

// stored returns a column of a batch of the input, in the type that [columnLayout.all] gives it.
func (l *columnLayout) stored(c outputColumn, batch arrow.RecordBatch) (arrow.Array, error) {
	arr, err := l.convert(c, batch.Column(c.from))
	if err != nil {
		return nil, fmt.Errorf("%w: column %q: %w", ErrMismatch, c.Name, err)
	}
	defer arr.Release()
	return column.Convert(mem.Recycler, arr, c.Type)
}

func (c *rowCondition) check(batch arrow.RecordBatch) error {
	if c == nil {
		return nil
	}
	rows := int(batch.NumRows())
	values, err := column.MapColumns(c.schema, rows, func(i int) (arrow.Array, error) { return c.layout.stored(c.columns[i], batch) })
	if err != nil {
		return err
	}
	defer values.Release()
	meets := make([]uint64, kernel.Words(rows))
	kernel.Fill(meets, rows)
	if err := c.bound.Match(values, meets); err != nil {
		return err
	}
	for i, word := range meets {
		if row := i*64 + bits.TrailingZeros64(^word); ^word != 0 && row < rows {
			return fmt.Errorf("%w: a new row (%s) is not one where %s; filter such rows out of the source, or widen the condition",
				ErrMismatch, cmp.Or(DescribeRow(values, row), "the first"), c.text)
		}
	}
	return nil
}

// DescribeRow spells a row for a message: a = 1, b = "x".
func DescribeRow(batch arrow.RecordBatch, row int) string {
	var pairs []string
	for i, arr := range batch.Columns() {
		pairs = append(pairs, fmt.Sprintf("%s = %.60s", batch.ColumnName(i), cell.JSONFormatter(arr)(nil, row)))
	}
	return strings.Join(pairs, ", ")
}

// A Projector gives some columns of the input as the dataset will store them.
type Projector struct {
	Schema  *arrow.Schema
	layout  *columnLayout
	columns []outputColumn
}

// Projector finds the named columns of the input.
func (w *Write) Projector(names []string) (*Projector, error) {
	p, all := &Projector{layout: w.layout}, w.layout.all()
	schema := arrow.NewSchema(fieldsOf(all), nil)
	for _, name := range names {
		bound, err := expr.Bind(expr.Col(name), schema)
		if err != nil {
			return nil, err
		}
		if len(bound.Columns()) == 0 {
			return nil, fmt.Errorf("%q is not a column", name)
		}
		p.columns = append(p.columns, all[schema.FieldIndices(bound.Columns()[0][0])[0]])
	}
	p.Schema = arrow.NewSchema(fieldsOf(p.columns), nil)
	return p, nil
}

// Project takes a batch of the input.
func (p *Projector) Project(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return column.MapColumns(p.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) { return p.layout.stored(p.columns[i], batch) })
}

package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// Users write datasets and formats too. These checks catch the mistakes that would give wrong rows.

// checkKeys fails if a key's value is not of the Go type that stands for its column's.
func checkKeys(f *fragment.Fragment, schema *arrow.Schema) error {
	for name, value := range f.Keys {
		if t := drift.TypeAt(schema, []string{name}); t != nil && !standsFor(value, cell.Plain(t)) {
			return &format.Error{Path: f.Path, Column: name,
				Err: fmt.Errorf("a key of type %s cannot have a value of the Go type %T; see expr.Facts", cell.TypeName(t), value)}
		}
	}
	return nil
}

func standsFor(value any, t arrow.DataType) bool {
	switch id := t.ID(); value.(type) {
	case nil:
		return true
	case bool:
		return id == arrow.BOOL
	case int64:
		times := []column.Family{column.WallTimes, column.Instants, column.TimesOfDay, column.Durations}
		return arrow.IsSignedInteger(id) || slices.Contains(times, column.FamilyOf(t))
	case uint64:
		return arrow.IsUnsignedInteger(id)
	case float64:
		return arrow.IsFloating(id) || id == arrow.FLOAT16
	case decimal128.Num:
		return arrow.IsDecimal(id) && id != arrow.DECIMAL256
	case decimal256.Num:
		return id == arrow.DECIMAL256
	case string:
		return column.IsText(t)
	}
	return false
}

// takeChecked is take, for a batch that [format.File.Read] gave.
func (r *reader) takeChecked(batch arrow.RecordBatch) error {
	asked, given := r.route.request, batch.Schema()
	sameColumn := func(a, b arrow.Field) bool { return a.Name == b.Name && column.SameType(a.Type, b.Type) }
	if asked != given && !slices.EqualFunc(asked.Fields(), given.Fields(), sameColumn) {
		return &format.Error{Path: r.Path, Err: fmt.Errorf("its format was asked for the columns (%s) and gave (%s)", columnsOf(asked), columnsOf(given))}
	}
	return r.takeLive(batch)
}

func columnsOf(schema *arrow.Schema) string {
	columns := make([]string, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = field.Name + ": " + cell.TypeName(field.Type)
	}
	return strings.Join(columns, ", ")
}

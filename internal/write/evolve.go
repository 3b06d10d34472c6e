package write

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

var adviseEvolve = remedy.New("hive.WriteOptions.Evolve", "true", "lets the dataset's columns change, and stores null in those that a row lacks")

// evolvedFields returns a dataset's columns, widened to hold those of new rows, and then those that it lacks.
func evolvedFields(stored, rows []arrow.Field) []arrow.Field {
	return evolvedParts(pairFields(rows, stored, nil))
}

func evolvedParts(parts []part) []arrow.Field {
	fields := make([]arrow.Field, len(parts))
	for i, p := range parts {
		fields[i] = evolved(p.to, p.from)
	}
	return fields
}

// evolved returns a field that holds both the stored values and the new ones, and means what the
// stored one does. Where there is none, it returns the stored one, which the new values must then fit.
func evolved(stored, rows arrow.Field) arrow.Field {
	switch {
	case stored.Type == nil:
		rows.Nullable = true
		return foreign.WithoutIDs(rows) // they are another table's
	case rows.Type == nil || cell.Plain(rows.Type).ID() == arrow.NULL:
		stored.Nullable = true
		return stored
	case stored.Type.ID() == arrow.NULL:
		rows.Name = stored.Name
		return evolved(arrow.Field{}, rows)
	}
	stored.Nullable = stored.Nullable || rows.Nullable
	from, to := cell.Plain(rows.Type), cell.Plain(stored.Type)
	if column.FamilyOf(from) != column.FamilyOf(to) || variant.Is(to) || foreign.IsTiedToType(stored) {
		return stored
	}
	if wide := widened(to, from); !column.SameType(wide, to) {
		stored.Type = wide
	}
	return stored
}

// widened takes two plain types of one family.
func widened(stored, rows arrow.DataType) arrow.DataType {
	fields := evolvedParts(partsOf(rows, stored))
	switch t := stored.(type) {
	case *arrow.StructType:
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		fields[0].Nullable = false
		return arrow.MapOfFields(fields[0], fields[1])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(fields[0])
	case *arrow.FixedSizeListType:
		if other, ok := rows.(*arrow.FixedSizeListType); ok && other.Len() != t.Len() {
			return arrow.ListOfField(fields[0])
		}
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	case arrow.ListLikeType:
		return arrow.ListOfField(fields[0])
	case *arrow.TimestampType:
		if other, ok := rows.(*arrow.TimestampType); ok { // an instant is the same in the dataset's zone
			return &arrow.TimestampType{Unit: max(t.Unit, other.Unit), TimeZone: t.TimeZone}
		}
	}
	wide, err := column.Widen(stored, rows)
	staysExact := arrow.IsDecimal(stored.ID()) && column.FloatBits(rows) != 0
	staysText := column.IsText(stored) && stored.ID() != arrow.FIXED_SIZE_BINARY
	if err != nil || staysExact || staysText {
		return stored
	}
	return wide
}

// withNewColumnsNull returns a condition for the stored rows, in which a column that only the new rows have is null.
func (w *Write) withNewColumnsNull(condition expr.Expr, stored *arrow.Schema) expr.Expr {
	if !w.opts.Evolve || w.layout == nil {
		return condition
	}
	return tree.Rewrite(condition, func(part expr.Expr) (expr.Expr, bool) {
		name, isColumn := tree.Column(part)
		named := func(f arrow.Field) bool { return isColumn && strings.EqualFold(f.Name, name) }
		added := fieldsOf(w.layout.columns)
		if i := slices.IndexFunc(added, named); i >= 0 && !slices.ContainsFunc(stored.Fields(), named) {
			return expr.Lit(nil).Cast(cell.Plain(added[i].Type)), true
		}
		return part, false
	})
}

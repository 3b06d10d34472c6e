package write

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// adopt makes the new files like the dataset's: the same columns, in their order and types, under
// the same levels of keys. A value that its new type would change fails in split.
func (l *columnLayout) adopt(stored *storedColumns, evolve bool) error {
	recorded, err := dataset.RecordedKeys(stored.Schema) // without them, the input's types stand
	if err != nil {
		return err
	}
	keys := make([]arrow.Field, len(stored.levels))
	for i, name := range stored.levels {
		keys[i] = arrow.Field{Name: name, Type: dataset.TypeIn(recorded, name)}
		if own := dataset.FieldNamed(l.keyFields(), name); own >= 0 {
			keys[i].Metadata = l.keys[own].Metadata
		}
	}
	if l.keys, err = columnsAs(l.keys, keys, "key"); err != nil {
		return err
	}
	// A type that the dataset leaves to be inferred stays so, or it would change how the other names read.
	l.recorded = slices.DeleteFunc(l.keyFields(), func(key arrow.Field) bool {
		return dataset.TypeIn(recorded, key.Name) == nil && !arrow.TypeEqual(dataset.TypeIn(stored.Fields(), key.Name), key.Type)
	})
	columns := slices.DeleteFunc(l.columnsOf(stored), func(f arrow.Field) bool {
		return (evolve || stored.optional[f.Name]) && !l.input.HasField(f.Name)
	})
	wider := evolvedFields(columns, fieldsOf(l.columns))
	if evolve {
		columns = wider
	}
	if l.columns, err = columnsAs(l.columns, columns, "column"); err != nil {
		return err
	}
	for i := range l.columns {
		l.columns[i].mayEvolve = !evolve && !column.SameType(columns[i].Type, wider[i].Type)
	}
	l.input = foreign.Joining(l.input, stored.Schema)
	return nil
}

// columnsOf leaves out the keys, which some writers store in the files too.
func (l *columnLayout) columnsOf(stored *storedColumns) []arrow.Field {
	return slices.DeleteFunc(stored.Fields(), func(f arrow.Field) bool {
		return slices.Contains(stored.levels, f.Name) || segment.Index(l.outer, f.Name) >= 0
	})
}

func columnsAs(have []outputColumn, want []arrow.Field, noun string) ([]outputColumn, error) {
	fields := fieldsOf(have)
	for _, field := range fields {
		if dataset.FieldNamed(want, field.Name) < 0 {
			return nil, fmt.Errorf("%w: it has no %s %q", ErrMismatch, noun, field.Name)
		}
	}
	var columns []outputColumn
	for _, field := range want {
		i := dataset.FieldNamed(fields, field.Name)
		if i < 0 {
			return nil, fmt.Errorf("%w: they lack its %s %q", ErrMismatch, noun, field.Name)
		}
		field, err := foreign.Appended(field, have[i].Field)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w: its %s %w", ErrMismatch, noun, err)
		case field.Type == nil:
			field.Type = have[i].Type
		case !fits(have[i].Type, field.Type):
			err := fmt.Errorf("%w: its %s %q is %s, and theirs is %s", ErrMismatch, noun, field.Name, cell.TypeName(field.Type), cell.TypeName(have[i].Type))
			if _, apart := column.Widen(have[i].Type, field.Type); apart != nil {
				err = fmt.Errorf("%w; %w", err, remedy.New("hive.Options.Types", "", "reads the source in the dataset's type"))
			}
			return nil, err
		}
		columns = append(columns, outputColumn{Field: field, from: have[i].from})
	}
	return columns, nil
}

// fits reports whether some values of one type convert to another, with no field dropped, and none lacking that must have a value.
func fits(from, to arrow.DataType) bool {
	from, to = cell.Plain(from), cell.Plain(to)
	if _, err := column.Widen(from, to); err != nil {
		return false
	}
	if variant.ShreddedApart(from, to) {
		return true
	}
	return !slices.ContainsFunc(partsOf(from, to), func(p part) bool {
		if p.from.Type == nil {
			return !p.to.Nullable
		}
		return p.to.Type == nil || !fits(p.from.Type, p.to.Type)
	})
}

// A part is a field within two types. It has no type on a side that lacks it.
type part struct {
	from, to arrow.Field
	step     string // what it adds to a path in from
}

// partsOf pairs the fields of two structs, the items of two lists, or the keys and values of two
// maps, as [column.Convert] does. They are in the order of to.
func partsOf(from, to arrow.DataType) (parts []part) {
	if column.FamilyOf(from) != column.FamilyOf(to) {
		return nil
	}
	switch to := to.(type) {
	case *arrow.StructType:
		return pairFields(from.(*arrow.StructType).Fields(), to.Fields(), column.SpellingsIn(from.(*arrow.StructType), to))
	case *arrow.MapType:
		from := from.(*arrow.MapType)
		return []part{{from.KeyField(), to.KeyField(), keyStep}, {from.ItemField(), to.ItemField(), itemStep}}
	case arrow.ListLikeType:
		return []part{{from.(arrow.ListLikeType).ElemField(), to.ElemField(), itemStep}}
	}
	return nil
}

const keyStep, itemStep = "[key]", "[]"

func fieldStep(name string) string { return "." + name }

func pairFields(from, to []arrow.Field, spellings column.Spellings) (parts []part) {
	paired := make([]bool, len(from))
	for _, field := range to {
		p := part{to: field, step: fieldStep(field.Name)}
		if i := dataset.FieldNamed(from, spellings.Of(field.Name)); i >= 0 {
			p.from, p.step, paired[i] = from[i], fieldStep(from[i].Name), true
		}
		parts = append(parts, p)
	}
	for i, field := range from {
		if !paired[i] {
			parts = append(parts, part{from: field, step: fieldStep(field.Name)})
		}
	}
	return parts
}

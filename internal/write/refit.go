package write

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// checkStillFits makes sure that the staged files and the dataset, as it is under the lock, can be
// read together. Another write may have changed the columns since Begin, and only now are the values known.
func (w *Write) checkStillFits(ctx context.Context, shares []Share) error {
	if w.opts.Mode == Overwrite || len(w.leaves) == 0 || !slices.ContainsFunc(shares, func(s Share) bool { return len(s.Files) > 0 }) {
		return nil
	}
	found := Magnitudes{}
	for _, share := range shares {
		found.merge(share.Magnitudes)
	}
	staged := w.layout.staged()
	now := *staged
	stored, err := w.join(ctx, &now, false)
	if err == nil && !stored.complete && stored.mayHideLoss(ctx, staged.columns, found) {
		now = *staged
		stored, err = w.join(ctx, &now, true)
	}
	if err != nil || now.retypes {
		return err
	}
	for _, c := range now.keys {
		if own := staged.input.Field(c.from); !column.SameType(own.Type, c.Type) {
			return fmt.Errorf("%s: %w: its key %q is now %s, and theirs is %s", w.root, ErrMismatch, c.Name, cell.TypeName(c.Type), cell.TypeName(own.Type))
		}
	}
	for _, c := range now.columns {
		if err := checkStaged(staged.input.Field(c.from), c.Field, found); err != nil {
			return fmt.Errorf("%s: %w: %w", w.root, ErrMismatch, err)
		}
	}
	if !w.opts.Evolve {
		return nil
	}
	return w.checkStoredValues(ctx, stored, now.columns)
}

// staged returns the layout of an input that is like the files of this one.
func (l *columnLayout) staged() *columnLayout {
	staged := &columnLayout{input: arrow.NewSchema(slices.Concat(l.keyFields(), fieldsOf(l.columns)), nil), columns: l.columns}
	for i, key := range l.keys {
		staged.keys = append(staged.keys, outputColumn{Field: key.Field, from: i})
	}
	return staged
}

// mayHideLoss reports whether a file outside the sample could have a wider type that fails on the new values.
func (s *storedColumns) mayHideLoss(ctx context.Context, columns []outputColumn, found Magnitudes) bool {
	return slices.ContainsFunc(columns, func(c outputColumn) bool {
		if !exceeds(c.Name, c.Type, found) {
			return false
		}
		if !arrow.IsInteger(c.Type.ID()) || !s.files[0].schema.HasField(c.Name) {
			return true
		}
		// Where the dataset has such integers already, as hashes are, it cannot have gone over to floats.
		opened, err := openStored(ctx, s.files[0].File)
		if err != nil {
			return true
		}
		bound, known := boundOf(opened, c.Name)
		return !known || bound <= exactInFloat
	})
}

func exceeds(path string, t arrow.DataType, found Magnitudes) bool {
	t = cell.Plain(t)
	return found[path] > safeMagnitude(t) ||
		slices.ContainsFunc(partsOf(t, t), func(p part) bool { return exceeds(path+p.step, p.from.Type, found) })
}

// checkStaged fails if the values of a staged column would not read as those of the dataset's.
func checkStaged(staged, stored arrow.Field, found Magnitudes) error {
	for _, n := range narrowings(staged.Name, staged.Type, stored.Type) {
		if !n.holds(found) {
			return fmt.Errorf("its column %q is %s, which does not hold every %s of theirs", n.path, cell.TypeName(n.to), cell.TypeName(n.from))
		}
	}
	if !sameZones(staged.Type, stored.Type) {
		return fmt.Errorf("its column %q is now %s, and theirs is %s", stored.Name, cell.TypeName(stored.Type), cell.TypeName(staged.Type))
	}
	return nil
}

func sameZones(a, b arrow.DataType) bool {
	if a == nil || b == nil {
		return true
	}
	a, b = cell.Plain(a), cell.Plain(b)
	x, isStamp := a.(*arrow.TimestampType)
	if y, ok := b.(*arrow.TimestampType); ok && isStamp {
		return cell.SameZone(x.TimeZone, y.TimeZone)
	}
	return !slices.ContainsFunc(partsOf(a, b), func(p part) bool { return !sameZones(p.from.Type, p.to.Type) })
}

// checkStoredValues fails if a column is to get a type that does not hold some old file's values.
func (w *Write) checkStoredValues(ctx context.Context, stored *storedColumns, columns []outputColumn) error {
	widened := slices.DeleteFunc(fieldsOf(columns), func(f arrow.Field) bool {
		was := dataset.TypeIn(stored.Fields(), f.Name)
		return was == nil || column.SameType(was, f.Type)
	})
	if len(widened) == 0 {
		return nil
	}
	schema := arrow.NewSchema(widened, nil)
	return pipeline.Each(ctx, w.fs.Requests(w.threads), len(stored.files), func(ctx context.Context, _, i int) error {
		f := stored.files[i]
		for _, p := range pairFields(f.schema.Fields(), widened, column.SpellingsIn(f.schema, schema)) {
			places := narrowings(p.from.Name, p.from.Type, p.to.Type)
			if len(places) == 0 {
				continue
			}
			found, err := measureStored(ctx, f.File, p.from, places[0].limit)
			if err != nil {
				return err
			}
			if at := slices.IndexFunc(places, func(n narrowing) bool { return !n.holds(found) }); at >= 0 {
				n := places[at]
				return fmt.Errorf("%s: %w: its column %q cannot become %s, which does not hold every %s in %s",
					w.root, ErrMismatch, n.path, cell.TypeName(n.to), cell.TypeName(n.from), f.Path)
			}
		}
		return nil
	})
}

// measureStored reads a column, unless the statistics show that it is within a limit.
func measureStored(ctx context.Context, f *store.File, field arrow.Field, limit uint64) (Magnitudes, error) {
	opened, err := openStored(ctx, f)
	if err != nil {
		return nil, err
	}
	if bound, known := boundOf(opened, field.Name); known && bound <= limit && !arrow.IsNested(field.Type.ID()) {
		return Magnitudes{field.Name: bound}, nil
	}
	found := Magnitudes{}
	request := &format.Request{Schema: arrow.NewSchema([]arrow.Field{field}, nil), BatchRows: 1 << 13, Allocator: mem.Recycler}
	for group := range opened.RowGroups() {
		_, err := opened.Read(ctx, group, request, func(batch arrow.RecordBatch) error {
			found.measure(field.Name, batch.Column(0))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// boundOf returns a flat column's greatest magnitude, if the statistics give it.
func boundOf(f format.File, name string) (bound uint64, known bool) {
	for group := range f.RowGroups() {
		facts := f.(format.Pushdown).Facts(group, expr.Path{name})
		for _, end := range []any{facts.Min, facts.Max} {
			switch v := end.(type) {
			case int64:
				bound = max(bound, uint64(max(v, 0)), -uint64(min(v, 0)))
			case uint64:
				bound = max(bound, v)
			default:
				if !facts.AllNull {
					return 0, false
				}
			}
		}
	}
	return bound, true
}

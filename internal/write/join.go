package write

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// join fits the layout of new rows to the dataset that they will be part of. It goes by a sample of
// the footers if that holds the rows as they are, since more files could only widen the types.
func (w *Write) join(ctx context.Context, layout *columnLayout, everyFile bool) (*storedColumns, error) {
	stored, err := w.storedColumns(ctx, everyFile, w.opts.Evolve)
	if err != nil {
		return nil, err
	}
	if w.in.MayLack {
		stored.excuseNullable()
	}
	fitted, err := w.fit(layout, stored)
	if !stored.complete && (err != nil || !stored.holds(fitted)) {
		return w.join(ctx, layout, true)
	}
	if err == nil {
		w.placeholder = stored.empty && (len(stored.levels) > 0 || fitted.retypes)
		if !fitted.retypes {
			err = w.index(fitted.keyFields())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.root, err)
	}
	*layout = *fitted
	return stored, nil
}

// fit returns the layout that the rows have in a dataset: under its keys, and in its names and types.
func (w *Write) fit(given *columnLayout, stored *storedColumns) (*columnLayout, error) {
	input, storage, err := respelled(given.input, given.storage, stored.names(w.outer))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	o := w.opts
	o.PartitionBy = nil
	for _, key := range given.keys {
		o.PartitionBy = append(o.PartitionBy, input.Field(key.from).Name)
	}
	if len(w.opts.PartitionBy) == 0 {
		o.PartitionBy = stored.levels
		if i := slices.IndexFunc(stored.levels, func(name string) bool { return !input.HasField(name) }); i >= 0 {
			return nil, fmt.Errorf("%w: they lack its key %q", ErrMismatch, stored.levels[i])
		}
	}
	layout, err := layoutFor(input, w.outer, storage, &o)
	if err != nil {
		return nil, err
	}
	layout.recordOuter(stored.Schema)
	if stored.headerOnly() && (o.Evolve || sameNames(stored, layout)) {
		trial := *layout
		if trial.adopt(stored, o.Evolve) != nil {
			layout.retypes = true
			return layout, nil
		}
	}
	trial := *layout
	err = layout.adopt(stored, o.Evolve)
	if errors.Is(err, ErrMismatch) && !o.Evolve && trial.adopt(stored, true) == nil {
		err = fmt.Errorf("%w; %w", err, adviseEvolve)
	}
	return layout, err
}

func sameNames(stored *storedColumns, layout *columnLayout) bool {
	return slices.EqualFunc(layout.keys, stored.levels, func(key outputColumn, name string) bool { return key.Name == name }) &&
		slices.EqualFunc(layout.columns, stored.Fields(), func(c outputColumn, f arrow.Field) bool { return c.Name == f.Name })
}

// names returns the columns and all the keys, which have no types here.
func (s *storedColumns) names(outer []segment.Segment) []arrow.Field {
	fields := s.Fields()
	for _, key := range slices.Concat(s.levels, segment.Names(outer)) {
		if dataset.FieldNamed(fields, key) < 0 {
			fields = append(fields, arrow.Field{Name: key, Type: arrow.Null})
		}
	}
	return fields
}

// excuseNullable makes optional every column that takes nulls.
func (s *storedColumns) excuseNullable() {
	optional := map[string]bool{}
	for _, field := range s.Fields() {
		optional[field.Name] = s.optional[field.Name] || field.Nullable
	}
	s.optional = optional
}

// holds reports whether the columns take the rows unchanged, whatever their values.
func (s *storedColumns) holds(layout *columnLayout) bool {
	for _, field := range layout.columnsOf(s) {
		if !s.optional[field.Name] && !layout.input.HasField(field.Name) {
			return false
		}
	}
	return !slices.ContainsFunc(layout.columns, func(c outputColumn) bool {
		i := s.FieldIndices(c.Name)
		return len(i) == 0 || !holdsAll(s.Field(i[0]), layout.input.Field(c.from))
	})
}

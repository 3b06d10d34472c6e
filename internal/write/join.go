package write

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// join fits the layout of new rows to the dataset that they will be part of.
func (t *destination) join(ctx context.Context, layout *columnLayout, mode Mode) error {
	files := t.dataFiles()
	first, err := openStored(ctx, files[0])
	if err != nil {
		return err
	}
	stored, levels := first.Schema(), segment.Names(t.leaves[0].segments())
	layout.recordOuter(stored)
	if len(files) == 1 && !hasRows(first) && stored.Metadata().FindKey(dataset.VersionEntry) >= 0 {
		trial := *layout
		if isAllText(stored) && sameNames(stored, levels, layout) && trial.adopt(stored, levels) != nil {
			t.placeholder = true // it was made of a header alone, and the first rows bring the types
			return nil
		}
		t.placeholder = len(levels) > 0
	}
	if stored, err = t.withTrueKeys(stored); err != nil {
		return fmt.Errorf("%s: %w", t.root, err)
	}
	drifts, err := t.mayDrift(ctx, layout, stored, levels, mode)
	if drifts {
		stored, err = t.unifiedFor(ctx, layout, stored)
	}
	if err != nil {
		return err
	}
	if err = layout.adopt(stored, levels); err == nil {
		err = t.index(layout.keyFields())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.root, err)
	}
	return nil
}

func isAllText(schema *arrow.Schema) bool {
	return !slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return f.Type.ID() != arrow.STRING })
}

func sameNames(stored *arrow.Schema, levels []string, layout *columnLayout) bool {
	return slices.EqualFunc(layout.keys, levels, func(key outputColumn, name string) bool { return key.Name == name }) &&
		slices.EqualFunc(layout.columns, stored.Fields(), func(c outputColumn, f arrow.Field) bool { return c.Name == f.Name })
}

// withTrueKeys drops the recorded types that queries pass over, because other names contradict them.
func (t *destination) withTrueKeys(stored *arrow.Schema) (*arrow.Schema, error) {
	recorded, err := dataset.RecordedKeys(stored)
	if len(recorded) == 0 {
		return stored, err
	}
	seen := t.seenKeys()
	recorded = slices.DeleteFunc(recorded, func(key arrow.Field) bool {
		return key.Type == nil || seen[key.Name] == nil || !seen[key.Name].Spell(cell.Plain(key.Type))
	})
	entries := stored.Metadata().ToMap()
	entries[dataset.KeysEntry] = cell.FieldsText(recorded)
	return arrow.NewSchema(stored.Fields(), new(arrow.MetadataFrom(entries))), nil
}

func (t *destination) seenKeys() dataset.KeyTexts {
	seen := dataset.KeyTexts{}
	for _, d := range t.leaves {
		seen.Add(d.segments())
	}
	return seen
}

func (t *destination) dataFiles() (files []*store.File) {
	for _, d := range t.leaves {
		files = append(files, d.data...)
	}
	return files
}

func openStored(ctx context.Context, f *store.File) (format.File, error) {
	opened, err := parquet.Format{}.Open(ctx, f.Source(), format.OpenOptions{})
	if err != nil {
		return nil, err
	}
	return opened, dataset.CheckVersion(f.Path, opened.Schema())
}

func hasRows(f format.File) bool { return format.Rows(f) != 0 }

// mayDrift reports whether the first file might not stand for them all. Reading every footer would
// slow each append, so it is done only at a sign: the rows, or the newest file, are unlike the first.
func (t *destination) mayDrift(ctx context.Context, layout *columnLayout, first *arrow.Schema, levels []string, mode Mode) (bool, error) {
	files := t.dataFiles()
	if len(files) == 1 {
		return false, nil
	}
	trial := *layout
	if trial.adopt(first, levels) != nil {
		return true, nil
	}
	converted := func(c outputColumn) bool { return !column.SameType(c.Type, layout.input.Field(c.from).Type) }
	if mode == OverwritePartitions && slices.ContainsFunc(trial.columns, converted) {
		return true, nil // the rows may come from the very files that are wider
	}
	newest := files[len(files)-1]
	for _, f := range files[1:] {
		if f.Pin().Modified > newest.Pin().Modified {
			newest = f
		}
	}
	opened, err := openStored(ctx, newest)
	if errors.Is(err, format.ErrCorrupt) {
		return false, nil
	}
	return err == nil && !drift.SameColumns(first, opened.Schema()), err
}

// unifiedFor returns the columns as queries read them, but for those that the rows lack and some
// file lacks too. Where the files cannot be read together, it returns the first's.
func (t *destination) unifiedFor(ctx context.Context, layout *columnLayout, first *arrow.Schema) (*arrow.Schema, error) {
	files := t.dataFiles()
	schemas := make([]*arrow.Schema, len(files))
	err := pipeline.Each(ctx, t.fs.Requests(t.threads), len(files), func(ctx context.Context, _, i int) error {
		opened, err := openStored(ctx, files[i])
		if err == nil {
			schemas[i] = opened.Schema()
		}
		return err
	})
	if errors.Is(err, format.ErrCorrupt) {
		return first, nil
	} else if err != nil {
		return nil, err
	}
	var all drift.Unifier
	for i, schema := range schemas {
		if all.Add(files[i].Path, schema, layout.keyFields()) != nil {
			return first, nil
		}
	}
	fields := slices.DeleteFunc(all.Schema().Fields(), func(field arrow.Field) bool {
		lacks := func(schema *arrow.Schema) bool { return !schema.HasField(field.Name) }
		return lacks(layout.input) && slices.ContainsFunc(schemas, lacks)
	})
	return arrow.NewSchema(fields, new(first.Metadata())), nil
}

package write

import (
	"cmp"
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
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// storedColumns is a dataset's schema, as far as some of its footers show it.
type storedColumns struct {
	*arrow.Schema                 // as queries read it, with the first file's metadata
	levels        []string        // the keys below the destination
	optional      map[string]bool // the columns that some file lacks
	files         []storedFile
	complete      bool // the files are all that there are
	empty         bool // its one file only keeps the schema
}

type storedFile struct {
	*store.File
	schema *arrow.Schema
}

// headerOnly reports whether the dataset may have been made of a header alone, so that the first rows bring the types.
func (s *storedColumns) headerOnly() bool {
	return s.empty && !slices.ContainsFunc(s.Fields(), func(f arrow.Field) bool { return f.Type.ID() != arrow.STRING })
}

// fewFiles are so few that a sample of them would save nothing.
const fewFiles = 8

// storedColumns reads every footer, or else those of the first file and the newest. Where the files
// cannot be read together, it returns the first's columns, unless it is strict.
func (w *Write) storedColumns(ctx context.Context, everyFile, strict bool) (_ *storedColumns, err error) {
	if everyFile && w.partial {
		return nil, errSampled
	}
	files := w.dataFiles()
	s := &storedColumns{levels: segment.Names(w.leaves[0].segments()), complete: everyFile || len(files) <= fewFiles && !w.partial}
	if !s.complete {
		newest := slices.MaxFunc(files[min(1, len(files)-1):], func(a, b *store.File) int { return cmp.Compare(a.Pin().Modified, b.Pin().Modified) })
		files = []*store.File{files[0], newest}
	}
	if s.files, err = w.readSchemas(ctx, files); err != nil {
		return nil, err
	}
	first := s.files[0].schema
	if len(files) == 1 && first.Metadata().FindKey(dataset.VersionEntry) >= 0 {
		some, err := holdRows(ctx, files)
		if err != nil {
			return nil, err
		}
		s.empty = !some
	}
	if s.Schema, err = w.withTrueKeys(first); err != nil {
		return nil, fmt.Errorf("%s: %w", w.root, err)
	}
	if err := s.unify(); err != nil && strict {
		return nil, fmt.Errorf("%s: %w, whose own files do not agree: %w", w.root, ErrMismatch, err)
	}
	return s, nil
}

// readSchemas passes over damaged files, but for the first. It reads no footer twice.
func (w *Write) readSchemas(ctx context.Context, files []*store.File) ([]storedFile, error) {
	stored := make([]storedFile, len(files))
	err := pipeline.Each(ctx, w.fs.Requests(w.threads), len(files), func(ctx context.Context, _, i int) error {
		f := files[i]
		stored[i] = storedFile{f, w.schemas[readFile{f.Path, f.Pin()}]}
		if stored[i].schema != nil {
			return nil
		}
		schema, err := engine.ReadSchema(ctx, f.Source())
		if i > 0 && errors.Is(err, format.ErrCorrupt) {
			return nil
		} else if err != nil {
			return err
		}
		stored[i].schema = schema
		return dataset.CheckVersion(f.Path, schema)
	})
	if err != nil {
		return nil, err
	}
	if w.schemas == nil {
		w.schemas = map[readFile]*arrow.Schema{}
	}
	for _, f := range stored {
		w.schemas[readFile{f.Path, f.Pin()}] = f.schema
	}
	return slices.DeleteFunc(stored, func(f storedFile) bool { return f.schema == nil }), nil
}

// unify widens the first file's columns to hold those of the others.
func (s *storedColumns) unify() error {
	kinds := slices.CompactFunc(slices.Clone(s.files), func(a, b storedFile) bool { return drift.SameColumns(a.schema, b.schema) })
	if len(kinds) == 1 {
		return nil
	}
	keys := make([]arrow.Field, len(s.levels))
	for i, name := range s.levels {
		keys[i].Name = name
	}
	var all drift.Unifier
	for _, f := range s.files {
		if err := all.Add(f.Path, f.schema, keys); err != nil {
			return err
		}
	}
	s.Schema, s.optional = arrow.NewSchema(column.WithoutDriftMarks(all.Schema()).Fields(), new(s.Metadata())), map[string]bool{}
	for _, f := range kinds {
		spellings := column.SpellingsIn(f.schema, s.Schema)
		for _, field := range s.Fields() {
			s.optional[field.Name] = s.optional[field.Name] || !f.schema.HasField(spellings.Of(field.Name))
		}
	}
	return nil
}

// withTrueKeys drops the recorded types that queries pass over, because other names contradict them.
func (t *destination) withTrueKeys(stored *arrow.Schema) (*arrow.Schema, error) {
	recorded, err := dataset.RecordedKeys(stored)
	if len(recorded) == 0 {
		return stored, err
	}
	seen := t.seenKeys()
	recorded = slices.DeleteFunc(recorded, func(key arrow.Field) bool {
		isOuter := segment.Index(t.outer, key.Name) >= 0
		return key.Type == nil || !isOuter && (seen[key.Name] == nil || !seen[key.Name].Spell(cell.Plain(key.Type)))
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

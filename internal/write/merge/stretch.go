package merge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store"
)

// A stretch is neighbouring files whose rows one file can hold, and read as they did.
type stretch struct {
	from, to int
	first    *parquet.File
	alike    bool // all have the schema and the metadata of the first

	unifier  drift.Unifier
	schema   *arrow.Schema
	metadata map[string]string // the entries that the first file lacks
	options  parquet.WriteOptions
}

func (c *Config) stretchesOf(ctx context.Context, in *input, onlyLike bool) (all []*stretch, err error) {
	var s *stretch
	var last *parquet.File
	err = in.each(ctx, 0, len(in.files), false, func(i int, f *parquet.File) error {
		like, path := last != nil && f.IsLike(last), in.files[i].Path
		if last != nil && c.Loose && len(drift.Extra(f.Schema(), last.Schema()))+len(drift.Extra(last.Schema(), f.Schema())) > 0 {
			return fmt.Errorf("%w: %s and %s have different columns, and so may be different tables; %w", ErrUnsafe,
				in.files[i-1].Path, path, remedy.New("hive.WriteOptions.Force", "true", "merges them"))
		}
		if !like && (s == nil || onlyLike || !s.widen(path, f.Schema())) {
			s = &stretch{from: i, first: f, metadata: map[string]string{}}
			all = append(all, s)
			if !s.widen(path, f.Schema()) {
				s.schema = f.Schema()
			}
			s.alike = true
		}
		s.to, last = i+1, f
		s.follow(f.WriteOptions())
		return nil
	})
	return all, err
}

// widen reports whether the stretch can take a file of some schema. If not, it takes no more.
// It cannot where queries treat a column by which file it is from, as they do zones and the widths of floats.
func (s *stretch) widen(path string, schema *arrow.Schema) bool {
	if s.unifier.Add(path, schema, nil) != nil {
		return false
	}
	wider := s.unifier.Schema()
	if slices.ContainsFunc(wider.Fields(), func(f arrow.Field) bool { return len(column.DriftMarks(f)) > 0 }) {
		return false
	}
	s.schema, s.alike = wider, false
	for name, value := range schema.Metadata().ToMap() {
		if _, known := s.metadata[name]; !known && wider.Metadata().FindKey(name) < 0 && !dataset.IsOwnEntry(name) {
			s.metadata[name] = value
		}
	}
	return true
}

// follow keeps the first codec, and every bloom filter.
func (s *stretch) follow(stored parquet.WriteOptions) {
	s.options.Compression = cmp.Or(s.options.Compression, stored.Compression)
	for _, name := range stored.Bloom {
		if !slices.Contains(s.options.Bloom, name) {
			s.options.Bloom = append(s.options.Bloom, name)
		}
	}
}

// fileSchema is that of the outputs, unless the files are alike.
func (s *stretch) fileSchema() *arrow.Schema {
	entries := s.schema.Metadata().ToMap()
	maps.Copy(entries, s.metadata)
	return foreign.Rearranged(arrow.NewSchema(s.schema.Fields(), new(arrow.MetadataFrom(entries))))
}

// blooms spells the columns that have a bloom filter as the schema does, since files may differ in case.
func (s *stretch) blooms() (names []string) {
	var walk func(name string, t arrow.DataType)
	walk = func(name string, t arrow.DataType) {
		if slices.ContainsFunc(s.options.Bloom, func(stored string) bool { return strings.EqualFold(stored, name) }) {
			names = append(names, name)
		}
		if nested, ok := t.(arrow.NestedType); ok {
			for _, field := range nested.Fields() {
				if t.ID() == arrow.STRUCT {
					walk(name+"."+field.Name, field.Type)
				} else {
					walk(name, field.Type)
				}
			}
		}
	}
	for _, field := range s.schema.Fields() {
		walk(field.Name, field.Type)
	}
	return names
}

// checkExact fails with [column.ErrLossy] if converting the files would cut an INT96.
func (s *stretch) checkExact(ctx context.Context, in *input) error {
	if s.alike || !slices.ContainsFunc(s.schema.Fields(), foreign.HasInt96) {
		return nil
	}
	return in.each(ctx, s.from, s.to, true, func(_ int, f *parquet.File) error { return f.CheckExact(ctx, s.schema) })
}

// listing offers some files to a scan, in the stretch's schema.
func (s *stretch) listing(files ...*store.File) *fragment.Listing {
	listing := &fragment.Listing{Schema: s.schema}
	for _, f := range files {
		listing.Fragments = append(listing.Fragments, &fragment.Fragment{Path: f.Path, Bytes: f.Size,
			Open: func(ctx context.Context) (format.File, error) { return parquet.Open(ctx, f.Source()) }})
	}
	return listing
}

// A Listed is a dataset of one listing.
type Listed struct{ Listing *fragment.Listing }

// Schema implements [fragment.Dataset].
func (l Listed) Schema(context.Context) (*arrow.Schema, error) { return l.Listing.Schema, nil }

// Fragments implements [fragment.Dataset].
func (l Listed) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return l.Listing, nil
}

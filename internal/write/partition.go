package write

import (
	"context"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// A destination whose own path ends in keys is a partition of a larger dataset, and must stay one.

// A fixedColumn is a column of the input that the destination's path has a value for. It is not stored.
type fixedColumn struct {
	outputColumn
	key     segment.Segment
	differs *expr.Bound // nil if no value of the column's type is the key's
}

func newFixedColumn(field arrow.Field, from int, key segment.Segment) fixedColumn {
	field.Type, field.Nullable = cell.Plain(field.Type), true
	return fixedColumn{outputColumn{Field: field, from: from}, key, dataset.DiffersFrom(field, key)}
}

// check fails if a row has another value than the path.
func (c fixedColumn) check(arr arrow.Array) error {
	if arr.Len() == 0 || c.key.Null && c.Type.ID() == arrow.NULL {
		return nil
	}
	values, err := column.Convert(mem.Recycler, arr, c.Type)
	if err != nil {
		return err
	}
	defer values.Release()
	others := make([]uint64, kernel.Words(arr.Len()))
	kernel.Fill(others, arr.Len())
	if c.differs != nil {
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{c.Field}, nil), []arrow.Array{values}, int64(arr.Len()))
		defer batch.Release()
		if err := c.differs.Match(batch, others); err != nil {
			return err
		}
	}
	for i, word := range others {
		if word != 0 {
			return fmt.Errorf("%w: its path has %s, and a row's %q is %.60s", ErrMismatch,
				segment.Format(c.key.Key, c.key.Value, c.key.Null), c.Name, cell.JSONFormatter(values)(nil, i*64+bits.TrailingZeros64(word)))
		}
	}
	return nil
}

// A sibling is a file in another partition of the dataset around the destination.
type sibling struct {
	*store.File
	keys   []segment.Segment
	access access.Access
	dirs   access.Model // what the directories on the way to it allow
}

// mostListings bounds the directories that are listed to find a sibling.
const mostListings = 16

// findSibling returns nil if the destination is no partition, or the only one.
func (t *destination) findSibling(ctx context.Context) (*sibling, error) {
	if len(t.outer) == 0 {
		return nil, nil
	}
	fsys := t.fs
	self := fsys.Absolute(t.root)
	root := self
	for range t.outer {
		root = paths.Dir(root)
	}
	type visit struct {
		path string
		dirs access.Model
	}
	next := []visit{{path: root}}
	for n := 0; n < mostListings && len(next) > 0; n++ {
		at := next[len(next)-1]
		next = next[:len(next)-1]
		entries, _ := fsys.List(ctx, at.path) // what cannot be seen is no model
		if at.path != root {
			// Hive's deltas lie in the other partitions, and nothing above this one shows them.
			if table, _ := tablelog.Among(ctx, fsys, at.path, entries); table != nil && table.HasPartitionsAbove() {
				return nil, table.RefuseWrite()
			}
			if dir, err := fsys.Stat(ctx, at.path); err == nil && !paths.Within(at.path, self) {
				at.dirs = t.narrow(at.dirs, dir.Access, at.path)
			}
		}
		for _, entry := range slices.DeleteFunc(entries, dataset.IsHidden) {
			path := store.Join(at.path, entry.Name)
			if _, isKey := segment.Parse(entry.Name); isKey && entry.Kind == store.Directory && path != self {
				next = append(next, visit{path, at.dirs})
			} else if at.path != root && entry.Kind == store.Regular && entry.Size > 0 && dataset.IsParquet(t.rules.FormatOf(path)) {
				f := &store.File{FS: fsys, Path: path, Stamp: entry.Stamp}
				return &sibling{f, dataset.KeysEnding(t.fs, at.path), entry.Access, at.dirs}, nil
			}
		}
	}
	return nil, ctx.Err()
}

// fitSiblings is for rows that replace a partition, or start one. It checks that the dataset
// around it can still be read, and has the files record the keys' types as that does.
func (t *destination) fitSiblings(ctx context.Context, layout *columnLayout, force bool) error {
	if len(t.outer) == 0 {
		return nil
	}
	var own, other *arrow.Schema // of a file that is replaced, and of the sibling; a damaged file has no say
	if len(t.leaves) > 0 {
		if opened, err := openStored(ctx, t.leaves[0].data[0]); err == nil {
			own = opened.Schema()
			layout.recordOuter(own)
		}
	}
	if t.sibling == nil {
		return nil
	}
	if opened, err := openStored(ctx, t.sibling.File); err == nil {
		other = opened.Schema()
		layout.recordOuter(other)
	}
	levels := segment.Names(t.outer)
	for _, key := range layout.keys {
		levels = append(levels, key.Name)
	}
	err := t.sibling.fits(levels, layout.fileSchema(), other)
	if err == nil || force {
		return nil
	}
	if own != nil && t.sibling.fits(segment.Names(slices.Concat(t.outer, t.leaves[0].segments())), own, other) != nil {
		return nil // they never were one dataset
	}
	return fmt.Errorf("%s: %w around it: %w; %w", t.root, ErrMismatch, err,
		remedy.New("hive.WriteOptions.Force", "true", "writes them all the same"))
}

func (s *sibling) fits(levels []string, columns, stored *arrow.Schema) error {
	if have := segment.Names(s.keys); !slices.Equal(have, levels) {
		return fmt.Errorf("their keys would be %s, and those of %s are %s",
			strings.Join(levels, ", "), filepath.Dir(s.Path), strings.Join(have, ", "))
	}
	if stored == nil {
		return nil
	}
	var keys []arrow.Field
	for _, name := range levels {
		keys = append(keys, arrow.Field{Name: name})
	}
	var both drift.Unifier
	if both.Add(s.Path, stored, keys) != nil {
		return nil
	}
	return both.Add("the rows", columns, keys)
}

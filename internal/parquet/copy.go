package parquet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/parquet/encode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/parquet/stats"
)

// CanCopy reports whether a row group can go into another file as it is. Readers judge statistics by
// a file's writer, so they must hold whoever is said to have written them.
func (f *File) CanCopy(group int) bool {
	faults := f.faults
	// The rest concern only some types.
	faults.ImpliesOrder, faults.ByteDecimal, faults.VaryingLength, faults.NaN, faults.DictionaryNaN = false, false, false, false, false
	if faults != (stats.Faults{}) || f.groups[group].Rows == 0 {
		return false
	}
	within := func(e meta.Extent) bool { return e.Length > 0 && e.Length <= f.dataEnd-e.Offset }
	optional := func(e meta.Extent) bool { return e.Offset <= 0 || within(e) && e.Length <= meta.MaxFooterBytes }
	return !slices.ContainsFunc(f.schema.Leaves, func(leaf *schema.Leaf) bool {
		judge := f.judgeOf(group, leaf)
		c := judge.Stored
		return c.Encrypted || c.Elsewhere || c.DataOffset <= 0 || !within(meta.Extent{Offset: c.Start(), Length: c.Bytes}) ||
			!optional(c.ColumnIndex) || !optional(c.OffsetIndex) || !optional(c.Bloom) || !hasPlainBounds(judge)
	})
}

// hasPlainBounds reports whether a chunk's bounds, if it has any, are in the order of its type.
func hasPlainBounds(judge stats.Column) bool {
	faults, leaf, bounds := judge.Faults, judge.Leaf, judge.Stored.Stats
	switch {
	case bounds.Min == nil && bounds.LegacyMin != nil:
		return false
	case judge.Order != meta.TypeOrder && (judge.Order != meta.NoOrder || !faults.ImpliesOrder):
		return bounds.Min == nil && bounds.Max == nil && judge.Stored.ColumnIndex.Offset <= 0
	case arrow.IsFloating(leaf.Storage.ID()):
		return !faults.NaN && !faults.DictionaryNaN
	case leaf.Logical.Kind == meta.Decimal && leaf.Physical != meta.Int32 && leaf.Physical != meta.Int64:
		return !faults.ByteDecimal && !faults.VaryingLength
	}
	return true
}

// StoresAs reports whether the same bytes in either file are the same values, whatever their metadata.
func (f *File) StoresAs(other *File) bool {
	own, errOwn := meta.DecodeSchema(f.footer.Schema)
	theirs, errTheirs := meta.DecodeSchema(other.footer.Schema)
	isLegacy := func(leaf *schema.Leaf) bool { return leaf.Legacy != nil }
	return errOwn == nil && errTheirs == nil && reflect.DeepEqual(own[1:], theirs[1:]) && // the root's name means nothing
		slices.EqualFunc(f.Schema().Fields(), other.Schema().Fields(), arrow.Field.Equal) &&
		!slices.ContainsFunc(f.schema.Leaves, isLegacy) && !slices.ContainsFunc(other.schema.Leaves, isLegacy)
}

// Copy ends the current row group, and adds one that [File.CanCopy], of a file that is like the first.
func (w *Rewriter) Copy(ctx context.Context, f *File, group int) error {
	if err := w.Flush(); err != nil {
		return err
	}
	return f.copyTo(ctx, w.file, group)
}

// Copy ends the current row group, and adds one that [File.CanCopy], of a file that [File.StoresAs] this one.
func (w *Writer) Copy(ctx context.Context, f *File, group int) error {
	if w.Flush() == nil {
		w.err = f.copyTo(ctx, w.file, group)
	}
	return w.err
}

func (f *File) copyTo(ctx context.Context, to *encode.File, group int) error {
	stored := &f.footer.RowGroups[group]
	var from io.ReaderAt = bytes.NewReader(f.whole)
	if f.whole == nil {
		handle, err := f.src.Open(ctx)
		if err != nil {
			return err
		}
		defer handle.Close()
		announceChunks(handle, stored.Chunks())
		from = handle
	}
	err := to.CopyRowGroup(from, stored)
	if errors.Is(err, format.ErrCorrupt) || errors.Is(err, fragment.ErrChanged) {
		return f.locate(err, group)
	}
	return cmp.Or(err, ctx.Err())
}

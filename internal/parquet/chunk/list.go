package chunk

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// buildList completes, and releases, a list or map that has its nulls and its items.
func (n *nested) buildList(p *fieldReader, bare *array.Data, valid []uint64) (arrow.ArrayData, error) {
	defer bare.Release()
	if p.want.ID() == arrow.MAP {
		if err := checkKeys(p.children[0].children[0]); err != nil {
			return nil, err
		}
	}
	offsets := memory.NewResizableBuffer(n.alloc)
	defer offsets.Release()
	var ok bool
	if p.want.ID() == arrow.LARGE_LIST {
		offsets.Resize(8 * (bare.Len() + 1))
		ok = fillOffsets(column.Cast[int64](offsets.Bytes()), p)
	} else {
		offsets.Resize(4 * (bare.Len() + 1))
		ok = fillOffsets(column.Cast[int32](offsets.Bytes()), p)
	}
	if !ok {
		return nil, errLevels
	}
	if fixed, ok := p.want.(*arrow.FixedSizeListType); ok {
		return n.padItems(bare, int(fixed.Len()), column.Cast[int32](offsets.Bytes()), valid)
	}
	buffers := []*memory.Buffer{bare.Buffers()[0], offsets}
	return array.NewData(bare.DataType(), bare.Len(), buffers, bare.Children(), bare.NullN(), 0), nil
}

// fillOffsets reports whether every item belongs to a list that is neither null nor empty.
func fillOffsets[T int32 | int64](offsets []T, p *fieldReader) bool {
	kept, item := &p.leaf.kept, p.children[0].Slot
	lists, items := kept.where(nil, p.Slot.Def, p.Slot.Rep), kept.where(nil, item.Def, item.Rep)
	defer func() {
		mem.Put(lists)
		mem.Put(items)
	}()
	offsets[len(offsets)-1] = ranksAt(offsets, lists, items)

	// An entry that starts no list must not follow one that leaves its own without items.
	lists = kept.where(lists, 0, p.Slot.Rep)
	afterClosed := uint64(1)
	for w, starts := range lists {
		closed := starts &^ items[w]
		if ((closed<<1|afterClosed)&^starts)<<max(64*(w+1)-kept.n, 0) != 0 {
			return false
		}
		afterClosed = closed >> 63
	}
	return true
}

// checkKeys refuses a null key, which Arrow's maps cannot hold. Some writers declare keys optional.
func checkKeys(key *fieldReader) error {
	if key.leaf == nil {
		return meta.Unsupportedf("a map's keys are structs of no fields")
	}
	kept := &key.leaf.kept
	slots, keys := kept.where(nil, key.Slot.Def, kept.most.Rep), kept.where(nil, key.Def, kept.most.Rep)
	defer mem.Put(slots)
	defer mem.Put(keys)
	if !slices.Equal(slots, keys) {
		return meta.Unsupportedf("a map has a null key")
	}
	return nil
}

// padItems gives the null lists their items, which a fixed-size list has and Parquet does not store.
func (n *nested) padItems(bare *array.Data, size int, offsets []int32, valid []uint64) (arrow.ArrayData, error) {
	for i := range bare.Len() {
		if valid[i>>6]>>(i&63)&1 == 1 && int(offsets[i+1]-offsets[i]) != size {
			return nil, meta.Corruptf("a list has %d items, and the stored schema says %d", offsets[i+1]-offsets[i], size)
		}
	}
	if bare.Children()[0].Len() == size*bare.Len() {
		bare.Retain()
		return bare, nil
	}
	if size*bare.Len() > maxRowEntries {
		return nil, meta.Limitf("a batch of fixed-size lists has over %d items", maxRowEntries)
	}
	items := array.MakeFromData(bare.Children()[0])
	defer items.Release()
	if items.Len() == 0 {
		items = column.Constant(n.alloc, items.DataType(), nil, 1)
		defer items.Release()
	}
	picks := make([]uint32, size*bare.Len()) // a null list repeats the first item
	for i := range bare.Len() {
		for k := range int(offsets[i+1] - offsets[i]) {
			picks[i*size+k] = uint32(int(offsets[i]) + k)
		}
	}
	padded, err := column.TryTake(n.alloc, items, picks)
	if err != nil {
		return nil, meta.Limitf("fixed-size lists with nulls: %v", err)
	}
	defer padded.Release()
	return array.NewData(bare.DataType(), bare.Len(), bare.Buffers(), []arrow.ArrayData{padded.Data()}, bare.NullN(), 0), nil
}

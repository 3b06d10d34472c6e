package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A probing is the join of one batch, of at most a chunk's rows, with a table.
type probing struct {
	*hashTable
	batch   arrow.RecordBatch
	emit    flow.Emit
	matched []bool // by row, if the result depends on it
}

// join looks up a batch. If the table is one of several, matched has what the earlier ones found, and only the last gives the rows that stand alone.
func (t *hashTable) join(ctx context.Context, batch arrow.RecordBatch, matched []bool, last bool, emit flow.Emit) error {
	n, givesRows := int(batch.NumRows()), t.givesProbeRows()
	if t.translates && n <= t.env.BatchRows {
		if joined, err := t.translate(batch); err == nil {
			defer joined.Release()
			return emit(joined)
		}
	}
	if matched == nil && givesRows {
		matched = make([]bool, n)
	}
	found := mem.Get[uint64](n)
	defer mem.Put(found)
	if err := t.find(batch, found); err != nil {
		return err
	}
	p := probing{t, batch, emit, matched}
	var err error
	if t.Pairs || t.Condition != nil {
		err = p.tryPairs(ctx, found)
	} else {
		p.markKeys(found)
	}
	if err != nil || !last || !givesRows {
		return err
	}
	return t.emitAlone(t.probe, batch, func(row int) bool { return matched[row] }, emit)
}

// find gives each row the first place with its keys.
func (t *hashTable) find(batch arrow.RecordBatch, found []uint64) error {
	if t.lookup == nil {
		first := uint64(0)
		if t.rows.Rows == 0 {
			first = column.Nowhere
		}
		for i := range found {
			found[i] = first
		}
		return nil
	}
	if key, ok := batch.Column(t.inputs[t.probe].keys[0].Column).(*array.Dictionary); ok {
		return t.findCodes(key, found)
	}
	own, err := t.keyBatch(t.probe, batch, t.encoded)
	if err != nil {
		return err
	}
	defer own.Release()
	t.lookup.Find(found, keys.Of(own, t.by))
	return nil
}

// findCodes looks up each entry of a key's dictionary, unless they outnumber its rows.
func (t *hashTable) findCodes(key *array.Dictionary, found []uint64) error {
	find := func(arr arrow.Array, found []uint64) {
		t.lookup.Find(found, keys.NewFromColumns([][]arrow.ArrayData{{arr.Data()}}, t.by))
	}
	if entries := key.Dictionary().Len(); entries > len(found) || entries == 0 {
		plain, err := column.TryDecode(mem.Recycler, key)
		if err == nil {
			find(plain, found)
			plain.Release()
		}
		return err
	}
	ofEntries, valid := mem.Get[uint64](key.Dictionary().Len()), column.Validity(key.Data())
	defer mem.Put(ofEntries)
	find(key.Dictionary(), ofEntries)
	for row, code := range column.Values[int32](key) {
		found[row] = column.Nowhere
		if valid.Has(row) {
			found[row] = ofEntries[code]
		}
	}
	return nil
}

// markKeys is all that a semi or anti join on keys alone needs to do.
func (p probing) markKeys(found []uint64) {
	for row, place := range found {
		if p.matched != nil {
			p.matched[row] = p.matched[row] || place != column.Nowhere
			continue
		}
		for place != column.Nowhere && !p.mark(place) { // whoever marks a key's first row marks the others
			place = p.next(place)
		}
	}
}

// encodedAs takes over arr, and encodes it if t is encoded. Otherwise it stays as it came, perhaps as codes.
func (h *hashJoin) encodedAs(t arrow.DataType, arr arrow.Array, err error) (arrow.Array, error) {
	if err != nil || column.Decoded(t) == t {
		return arr, err
	}
	defer arr.Release()
	return column.Convert(h.env.Allocator, arr, t)
}

// emitAlone gives those rows of a side that the result has without a partner.
func (h *hashJoin) emitAlone(side int, batch arrow.RecordBatch, matched func(row int) bool, emit flow.Emit) error {
	all := mem.Get[uint32](int(batch.NumRows()))
	defer mem.Put(all)
	n, gives := 0, [2]int{asCount(h.givesAlone(side, false)), asCount(h.givesAlone(side, true))}
	for row := range all {
		all[n] = uint32(row)
		n += gives[asCount(matched(row))]
	}
	for start := 0; start < n; start += h.env.BatchRows {
		rows := all[start:min(start+h.env.BatchRows, n)]
		out, err := column.MapColumns(h.Schema, len(rows), func(i int) (arrow.Array, error) {
			t := h.Schema.Field(i).Type
			switch {
			case i == len(h.Sources):
				bits, words := column.NewBuffer[uint64](h.env.Allocator, kernel.Words(len(rows)))
				defer bits.Release()
				clear(words)
				for i, row := range rows {
					words[i/64] |= uint64(asCount(matched(int(row)))) << (i % 64)
				}
				return array.NewBoolean(len(rows), bits, nil, 0), nil
			case h.Sources[i].Side != side:
				return column.TryConstant(h.env.Allocator, t, nil, len(rows))
			case len(rows) == len(all):
				return h.encodedAs(t, array.MakeFromData(batch.Column(h.Sources[i].Column).Data()), nil)
			}
			return h.encodedAs(t, column.Take(h.env.Allocator, batch.Column(h.Sources[i].Column), rows), nil)
		})
		if err != nil {
			return err
		}
		err = emit(out)
		out.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func asCount(b bool) int {
	if b {
		return 1
	}
	return 0
}

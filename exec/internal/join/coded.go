package join

import (
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A codedColumn is a text column of the build side with one dictionary, so that a consumer that groups
// by it never sees its text row by row.
type codedColumn struct {
	t       *arrow.DictionaryType
	entries arrow.Array
	chunks  []arrow.ArrayData // of codes
	codes   column.Gatherer
	byKey   *keys.Translation // may be nil
	budget  *mem.Budget
	taken   int64
}

// Past these, a dictionary saves less than it costs.
const (
	mostEntries    = 64 << 10
	mostEntryBytes = 4 << 20
)

// A numbering gives each text a code, and remembers a row that has it.
type numbering struct {
	codes  map[string]uint32
	texts  []string
	places []uint64
	bytes  int
}

func (n *numbering) codeOf(text []byte, place uint64) uint32 {
	code, ok := n.codes[string(text)]
	if !ok {
		if n.codes == nil {
			n.codes = map[string]uint32{}
		}
		code = uint32(len(n.places))
		n.texts, n.places, n.bytes = append(n.texts, string(text)), append(n.places, place), n.bytes+len(text)
		n.codes[n.texts[code]] = code
	}
	return code
}

// newCodedColumn returns nil if the column has too many different values, or the budget has no room.
func newCodedColumn(t *order.Table, i int, budget *mem.Budget, workers keys.Workers) *codedColumn {
	c := &codedColumn{t: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t.Schema.Field(i).Type}, budget: budget}
	var bytes int64
	for _, chunk := range t.Chunks {
		bytes += column.ArrayBytes(chunk.Column(i))
	}
	c.taken = 36*t.Rows + 3*min(bytes, mostEntryBytes) // with a translation
	if t.Rows == 0 || !budget.TryTake(c.taken) {
		return nil
	}
	if !c.number(t, i, workers) {
		c.Release()
		return nil
	}
	c.codes = column.NewGatherer(c.t.IndexType, c.chunks)
	return c
}

// number has each worker number its own chunks' texts, and then renumbers them as one.
func (c *codedColumn) number(t *order.Table, i int, workers keys.Workers) (ok bool) {
	own, workerOf := make([]numbering, workers.Count), make([]int, len(t.Chunks))
	c.chunks = make([]arrow.ArrayData, len(t.Chunks))
	var tooMany atomic.Bool
	err := workers.Each(len(t.Chunks), func(worker, chunk int) {
		if tooMany.Load() {
			return
		}
		arr, n := t.Chunks[chunk].Column(i), &own[worker]
		text, valid := column.Text(arr.Data()), column.Validity(arr.Data())
		codes := column.MapFixed(mem.Recycler, arr, c.t.IndexType, func(codes []uint32) {
			clear(codes)
			for row := 0; row < len(codes) && n.bytes <= mostEntryBytes; row++ {
				if valid.Has(row) {
					codes[row] = n.codeOf(text(row), uint64(chunk<<column.ChunkShift|row))
				}
			}
		})
		defer codes.Release()
		codes.Data().Retain()
		c.chunks[chunk], workerOf[chunk] = codes.Data(), worker
		nearlyUnique := t.Rows > mostEntries && arr.Len() > 1000 && len(n.places) > max(arr.Len()*7/8, mostEntries/4)
		if nearlyUnique || len(n.places) > mostEntries || n.bytes > mostEntryBytes {
			tooMany.Store(true)
		}
	})
	if err != nil || tooMany.Load() {
		return false
	}
	all, renumbered := &own[0], make([][]uint32, len(own))
	for worker := 1; worker < len(own); worker++ {
		for code, text := range own[worker].texts {
			renumbered[worker] = append(renumbered[worker], all.codeOf([]byte(text), own[worker].places[code]))
		}
	}
	err = workers.Each(len(t.Chunks), func(_, chunk int) {
		codes, to := column.Parts[uint32](c.chunks[chunk]), renumbered[workerOf[chunk]]
		for row := 0; to != nil && row < len(codes); row++ {
			codes[row] = to[codes[row]]
		}
	})
	if err != nil || len(all.places) == 0 {
		return false
	}
	c.entries, err = column.NewGatherer(c.t.ValueType, t.Column(i))(mem.Recycler, all.places)
	return err == nil
}

// Release does nothing to nil.
func (c *codedColumn) Release() {
	if c == nil {
		return
	}
	c.budget.Give(c.taken)
	if c.entries != nil {
		c.entries.Release()
	}
	column.ReleaseAll(slices.DeleteFunc(c.chunks, func(chunk arrow.ArrayData) bool { return chunk == nil }))
}

// codeAt returns keys.NoNumber for a null.
func (c *codedColumn) codeAt(place uint64) uint32 {
	chunk, row := c.chunks[place>>column.ChunkShift], int(place%column.ChunkRows)
	if !column.Validity(chunk).Has(row) {
		return keys.NoNumber
	}
	return column.Parts[uint32](chunk)[row]
}

func (c *codedColumn) gather(alloc memory.Allocator, places []uint64) (arrow.Array, error) {
	codes, err := c.codes(alloc, places)
	if err != nil {
		return nil, err
	}
	defer codes.Release()
	return c.withCodes(codes.Len(), codes.Data().Buffers(), codes.NullN()), nil
}

func (c *codedColumn) withCodes(rows int, buffers []*memory.Buffer, nulls int) arrow.Array {
	data := array.NewDataWithDictionary(c.t, rows, buffers, nulls, 0, c.entries.Data().(*array.Data))
	defer data.Release()
	return array.MakeFromData(data)
}

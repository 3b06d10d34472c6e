package order

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Table is rows in memory, in chunks of at most column.ChunkRows.
type Table struct {
	Schema *arrow.Schema
	Chunks []arrow.RecordBatch
	Rows   int64
}

// Add takes over a chunk.
func (t *Table) Add(chunk arrow.RecordBatch) {
	t.Chunks = append(t.Chunks, chunk)
	t.Rows += chunk.NumRows()
}

// Release empties the table.
func (t *Table) Release() {
	column.ReleaseAll(t.Chunks)
	t.Chunks, t.Rows = nil, 0
}

// Column returns one column of each chunk.
func (t *Table) Column(i int) []arrow.ArrayData {
	chunks := make([]arrow.ArrayData, len(t.Chunks))
	for c, chunk := range t.Chunks {
		chunks[c] = chunk.Column(i).Data()
	}
	return chunks
}

// KeyColumns returns the key columns of each chunk.
func (t *Table) KeyColumns(by []keys.Key) [][]arrow.ArrayData {
	chunks := make([][]arrow.ArrayData, len(t.Chunks))
	for c, chunk := range t.Chunks {
		chunks[c] = keys.Pick(chunk, by)
	}
	return chunks
}

// A Picker copies rows out of a table, which must outlive it. It is safe for concurrent use.
type Picker struct {
	table           *Table
	keys            []keys.Key
	columns         []int
	gather          []column.Gatherer // by the table's column
	average, widest int64             // bytes of a row
	slack           int64
	set             func() *keys.Set
	solidKeys       int // how many of the first have no nulls
}

// NewPicker prepares to pick from the given columns of one of the side's tables.
func (s *Side) NewPicker(t *Table, columns []int) *Picker {
	p := &Picker{table: t, keys: s.Keys, columns: columns, gather: make([]column.Gatherer, t.Schema.NumFields()), slack: s.store.RangeBytes / 2}
	for _, i := range columns {
		p.gather[i] = column.NewGatherer(t.Schema.Field(i).Type, t.Column(i))
		var widest int64
		for _, chunk := range t.Chunks {
			p.average += column.ArrayBytes(chunk.Column(i))
			widest = max(widest, column.WidestRow(chunk.Column(i)))
		}
		p.widest += widest
	}
	p.average = p.average/max(t.Rows, 1) + 1
	p.set = sync.OnceValue(func() *keys.Set { return keys.New(t.Chunks, s.Keys) })
	for _, key := range s.Keys {
		if slices.ContainsFunc(t.Chunks, func(chunk arrow.RecordBatch) bool { return chunk.Column(key.Column).Data().NullN() != 0 }) {
			break
		}
		p.solidKeys++
	}
	return p
}

// Rows are some rows of a table.
type Rows struct {
	Places []uint64
	// Range, if set, is where Words come from: one for each row, with its key.
	Range *keys.Range
	Words []uint64
}

// Slice returns the rows from start to end.
func (r Rows) Slice(start, end int) Rows {
	r.Places = r.Places[start:end]
	if r.Range != nil {
		r.Words = r.Words[start:end]
	}
	return r
}

// Column returns some rows of the table's column i.
func (p *Picker) Column(alloc memory.Allocator, i int, rows Rows) (arrow.Array, error) {
	for k, key := range p.keys {
		if key.Column == i && rows.Range != nil && rows.Range.Unpacker(k) != nil {
			return rows.Range.Unpacker(k).Column(alloc, p.table.Schema.Field(i).Type, rows.Words), nil
		}
	}
	return p.gather[i](alloc, rows.Places)
}

// SortedColumn is [Picker.Column] for rows in the order of the keys. Where the ends of a stretch have the same
// keys up to a column of text, all its rows get the text of the first, which spares each two cache misses.
func (p *Picker) SortedColumn(alloc memory.Allocator, i int, rows Rows) (arrow.Array, error) {
	const stretch = 32
	k := slices.IndexFunc(p.keys, func(key keys.Key) bool { return key.Column == i })
	stretches := len(rows.Places) / stretch
	if k < 0 || k >= p.solidKeys || stretches == 0 || !column.IsText(p.table.Schema.Field(i).Type) {
		return p.Column(alloc, i, rows)
	}
	buf := mem.Get[uint64](len(rows.Places) + 2*stretches)
	defer mem.Put(buf)
	firsts, lasts, places := buf[:stretches], buf[stretches:2*stretches], buf[2*stretches:]
	copy(places, rows.Places)
	for s := range firsts {
		firsts[s], lasts[s] = places[s*stretch], places[s*stretch+stretch-1]
	}
	set := p.set()
	set.DropUnequal(firsts, set, lasts, k+1)
	for s, first := range firsts {
		for row := s * stretch; lasts[s] != column.Nowhere && row < (s+1)*stretch; row++ {
			places[row] = first
		}
	}
	return p.gather[i](alloc, places)
}

// Batch returns some sorted rows of the table's first columns, in a schema's types.
func (p *Picker) Batch(alloc memory.Allocator, schema *arrow.Schema, rows Rows) (arrow.RecordBatch, error) {
	return column.MapColumns(schema, len(rows.Places), func(i int) (arrow.Array, error) {
		arr, err := p.SortedColumn(alloc, i, rows)
		if err != nil {
			return nil, err
		}
		defer arr.Release()
		return column.Convert(alloc, arr, schema.Field(i).Type)
	})
}

// rowsIn returns how many average rows make a chunk of that many bytes.
func (p *Picker) rowsIn(bytes int64) int { return int(min(max(bytes/p.average, 1), column.ChunkRows)) }

// Fit returns how many of the places, from the first and at least one, take about that many bytes.
// It measures row by row only if a run of the widest rows could break the memory limit.
func (p *Picker) Fit(places []uint64, bytes int64) int {
	n := min(int64(len(places)), max(bytes/p.average, 1))
	if n*p.widest <= max(p.slack, 2*bytes) {
		return int(n)
	}
	for i, place := range places[:n] {
		for c := 0; place != column.Nowhere && c < len(p.columns); c++ {
			bytes -= column.RangeBytes(p.table.Chunks[place>>column.ChunkShift].Column(p.columns[c]), int(place%column.ChunkRows), 1)
		}
		if bytes <= 0 {
			return i + 1
		}
	}
	return int(n)
}

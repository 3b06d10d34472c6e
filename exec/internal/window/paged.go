package window

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

// A failure unwinds a function from its inner loops, where any read of a row may have to load a page.
// It never leaves this package.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func attempt(work func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	work()
	return nil
}

// A pager keeps the pages of one goroutine's columns: in memory while env.Budget lasts, and then in a file.
type pager struct {
	env     *flow.Env
	columns []*paged
	file    *spill.File
}

func (p *pager) newColumn(t arrow.DataType) *paged {
	c := &paged{pager: p, typ: t}
	p.columns = append(p.columns, c)
	return c
}

// close drops all the columns. The pager may be used again.
func (p *pager) close() {
	for _, c := range p.columns {
		c.release()
	}
	if p.file != nil {
		p.file.Close() // nothing in it is wanted any more
	}
	p.columns, p.file = nil, nil
}

// A paged is a column of any length, in pages of at most column.ChunkRows rows.
type paged struct {
	pager    *pager
	typ      arrow.DataType
	pages    []page
	rows     int
	hasNulls bool
	taken    int64 // of the budget
	loaded   []int // the spilled pages that are in memory, the latest last
}

type page struct {
	start, end int
	values     arrow.Array // nil while it is only on disk
	ref        spill.Ref
	widest     int64 // the bytes of its largest row; -1 until somebody asks
}

const (
	// residentPages of each column never spill, so that a sheet of small partitions needs no file.
	residentPages = 2
	// loadedPages is enough for both edges of a frame, and for the row itself.
	loadedPages = 4
)

func (c *paged) schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Type: c.typ, Nullable: true}}, nil)
}

// add appends a page, and takes over its values.
func (c *paged) add(values arrow.Array) {
	p, env, bytes := page{start: c.rows, end: c.rows + values.Len(), widest: -1}, c.pager.env, column.ArrayBytes(values)
	c.rows, c.hasNulls = p.end, c.hasNulls || values.NullN() > 0
	if len(c.pages) < residentPages {
		env.Budget.Take(bytes)
	} else if !env.Budget.TryTake(bytes) {
		defer values.Release()
		p.ref = c.write(values)
		c.pages = append(c.pages, p)
		return
	}
	p.values = values
	c.pages, c.taken = append(c.pages, p), c.taken+bytes
}

func (c *paged) write(values arrow.Array) spill.Ref {
	p := c.pager
	if p.file == nil {
		p.file = must(spill.NewFile(p.env.TempDir))
	}
	batch := array.NewRecordBatch(c.schema(), []arrow.Array{values}, int64(values.Len()))
	defer batch.Release()
	ref := must(p.file.Write(batch))
	p.env.Counters.Spilled(0, ref.Bytes)
	return ref
}

func (c *paged) release() {
	for _, p := range c.pages {
		if p.values != nil {
			p.values.Release()
		}
	}
	c.pager.env.Budget.Give(c.taken)
	c.pages, c.taken, c.loaded = nil, 0, nil
}

// find returns the number of a row's page.
func (c *paged) find(row int) int {
	return sort.Search(len(c.pages), func(i int) bool { return c.pages[i].end > row })
}

// load returns the values of a page, which are valid until the column's next load.
func (c *paged) load(i int) arrow.Array {
	p := &c.pages[i]
	if p.ref.Rows == 0 {
		return p.values
	}
	if p.values == nil {
		batch := must(c.pager.file.Read(c.pager.env.Allocator, c.schema(), p.ref))
		p.values = batch.Column(0)
		p.values.Retain()
		batch.Release()
	}
	c.loaded = append(slices.DeleteFunc(c.loaded, func(j int) bool { return j == i }), i)
	if len(c.loaded) > loadedPages {
		oldest := &c.pages[c.loaded[0]]
		oldest.values.Release()
		oldest.values, c.loaded = nil, slices.Delete(c.loaded, 0, 1)
	}
	return p.values
}

// widestIn returns the bytes of the largest row in a page.
func (c *paged) widestIn(i int) int64 {
	p := &c.pages[i]
	if width := column.Width(c.typ); width > 0 {
		return int64(width)
	} else if p.widest < 0 {
		p.widest = column.WidestRow(c.load(i))
	}
	return p.widest
}

func (c *paged) widestRow() (bytes int64) {
	for i := range c.pages {
		bytes = max(bytes, c.widestIn(i))
	}
	return bytes
}

// slice returns the rows [lo, hi), which are in one page.
func (c *paged) slice(lo, hi int) arrow.Array {
	i := c.find(lo)
	start := c.pages[i].start
	return array.NewSlice(c.load(i), int64(lo-start), int64(hi-start))
}

// eachSlice shows the rows [lo, hi) of some columns, at most so many at a time.
func eachSlice(columns []*paged, lo, hi, most int, visit func(lo, hi int, values []arrow.Array)) {
	values := make([]arrow.Array, 0, len(columns))
	defer func() { column.ReleaseAll(values) }()
	for lo < hi {
		end := min(hi, lo+most)
		for _, c := range columns {
			end = min(end, c.pages[c.find(lo)].end)
		}
		for _, c := range columns {
			values = append(values, c.slice(lo, end))
		}
		visit(lo, end, values)
		column.ReleaseAll(values)
		values, lo = values[:0], end
	}
}

// noRow stands for null among row numbers.
const noRow = -1

// take returns at most column.ChunkRows rows. It loads each of their pages once.
func (c *paged) take(rows []int) arrow.Array {
	places := mem.Get[uint64](len(rows))
	defer mem.Put(places)
	var used []int // the places count their pages in this list
	slots := map[int]int{}
	for i, start, end, base := 0, 0, 0, 0; i < len(rows); i++ {
		row := rows[i]
		if row == noRow {
			places[i] = column.Nowhere
			continue
		}
		if row < start || row >= end {
			at := c.find(row)
			if _, ok := slots[at]; !ok {
				slots[at], used = len(used), append(used, at)
			}
			start, end = c.pages[at].start, c.pages[at].end
			base = slots[at]<<column.ChunkShift - start
		}
		places[i] = uint64(base + row)
	}
	sources := make([]arrow.Array, 0, len(used))
	defer func() { column.ReleaseAll(sources) }()
	var picks [][]uint32
	if len(used) > loadedPages {
		picks = narrow(places, len(used))
	}
	for slot, at := range used {
		values := c.load(at)
		if picks == nil {
			values.Retain()
		} else {
			values = must(column.TryTake(mem.Recycler, values, picks[slot]))
		}
		sources = append(sources, values)
	}
	return must(gatherer(c.typ, sources...)(c.pager.env.Allocator, places))
}

// narrow returns the rows that the places have in each page, and makes the places count among those.
func narrow(places []uint64, pages int) [][]uint32 {
	picks := make([][]uint32, pages)
	for i, place := range places {
		if slot := place >> column.ChunkShift; place != column.Nowhere {
			places[i] = slot<<column.ChunkShift | uint64(len(picks[slot]))
			picks[slot] = append(picks[slot], uint32(place%column.ChunkRows))
		}
	}
	return picks
}

func gatherer(t arrow.DataType, sources ...arrow.Array) column.Gatherer {
	chunks := make([]arrow.ArrayData, len(sources))
	for i, source := range sources {
		chunks[i] = source.Data()
	}
	return column.NewGatherer(t, chunks)
}

// marks returns the rows that are not null and, of a condition, true.
func (c *paged) marks(condition bool) bitmap {
	marked := newBitmap(c.rows)
	for i := 0; i < len(c.pages) && c.typ.ID() != arrow.NULL; i++ {
		data := c.load(i).Data()
		valid, holds := column.Validity(data), column.Bits{}
		if condition {
			holds = column.Booleans(data)
		}
		for j, row := 0, c.pages[i].start; j < data.Len(); j, row = j+1, row+1 {
			marked.words[row>>6] |= valid.Bit(j) & holds.Bit(j) << (row & 63)
		}
	}
	return marked
}

// A cursor reads a column row by row, quickly while the rows are near each other.
type cursor[T any] struct {
	column *paged
	decode func(dst []T, values arrow.Array)
	base   int
	block  []T
}

func (c *cursor[T]) at(row int) T {
	if uint(row-c.base) >= uint(len(c.block)) {
		c.move(row)
	}
	return c.block[row-c.base]
}

func (c *cursor[T]) move(row int) {
	const blockRows, behind = 1024, 32
	p := c.column.pages[c.column.find(row)]
	c.base = max(p.start, row-behind)
	values := c.column.slice(c.base, min(p.end, c.base+blockRows))
	defer values.Release()
	c.block = slices.Grow(c.block[:0], values.Len())[:values.Len()]
	c.decode(c.block, values)
}

// numbers returns n values of a fixed-width type, which fill sets, along with null if there is one.
func numbers[T any](alloc memory.Allocator, t arrow.DataType, n int, null []bool, fill func(dst []T)) arrow.Array {
	buffer, values := column.NewBuffer[T](alloc, n)
	defer buffer.Release()
	fill(values)
	validity, nulls := rowkey.Validity(alloc, null)
	if validity != nil {
		defer validity.Release()
	}
	data := array.NewData(t, n, []*memory.Buffer{validity, buffer}, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func integers(alloc memory.Allocator, n int, fill func(dst []int64)) arrow.Array {
	return numbers(alloc, arrow.PrimitiveTypes.Int64, n, nil, fill)
}

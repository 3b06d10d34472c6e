package encode

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
	arrays "github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	// pageBytes ends a page of long values early, so that a reader can skip as finely in bytes.
	pageBytes = 512 << 10
	// largestPage leaves room, within Parquet's 32-bit sizes, for a page that grows when compressed.
	largestPage = 2000 << 20
)

// Options says how to encode a chunk.
type Options struct {
	Codec      Codec
	PageRows   int
	Dictionary bool
	Bloom      bool
}

// A Chunk is one leaf of one row group. Its offsets count from its own start.
type Chunk struct {
	data        []byte // from mem.Get
	metadata    columnMetadata
	locations   []pq.PageLocation
	columnIndex []byte // nil if the pages cannot have one
	bloom       []byte
}

// Release gives back the chunk's memory.
func (c *Chunk) Release() {
	mem.Put(c.data)
	c.data = nil
}

// A page is a run of whole rows.
type page struct {
	firstRow        int
	slot, slotEnd   int
	value, valueEnd int
	bounds
}

// An encoder holds the scratch space that one chunk needs, for the next chunk to use again.
type encoder struct {
	column
	pages         []page
	dictionary    dictionary
	compressor    compressor
	body          []byte
	levels        []uint32
	used          []bool
	taken, places []uint32 // for takeCodes
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode encodes a leaf of the batches, which hold at least one row.
func Encode(leaf *Leaf, batches []arrow.RecordBatch, opts Options) (*Chunk, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	chunk := new(Chunk)
	if err := e.encode(chunk, leaf, batches, leaf.options(opts)); err != nil {
		chunk.Release()
		return nil, fmt.Errorf("column %q: %w", leaf.Name, err)
	}
	return chunk, nil
}

func (e *encoder) encode(chunk *Chunk, leaf *Leaf, batches []arrow.RecordBatch, opts Options) error {
	if (opts.Dictionary || leaf.categorical) && comesCoded(leaf, batches) {
		e.reset(leaf)
		if plainBytes, ok := e.takeCodes(leaf, batches); ok {
			mean := plainBytes / len(e.dictionary.codes)
			e.cutFlat(leaf, opts.PageRows, func(from, to int) int { return (to - from) * mean })
			return e.encodePages(chunk, leaf, opts, true, bounds{})
		}
	}
	e.reset(leaf)
	e.reserve(leaf, batches)
	for _, batch := range batches {
		if err := e.shred(leaf, batch.Column(leaf.Column).Data()); err != nil {
			return err
		}
	}
	return e.encodeColumn(chunk, leaf, opts)
}

func (e *encoder) reset(leaf *Leaf) {
	e.def, e.rep = e.def[:0], e.rep[:0]
	e.values.reset(leaf.width)
}

// encodeColumn encodes the levels and the values that the encoder holds.
func (e *encoder) encodeColumn(chunk *Chunk, leaf *Leaf, opts Options) error {
	if leaf.maxRep == 0 {
		e.cutFlat(leaf, opts.PageRows, e.values.plainBytes)
	} else {
		e.cutRepeated(leaf, opts.PageRows)
	}

	// Bounds of numbers help to build the dictionary, and the dictionary helps to bound bytes.
	var whole bounds
	if leaf.isNumber() {
		whole = e.boundPages(leaf, false)
	}
	coded := (opts.Dictionary || leaf.categorical) && e.dictionary.build(leaf, &e.values, whole.low, whole.high)
	return e.encodePages(chunk, leaf, opts, coded, whole)
}

// encodePages is given the bounds of numbers.
func (e *encoder) encodePages(chunk *Chunk, leaf *Leaf, opts Options, coded bool, whole bounds) (err error) {
	if coded && leaf.categorical && leaf.enum != nil {
		for i := range e.dictionary.entries.n {
			value := e.dictionary.entries.at(i)
			if !leaf.enum[string(value)] {
				return fmt.Errorf("%.40q is not among the values of its Polars Enum", value)
			}
		}
	}
	if coded && len(leaf.ranks) > 0 {
		e.dictionary.sortBy(leaf.ranks)
	}
	if !leaf.isNumber() {
		whole = e.boundPages(leaf, coded)
	}

	chunk.metadata = columnMetadata{
		Type: leaf.physical, Path: leaf.path, Codec: opts.Codec.ID, NumValues: int64(len(e.def)),
		Statistics: chunkStatistics(leaf, whole),
	}
	if err := e.writePages(chunk, leaf, opts.Codec, coded); err != nil {
		return err
	}
	if opts.Bloom && leaf.physical != pq.Boolean && e.values.n > 0 {
		distinct := &e.values
		if coded {
			distinct = &e.dictionary.entries
		}
		if chunk.bloom, err = bloomFilter(distinct); err != nil {
			return err
		}
	}
	chunk.columnIndex, err = pageIndex(leaf, e.pages)
	return err
}

// reserve makes room for a flat column at once. Growing in steps would touch twice the memory.
func (e *encoder) reserve(leaf *Leaf, batches []arrow.RecordBatch) {
	if len(leaf.steps) > 1 {
		return
	}
	rows, bytes := 0, 0
	for _, batch := range batches {
		rows += int(batch.NumRows())
		arr := batch.Column(leaf.Column)
		if leaf.width == 0 && isPlain(arr.DataType()) {
			bytes += int(arrays.ArrayBytes(arr))
		}
	}
	e.def, e.values.data = reserved(e.def, rows), reserved(e.values.data, max(bytes, rows*leaf.width)+padding)
	if leaf.width == 0 {
		e.values.starts = append(reserved(e.values.starts, rows+1), 0)
	}
}

// reserved returns an empty slice with room for n elements, and for a few more next time.
func reserved[T any](s []T, n int) []T {
	if cap(s) < n {
		s = mem.Make[T](n + n/8)
	}
	return s[:0]
}

func (e *encoder) cutFlat(leaf *Leaf, pageRows int, plainBytes func(from, to int) int) {
	e.pages = e.pages[:0]
	for slot, value := 0, 0; slot < len(e.def); {
		rows := min(pageRows, len(e.def)-slot)
		n := count(e.def[slot:slot+rows], leaf.maxDef)
		for rows > 1 && plainBytes(value, value+n) > pageBytes {
			rows /= 2
			n = count(e.def[slot:slot+rows], leaf.maxDef)
		}
		e.pages = append(e.pages, page{firstRow: slot, slot: slot, slotEnd: slot + rows, value: value, valueEnd: value + n})
		slot, value = slot+rows, value+n
	}
}

func (e *encoder) cutRepeated(leaf *Leaf, pageRows int) {
	e.pages = e.pages[:0]
	var p page
	row := 0
	for slot, rep := range e.rep {
		if rep == 0 {
			if row-p.firstRow == pageRows || e.values.plainBytes(p.value, p.valueEnd) >= pageBytes {
				e.pages = append(e.pages, p)
				p = page{firstRow: row, slot: slot, value: p.valueEnd, valueEnd: p.valueEnd}
			}
			row++
		}
		p.slotEnd = slot + 1
		if e.def[slot] == leaf.maxDef {
			p.valueEnd++
		}
	}
	e.pages = append(e.pages, p)
}

// boundPages fills in the pages' bounds, and returns the chunk's.
func (e *encoder) boundPages(leaf *Leaf, coded bool) (whole bounds) {
	d := &e.dictionary
	if coded {
		e.used = resize(e.used, d.entries.n)
		clear(e.used)
	}
	for i := range e.pages {
		switch p := &e.pages[i]; {
		case leaf.order == undefined:
		case leaf.isNumber():
			p.bounds = numberBounds(leaf, e.values.data[p.value*leaf.width:p.valueEnd*leaf.width])
		case coded && len(d.codes) != e.values.n, coded && leaf.order != floating && d.entries.n < (p.valueEnd-p.value)/4:
			p.bounds = d.codeBounds(leaf, d.codes[p.value:p.valueEnd], e.used)
		default:
			p.bounds = byteBounds(leaf, &e.values, p.value, p.valueEnd)
		}
		p := &e.pages[i]
		p.nulls = int64(p.slotEnd - p.slot - (p.valueEnd - p.value))
		whole.include(leaf, p.bounds)
	}
	return whole
}

func (e *encoder) writePages(chunk *Chunk, leaf *Leaf, codec Codec, coded bool) (err error) {
	m, d, encoding := &chunk.metadata, &e.dictionary, leaf.encoding
	m.Encodings = []pq.Encoding{encoding, pq.RLE}
	if coded {
		encoding = pq.RLEDictionary
		m.Encodings = append(m.Encodings, encoding)
		m.EncodingStats = []pq.PageEncodingStats{{PageType: pq.DictionaryPage, Encoding: pq.Plain, Count: 1}}
		e.compressor.reset(codec)
		e.body = d.entries.appendPlain(e.body[:0], leaf.physical, 0, d.entries.n)
		header := pq.DictionaryPageHeader{NumValues: int32(d.entries.n), Encoding: pq.Plain}
		if err := e.writePage(chunk, pageHeader{Type: pq.DictionaryPage, Dictionary: thrift.New(header)}); err != nil {
			return err
		}
	}
	m.DataOffset = int64(len(chunk.data))
	m.EncodingStats = append(m.EncodingStats, pq.PageEncodingStats{PageType: pq.DataPage, Encoding: encoding, Count: int32(len(e.pages))})
	e.compressor.reset(codec)
	for i, p := range e.pages {
		e.body = e.body[:0]
		if leaf.maxRep > 0 {
			e.body = e.appendLevels(e.body, e.rep[p.slot:p.slotEnd], leaf.maxRep)
		}
		if leaf.maxDef > 0 {
			e.body = e.appendLevels(e.body, e.def[p.slot:p.slotEnd], leaf.maxDef)
		}
		if coded {
			width := max(1, bits.Len(uint(max(d.entries.n, 1)-1)))
			e.body = appendHybrid(append(e.body, byte(width)), d.codes[p.value:p.valueEnd], width)
		} else if e.body, err = e.values.appendEncoded(e.body, leaf, p.value, p.valueEnd); err != nil {
			return err
		}
		if encoding == pq.Plain && leaf.physical != pq.Boolean {
			e.compressor.stride = e.values.stride(p.value, p.valueEnd)
		}
		start := len(chunk.data)
		header := dataPageHeader{int32(p.slotEnd - p.slot), encoding, pq.RLE, pq.RLE}
		if err := e.writePage(chunk, pageHeader{Type: pq.DataPage, Data: thrift.New(header)}); err != nil {
			return err
		}
		size := len(chunk.data) - start
		chunk.locations = append(chunk.locations,
			pq.PageLocation{Offset: int64(start), CompressedPageSize: int32(size), FirstRowIndex: int64(p.firstRow)})
		if i == 0 { // the other pages are likely as large
			likely := min(size*(len(e.pages)-1), max(e.values.plainBytes(0, e.values.n), len(e.def)))
			chunk.data = mem.Grow(chunk.data, len(chunk.data)+likely+likely/16)[:len(chunk.data)]
		}
	}
	m.CompressedSize = int64(len(chunk.data))
	return nil
}

// writePage compresses e.body onto the chunk.
func (e *encoder) writePage(chunk *Chunk, header pageHeader) error {
	if len(e.body) > largestPage {
		return fmt.Errorf("%w: one row takes over %d MiB, more than a Parquet page can hold", format.ErrLimit, largestPage>>20)
	}
	body, err := e.compressor.compress(e.body)
	if err != nil {
		return err
	}
	header.UncompressedSize, header.CompressedSize = int32(len(e.body)), int32(len(body))
	header.CRC = int32(crc32.ChecksumIEEE(body))
	head, err := marshal(&header)
	if err != nil {
		return err
	}
	start := len(chunk.data)
	chunk.data = mem.Grow(chunk.data, start+len(head)+len(body))
	copy(chunk.data[start+copy(chunk.data[start:], head):], body)
	chunk.metadata.UncompressedSize += int64(len(head) + len(e.body))
	return nil
}

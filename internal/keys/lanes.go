package keys

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A lane is one 64-bit part of a key. A column's first lane says where its nulls go.
type lane struct{ column, index int }

const nullLane = -1

// A text lane holds seven bytes, then how many bytes are left from its start, up to eight.
const (
	laneBytes = 7
	moreText  = 8
)

const signBit = 1 << 63

// A loader fills dst with one lane of some rows, in ascending order and heedless of nulls.
type loader func(dst []uint64, at rows)

type keyColumn struct {
	Key
	chunks   []arrow.ArrayData
	valid    []column.Bits
	hasNulls bool
	allNull  bool // the null type has no validity bits

	words    []loader // the lanes of a fixed-width type
	integer  bool     // its one lane is its value, perhaps with the sign flipped
	nan      uint64   // the lane of a NaN, for floats
	text     func(dst []uint64, at rows, skip int)
	rowBytes []func(row int) []byte

	// These two are set by tighten.
	skipNullLane bool
	standIn      []uint64 // the place of a row whose lanes the nulls borrow
}

func newKeyColumn(chunks []arrow.ArrayData, key Key) keyColumn {
	c := keyColumn{Key: key, chunks: chunks, valid: make([]column.Bits, len(chunks))}
	for i, chunk := range chunks {
		c.valid[i] = column.Validity(chunk)
		c.hasNulls = c.hasNulls || !c.valid[i].Full()
	}
	t := cell.Plain(chunks[0].DataType())
	switch id, width := t.ID(), column.Width(t); {
	case id == arrow.NULL:
		c.hasNulls, c.allNull = true, true
	case id == arrow.BOOL:
		c.words = []loader{bitLoader(perChunk(chunks, column.Booleans))}
	case column.IsText(t):
		c.rowBytes = perChunk(chunks, column.Text)
		c.text = textLoader(id, chunks, c.rowBytes, c.valid)
	case id == arrow.FLOAT16:
		c.setFloat(fixedLoader[uint16](chunks, 0, 0), 1<<15, 0x7c00)
	case id == arrow.FLOAT32:
		c.setFloat(fixedLoader[uint32](chunks, 0, 0), 1<<31, 0x7f800000)
	case id == arrow.FLOAT64:
		c.setFloat(fixedLoader[uint64](chunks, 0, 0), signBit, 0x7ff<<52)
	case id == arrow.INTERVAL_DAY_TIME || id == arrow.INTERVAL_MONTH_DAY_NANO:
		c.words = []loader{fixedLoader[int32](chunks, 0, signBit), fixedLoader[int32](chunks, 1, signBit)}
		if width == 16 {
			c.words = append(c.words, fixedLoader[uint64](chunks, 1, signBit))
		}
	case id == arrow.UINT8:
		c.words = []loader{fixedLoader[uint8](chunks, 0, 0)}
	case id == arrow.UINT16:
		c.words = []loader{fixedLoader[uint16](chunks, 0, 0)}
	case id == arrow.UINT32:
		c.words = []loader{fixedLoader[uint32](chunks, 0, 0)}
	case id == arrow.UINT64:
		c.words = []loader{fixedLoader[uint64](chunks, 0, 0)}
	case width == 1:
		c.words = []loader{fixedLoader[int8](chunks, 0, signBit)}
	case width == 2:
		c.words = []loader{fixedLoader[int16](chunks, 0, signBit)}
	case width == 4:
		c.words = []loader{fixedLoader[int32](chunks, 0, signBit)}
	default:
		for part, flip := width/8-1, uint64(signBit); part >= 0; part, flip = part-1, 0 {
			c.words = append(c.words, fixedLoader[uint64](chunks, part, flip))
		}
	}
	c.integer = len(c.words) == 1 && c.nan == 0 && t.ID() != arrow.BOOL
	return c
}

// tighten returns a set with the same order but fewer varying bits. Its lanes depend on its rows,
// so they cannot be compared with those of another set.
func (s *Set) tighten() *Set {
	tight, _ := s.tightenOn(oneWorker)
	return tight
}

func (s *Set) tightenOn(workers Workers) (*Set, error) {
	tight := &Set{rows: s.rows}
	for _, c := range s.columns {
		c.skipNullLane = !c.hasNulls
		for chunk := 0; c.hasNulls && c.standIn == nil && chunk < len(s.rows); chunk++ {
			for row := range s.rows[chunk] {
				if c.valid[chunk].Has(row) {
					c.standIn = []uint64{uint64(chunk<<column.ChunkShift | row)}
					break
				}
			}
		}
		if arrow.IsDecimal(c.chunks[0].DataType().ID()) && len(c.words) > 1 {
			fits := make([]bool, len(c.chunks))
			if err := workers.Each(len(fits), func(_, i int) { fits[i] = c.fitsOneWord(i) }); err != nil {
				return nil, err
			}
			if !slices.Contains(fits, false) {
				c.words = []loader{fixedLoader[uint64](c.chunks, 0, signBit)}
			}
		}
		tight.columns = append(tight.columns, c)
	}
	return tight, nil
}

func (c *keyColumn) fitsOneWord(chunk int) bool {
	parts := column.Parts[int64](c.chunks[chunk])
	for row := range c.chunks[chunk].Len() {
		value := parts[row*len(c.words):][:len(c.words)]
		for _, high := range value[1:] {
			if high != value[0]>>63 && c.valid[chunk].Has(row) {
				return false
			}
		}
	}
	return true
}

// first returns the first lane of column k, which may be one past the last.
func (s *Set) first(k int) lane {
	if k < len(s.columns) && s.columns[k].skipNullLane {
		return lane{k, 0}
	}
	return lane{k, nullLane}
}

func (s *Set) ends(l lane) bool { return l.column == len(s.columns) }

// continues reports whether l's column has another lane, for the rows with this value in l.
func (s *Set) continues(l lane, value uint64) bool {
	c := &s.columns[l.column]
	if c.text == nil {
		return l.index+1 < len(c.words)
	}
	return l.index == nullLane || (value&moreText != 0) != c.Descending
}

func (s *Set) next(l lane, continues bool) lane {
	if continues {
		return lane{l.column, l.index + 1}
	}
	return s.first(l.column + 1)
}

// load fills dst with a lane of some rows, in the order that the key asks for.
func (s *Set) load(dst []uint64, at rows, l lane) {
	c := &s.columns[l.column]
	if l.index == nullLane {
		c.loadValidity(dst, at)
		if !c.NullsFirst {
			flipAll(dst, 1)
		}
		return
	}
	c.loadRaw(dst, at, l.index)
	if c.hasNulls {
		var filler uint64
		if c.standIn != nil {
			first := dst[0]
			c.loadRaw(dst[:1], rows{places: c.standIn}, l.index)
			filler, dst[0] = dst[0], first
		}
		for i := range dst {
			place := at.place(i)
			if c.valid[place>>column.ChunkShift].Bit(int(place%column.ChunkRows)) == 0 {
				dst[i] = filler
			}
		}
	}
	if c.Descending {
		flipAll(dst, math.MaxUint64)
	}
}

func (s *Set) loadOne(l lane, place uint64) uint64 {
	var value [1]uint64
	s.load(value[:], rows{chunk: int(place >> column.ChunkShift), start: int(place % column.ChunkRows)}, l)
	return value[0]
}

func (c *keyColumn) loadRaw(dst []uint64, at rows, index int) {
	if c.text != nil {
		c.text(dst, at, index*laneBytes)
	} else {
		c.words[index](dst, at)
	}
}

func (c *keyColumn) loadValidity(dst []uint64, at rows) {
	switch {
	case c.allNull:
		clear(dst)
	case c.hasNulls:
		loadBits(dst, at, c.valid)
	default:
		for i := range dst {
			dst[i] = 1
		}
	}
}

func (c *keyColumn) bytes(place uint64) []byte {
	return c.rowBytes[place>>column.ChunkShift](int(place % column.ChunkRows))
}

func flipAll(dst []uint64, bits uint64) {
	for i := range dst {
		dst[i] ^= bits
	}
}

func perChunk[T any](chunks []arrow.ArrayData, part func(arrow.ArrayData) T) []T {
	parts := make([]T, len(chunks))
	for i, chunk := range chunks {
		parts[i] = part(chunk)
	}
	return parts
}

func bitLoader(chunks []column.Bits) loader {
	return func(dst []uint64, at rows) { loadBits(dst, at, chunks) }
}

func loadBits(dst []uint64, at rows, chunks []column.Bits) {
	for i := range dst {
		place := at.place(i)
		dst[i] = chunks[place>>column.ChunkShift].Bit(int(place % column.ChunkRows))
	}
}

type word interface {
	int8 | int16 | int32 | uint8 | uint16 | uint32 | uint64
}

// fixedLoader takes a row as several Ts, and loads one of them with some bits flipped.
func fixedLoader[T word](chunks []arrow.ArrayData, part int, flip uint64) loader {
	values := perChunk(chunks, column.Parts[T])
	stride := column.Width(chunks[0].DataType()) / int(unsafe.Sizeof(T(0)))
	return func(dst []uint64, at rows) {
		switch {
		case at.places != nil:
			for i, place := range at.places[:len(dst)] {
				dst[i] = uint64(values[place>>column.ChunkShift][int(place%column.ChunkRows)*stride+part]) ^ flip
			}
		case stride == 1:
			widen(dst, values[at.chunk][at.start:], flip)
		default:
			src := values[at.chunk][at.start*stride+part:]
			for i := range dst {
				dst[i] = uint64(src[i*stride]) ^ flip
			}
		}
	}
}

func widen[T word](dst []uint64, src []T, flip uint64) {
	for i, v := range src[:len(dst)] {
		dst[i] = uint64(v) ^ flip
	}
}

// setFloat turns sign and magnitude into a distance above or below the middle, where both zeros meet.
func (c *keyColumn) setFloat(raw loader, sign, infinity uint64) {
	c.nan = sign + infinity + 1
	nan := c.nan
	c.words = []loader{func(dst []uint64, at rows) {
		raw(dst, at)
		for i, v := range dst {
			size := v &^ sign
			ordered := sign + size
			if v != size {
				ordered = sign - size
			}
			if size > infinity {
				ordered = nan
			}
			dst[i] = ordered
		}
	}}
}

func textLoader(id arrow.Type, chunks []arrow.ArrayData, rowBytes []func(int) []byte, valid []column.Bits) func([]uint64, rows, int) {
	switch id {
	case arrow.STRING, arrow.BINARY:
		return offsetTextLoader[int32](chunks)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return offsetTextLoader[int64](chunks)
	}
	return func(dst []uint64, at rows, skip int) {
		for i := range dst {
			place := at.place(i)
			if chunk, row := place>>column.ChunkShift, int(place%column.ChunkRows); valid[chunk].Has(row) {
				text := rowBytes[chunk](row)
				dst[i] = slowTextLane(text, skip, len(text))
			}
		}
	}
}

func offsetTextLoader[O int32 | int64](chunks []arrow.ArrayData) func([]uint64, rows, int) {
	offsets, contents := make([][]O, len(chunks)), make([][]byte, len(chunks))
	for i, chunk := range chunks {
		offsets[i], contents[i] = column.Offsets[O](chunk)
	}
	return func(dst []uint64, at rows, skip int) {
		if at.places == nil {
			textLanes(dst, offsets[at.chunk][at.start:], contents[at.chunk], skip)
			return
		}
		// A loop that waits for one cache miss a row keeps many more of them in flight than a loop
		// that waits for two.
		ends := mem.Get[O](len(dst))
		defer mem.Put(ends)
		for i, place := range at.places[:len(dst)] {
			pair := offsets[place>>column.ChunkShift][place%column.ChunkRows:][:2]
			dst[i], ends[i] = uint64(pair[0]), pair[1]
		}
		for i, place := range at.places[:len(dst)] {
			content, start, end := contents[place>>column.ChunkShift], int(dst[i])+skip, int(ends[i])
			if start+8 <= len(content) {
				dst[i] = textLane(content[start:start+8], end-start)
			} else {
				dst[i] = slowTextLane(content, start, end)
			}
		}
	}
}

func textLanes[O int32 | int64](dst []uint64, offsets []O, content []byte, skip int) {
	start := int(offsets[0]) + skip
	for i, end := range offsets[1:][:len(dst)] {
		if start+8 <= len(content) {
			dst[i] = textLane(content[start:start+8], int(end)-start)
		} else {
			dst[i] = slowTextLane(content, start, int(end))
		}
		start = int(end) + skip
	}
}

// textLane takes eight bytes, of which only left, which may be negative, belong to the row.
func textLane(eight []byte, left int) uint64 {
	n := uint(min(max(left, 0), moreText))
	return binary.BigEndian.Uint64(eight)&^(math.MaxUint64>>(8*min(n, laneBytes)&63)) | uint64(n)
}

func slowTextLane(content []byte, start, end int) uint64 {
	var eight [8]byte
	copy(eight[:], content[min(start, end):end])
	return textLane(eight[:], end-start)
}

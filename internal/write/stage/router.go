package stage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// ErrTooManyPartitions says that the keys have more combinations of values than is allowed.
var ErrTooManyPartitions = errors.New("too many partitions")

func errTooMany(key arrow.Field, limit int) error {
	return fmt.Errorf("%w: key %q makes over %d; partition by something coarser, such as a month or a remainder",
		ErrTooManyPartitions, key.Name, limit)
}

// A level numbers the directories at one depth, by their parent's number and their key's value.
type level struct {
	key   arrow.Field
	limit int
	dirs  []string // by number

	table  []slot
	filled int
	byName map[string]uint32 // values of different bits, such as NaNs, may be spelled alike
	long   map[string]uint64 // stands in for values that do not fit a slot
	words  []uint64
}

// A slot holds a value of up to 15 bytes, with its length in the top byte of high.
type slot struct {
	low, high uint64
	parent    uint32
	number    uint32 // plus one; zero in a free slot
}

const (
	shortValue = 15
	longMark   = 0xfe << 56
	nullMark   = 0xff << 56
)

var shortMasks = func() (masks [shortValue + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func newLevel(key arrow.Field, limit int) *level {
	return &level{key: key, limit: limit, table: make([]slot, 256), byName: map[string]uint32{}, long: map[string]uint64{}}
}

// find returns the slot that holds a value, or else the free one where it belongs.
func (l *level) find(low, high uint64, parent uint32) *slot {
	hash := (low ^ high*0xc2b2ae3d27d4eb4f + uint64(parent)<<20) * 0x9e3779b97f4a7c15
	for i := (hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		s := &l.table[i&uint64(len(l.table)-1)]
		if (s.low^low)|(s.high^high)|uint64(s.parent^parent) == 0 || s.number == 0 {
			return s
		}
	}
}

// route replaces each row's number in the level above, whose directories are parents,
// with its number in this one.
func (l *level) route(numbers []uint32, parents []string, key arrow.Array) error {
	if coded, ok := key.(*array.Dictionary); ok && key.NullN() == 0 && coded.Dictionary().Len()*len(parents) <= len(numbers)/4 {
		return l.routeCodes(numbers, parents, coded)
	}
	return l.routeValues(numbers, parents, key)
}

func (l *level) routeValues(numbers []uint32, parents []string, key arrow.Array) error {
	arr, err := column.TryDecode(mem.Recycler, key)
	if err != nil {
		return err
	}
	defer arr.Release()
	data := arr.Data()
	valid, allNull := column.Validity(data), data.DataType().ID() == arrow.NULL
	var (
		words   []uint64
		offsets []int32
		content []byte
		text    func(int) []byte
	)
	switch id, width := cell.Plain(data.DataType()).ID(), column.Width(data.DataType()); {
	case allNull:
	case id == arrow.STRING || id == arrow.BINARY:
		offsets, content = column.Offsets[int32](data)
	case column.IsText(data.DataType()) || width > 8:
		text = column.Text(data)
	default:
		l.words = append(l.words[:0], make([]uint64, len(numbers))...)
		words = l.words
		if id != arrow.BOOL {
			column.Words(words, data)
			break
		}
		for i, bits := 0, column.Booleans(data); i < len(words); i++ {
			words[i] = bits.Bit(i)
		}
	}
	hasNulls := allNull || !valid.Full()
	for row, parent := range numbers {
		var low, high uint64
		switch {
		case hasNulls && (allNull || !valid.Has(row)):
			high = nullMark
		case words != nil:
			low = words[row]
		case text != nil:
			low, high = l.pack(text(row))
		default:
			start, size := int(offsets[row]), uint(offsets[row+1]-offsets[row])
			if size <= shortValue && start+16 <= len(content) {
				head, mask := (*[16]byte)(content[start:]), &shortMasks[size]
				low = binary.LittleEndian.Uint64(head[:]) & mask[0]
				high = binary.LittleEndian.Uint64(head[8:])&mask[1] | uint64(size)<<56
			} else {
				low, high = l.pack(content[start:][:size])
			}
		}
		s := l.find(low, high, parent)
		if s.number != 0 {
			numbers[row] = s.number - 1
			continue
		}
		if numbers[row], err = l.number(parents[parent], arr, row, high == nullMark); err != nil {
			return err
		}
		*s = slot{low, high, parent, numbers[row] + 1}
		l.grow()
	}
	return nil
}

func (l *level) pack(value []byte) (low, high uint64) {
	if len(value) <= shortValue {
		var head [16]byte
		copy(head[:], value)
		return binary.LittleEndian.Uint64(head[:]), binary.LittleEndian.Uint64(head[8:]) | uint64(len(value))<<56
	}
	id, ok := l.long[string(value)]
	if !ok {
		id = uint64(len(l.long))
		l.long[string(value)] = id
	}
	return id, longMark
}

func (l *level) grow() {
	l.filled++
	if l.filled*4 <= len(l.table) {
		return
	}
	old := l.table
	l.table = make([]slot, 2*len(old))
	for _, s := range old {
		if s.number != 0 {
			*l.find(s.low, s.high, s.parent) = s
		}
	}
}

// number finds or makes the directory of a value that is not in the table.
func (l *level) number(parent string, arr arrow.Array, row int, null bool) (uint32, error) {
	var text string
	if !null {
		text = segment.Text(l.key, arr, row)
		back, err := cell.Parse(text, l.key.Type)
		if value := column.Value(arr, row); err != nil || back != value && !isNaN(value) {
			return 0, fmt.Errorf("key %q: the value %s would not read back as it is: %w", l.key.Name, text, cmp.Or(err, column.ErrLossy))
		}
	}
	name := segment.Format(l.key.Name, text, null)
	if err := segment.CheckLength(name); err != nil {
		return 0, err
	}
	dir := filepath.Join(parent, name)
	number, ok := l.byName[dir]
	if ok {
		return number, nil
	}
	if len(l.dirs) == l.limit {
		return 0, errTooMany(l.key, l.limit)
	}
	number = uint32(len(l.dirs))
	l.dirs, l.byName[dir] = append(l.dirs, dir), number
	return number, nil
}

func isNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

package structs

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A builder gathers Go values into the buffers of one array. Its shape is never that of a pointer
// or an sql.Null: those are its wrappers.
type builder struct {
	*shape
	wrappers  []*shape
	children  []*builder
	layout    arrow.DataType // of the buffers
	width     int            // of a value in data, or 0
	isUTF8    bool
	canBeNull bool
	size      *int // about how many bytes the whole batch has

	rows, nulls int
	valid, data []byte
	offsets     []int32 // nil unless the layout has them
}

func newBuilder(s *shape, size *int) *builder {
	b := &builder{shape: s, size: size, canBeNull: s.nullable()}
	for b.kind == pointer || b.kind == sqlNull {
		b.wrappers, b.shape = append(b.wrappers, b.shape), b.shape.children[0]
	}
	for _, child := range b.shape.children {
		b.children = append(b.children, newBuilder(child, size))
	}
	b.layout = b.stored
	if b.kind == number {
		b.layout = b.held
	}
	b.width, b.isUTF8 = column.Width(b.layout), b.layout.ID() == arrow.STRING
	if column.IsText(b.layout) && b.width == 0 || b.kind == slice || b.kind == mapping {
		b.offsets = []int32{0}
	}
	return b
}

// unwrap returns the address of the value itself, or nil for a null.
func (b *builder) unwrap(at unsafe.Pointer) unsafe.Pointer {
	for _, w := range b.wrappers {
		switch {
		case at == nil:
		case w.kind == pointer:
			at = *(*unsafe.Pointer)(at)
		case !*(*bool)(unsafe.Add(at, w.validAt)):
			at = nil
		}
	}
	if at != nil && b.optional && b.isZero(at) {
		return nil
	}
	return at
}

func (b *builder) isZero(at unsafe.Pointer) bool {
	switch b.kind {
	case text:
		return *(*string)(at) == ""
	case bytes, slice:
		return (*sliceHeader)(at).items == nil
	case instant:
		return (*time.Time)(at).IsZero()
	case number, boolean, byteArray:
		return !slices.ContainsFunc(unsafe.Slice((*byte)(at), max(b.width, 1)), func(c byte) bool { return c != 0 })
	}
	return reflect.NewAt(b.goType, at).Elem().IsZero()
}

func appendBit(bits []byte, n int, set bool) []byte {
	if n%8 == 0 {
		bits = append(bits, 0)
	}
	if set {
		bits[n/8] |= 1 << (n % 8)
	}
	return bits
}

// add appends the value at an address. A nil address is a field of a null struct.
func (b *builder) add(at unsafe.Pointer) (err error) {
	if b.canBeNull {
		at = b.unwrap(at)
		b.valid = appendBit(b.valid, b.rows, at != nil)
		if at == nil {
			b.nulls++
		}
	}
	before := len(b.data)
	switch {
	case b.kind == record:
		err = b.addFields(at)
	case b.kind == boolean:
		b.data = appendBit(b.data, b.rows, at != nil && *(*bool)(at))
	case at == nil:
		b.data = append(b.data, make([]byte, b.width)...)
	default:
		err = b.addValue(at)
	}
	b.rows++
	*b.size += len(b.data) - before + 1
	if b.offsets != nil && err == nil {
		end := len(b.data)
		if b.children != nil {
			end = b.children[0].rows
		}
		if end > math.MaxInt32 {
			return b.misfit("it is too large")
		}
		b.offsets = append(b.offsets, int32(end))
	}
	return err
}

func (b *builder) misfit(why string, args ...any) error {
	return fmt.Errorf("%s %w the type %s: %w", b.shape, ErrType, cell.TypeName(b.stored), fmt.Errorf(why, args...))
}

func (b *builder) addFields(at unsafe.Pointer) error {
	for i, child := range b.children {
		field := at
		if at != nil {
			field = unsafe.Add(at, b.shape.children[i].offset)
		}
		if err := child.add(field); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addValue(at unsafe.Pointer) error {
	switch b.kind {
	case text:
		value := *(*string)(at)
		return b.addText(unsafe.Slice(unsafe.StringData(value), len(value)))
	case bytes:
		return b.addText(*(*[]byte)(at))
	case instant:
		return b.addTime(*(*time.Time)(at))
	case decimal:
		return b.addDecimal(b.loadDecimal(at))
	case spelled:
		return b.addSpelled(at)
	case mapping:
		return b.addMap(reflect.NewAt(b.goType, at).Elem())
	case slice:
		items, size := (*sliceHeader)(at), b.shape.children[0].goType.Size()
		for i := range items.len {
			if err := b.children[0].add(nth(items.items, i, size)); err != nil {
				return err
			}
		}
	default:
		if b.width == 8 && b.kind == number {
			b.data = binary.NativeEndian.AppendUint64(b.data, *(*uint64)(at))
		} else {
			b.data = append(b.data, unsafe.Slice((*byte)(at), b.width)...)
		}
	}
	return nil
}

func (b *builder) addText(value []byte) error {
	if b.isUTF8 && !utf8.Valid(value) {
		return b.misfit("%.60q is not UTF-8; tag it bytes", value)
	}
	b.data = append(b.data, value...)
	return nil
}

// addTime drops what is finer than the column's unit.
func (b *builder) addTime(t time.Time) error {
	moment := cell.Instant{Seconds: t.Unix(), Nanos: int64(t.Nanosecond())}
	if stamp, ok := b.stored.(*arrow.TimestampType); ok {
		ticks, _, fits := moment.Ticks(stamp.Unit)
		if !fits {
			return b.misfit("%v is out of range; tag it timestamp(microsecond), or optional if the zero time means null", t)
		}
		b.data = binary.NativeEndian.AppendUint64(b.data, uint64(ticks))
		return nil
	}
	year, month, day := t.Date()
	days := cell.Days(int64(year), int(month), day)
	if days != int64(int32(days)) {
		return b.misfit("%v is out of range", t)
	}
	b.data = binary.NativeEndian.AppendUint32(b.data, uint32(days))
	return nil
}

func (b *builder) addDecimal(n decimal128.Num, fits bool) error {
	t := b.stored.(*arrow.Decimal128Type)
	if !fits {
		return b.misfit("it has too many digits")
	}
	if limit := decimal128.GetScaleMultiplier(int(t.Precision)); !n.Less(limit) || !limit.Negate().Less(n) {
		return b.misfit("%s has too many digits", cell.AppendDecimal(nil, n, t.Scale))
	}
	b.data = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(b.data, n.LowBits()), uint64(n.HighBits()))
	return nil
}

func (b *builder) addSpelled(at unsafe.Pointer) error {
	value, err := b.spelling.spell(at)
	if err != nil {
		return b.misfit("%w", err)
	}
	switch t := b.stored.(type) {
	case *arrow.Decimal128Type:
		if n, ok := cell.ParseDecimal(string(value), t.Precision, t.Scale); ok {
			return b.addDecimal(cell.Narrow(n), true)
		}
		return b.misfit("%.60q is no such number", value)
	case *arrow.FixedSizeBinaryType:
		id, err := hex.DecodeString(strings.ReplaceAll(string(value), "-", ""))
		if err != nil || len(id) != uuidBytes {
			return b.misfit("%.60q is no UUID", value)
		}
		value = id
	}
	return b.addText(value)
}

// addMap sorts the keys where it can, so that the same rows give the same file.
func (b *builder) addMap(entries reflect.Value) error {
	type entry struct{ key, value reflect.Value }
	sorted := make([]entry, 0, entries.Len())
	for it := entries.MapRange(); it.Next(); {
		e := entry{reflect.New(b.goType.Key()).Elem(), reflect.New(b.goType.Elem()).Elem()}
		e.key.SetIterKey(it)
		e.value.SetIterValue(it)
		sorted = append(sorted, e)
	}
	slices.SortFunc(sorted, func(x, y entry) int { return compareKeys(x.key, y.key) })
	for _, e := range sorted {
		if err := cmp.Or(b.children[0].add(e.key.Addr().UnsafePointer()), b.children[1].add(e.value.Addr().UnsafePointer())); err != nil {
			return err
		}
	}
	return nil
}

func compareKeys(x, y reflect.Value) int {
	switch {
	case x.CanInt():
		return cmp.Compare(x.Int(), y.Int())
	case x.CanUint():
		return cmp.Compare(x.Uint(), y.Uint())
	case x.Kind() == reflect.String:
		return cmp.Compare(x.String(), y.String())
	}
	return 0
}

// finish returns the values so far, and starts again in new buffers.
func (b *builder) finish() (arrow.Array, error) {
	var children []arrow.ArrayData
	for _, child := range b.children {
		arr, err := child.finish()
		if err != nil {
			return nil, err
		}
		children = append(children, arr.Data()) // Go's memory, which needs no release
	}
	if t, ok := b.layout.(*arrow.MapType); ok {
		children = []arrow.ArrayData{array.NewData(t.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)}
	}
	buffers := []*memory.Buffer{nil}
	if b.nulls > 0 {
		buffers[0] = memory.NewBufferBytes(b.valid)
	}
	if b.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.offsets)))
		b.offsets = make([]int32, 1, len(b.offsets))
	}
	if b.children == nil {
		buffers = append(buffers, memory.NewBufferBytes(b.data))
	}
	arr := array.MakeFromData(array.NewData(b.layout, b.rows, buffers, children, b.nulls, 0))
	b.rows, b.nulls, b.valid, b.data = 0, 0, nil, make([]byte, 0, len(b.data))
	converted, err := column.Convert(memory.DefaultAllocator, arr, b.stored)
	if err != nil {
		return nil, b.misfit("%w", err)
	}
	return converted, nil
}

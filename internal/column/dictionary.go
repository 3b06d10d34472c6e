package column

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
)

// Decoded returns the type that [TryDecode] gives for t.
func Decoded(t arrow.DataType) arrow.DataType {
	if inner := encodedType(t); inner != nil {
		return Decoded(inner)
	}
	return t
}

// encodedType returns the type of the values of a dictionary or run-end encoded type, or else nil.
func encodedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return t.ValueType
	case *arrow.RunEndEncodedType:
		return t.Encoded()
	}
	return nil
}

// TryDecode returns the plain form of a dictionary or run-end encoded array, or [ErrTooLarge].
// It returns any other array as it is, retained.
func TryDecode(alloc memory.Allocator, arr arrow.Array) (arrow.Array, error) {
	if Decoded(arr.DataType()) == arr.DataType() {
		arr.Retain()
		return arr, nil
	}
	plain, err := toArray(decode(alloc, arr.Data()))
	if err != nil {
		return nil, err
	}
	defer plain.Release()
	return TryDecode(alloc, plain)
}

// decode undoes one level of encoding.
func decode(alloc memory.Allocator, data arrow.ArrayData) (arrow.ArrayData, error) {
	rows := mem.Get[uint32](data.Len())
	defer mem.Put(rows)
	t, ok := storage(data.DataType()).(*arrow.DictionaryType)
	if !ok {
		for i := range rows {
			rows[i] = uint32(runOf(data, i))
		}
		values := data.Children()[1]
		return take(alloc, values, rows, Validity(values), Bits{})
	}
	values, wanted := dictionaryOf(data), Validity(data)
	if values == nil || values.Len() == 0 {
		return nulls(alloc, t.ValueType, len(rows))
	}
	Codes(rows, data)
	for i := 0; !wanted.Full() && i < len(rows); i++ {
		rows[i] *= uint32(wanted.Bit(i))
	}
	return take(alloc, values, rows, Validity(values), wanted)
}

func nulls(alloc memory.Allocator, t arrow.DataType, n int) (arrow.ArrayData, error) {
	return copySpans(alloc, t, nil, appendSpan(nil, span{noSource, 0, n}))
}

// codeAt reads a dictionary code or a run's end, which are never negative.
func codeAt(data arrow.ArrayData, row int) int {
	switch Width(data.DataType()) {
	case 1:
		return int(valuesOf[uint8](data)[row])
	case 2:
		return int(valuesOf[uint16](data)[row])
	case 4:
		return int(valuesOf[uint32](data)[row])
	}
	return int(valuesOf[uint64](data)[row])
}

// shareDictionary takes the sources' dictionary, if they all have the same.
func (c *splice) shareDictionary(t *arrow.DictionaryType) bool {
	var shared arrow.ArrayData
	checked := make([]bool, len(c.sources))
	for _, s := range c.spans {
		if s.source == noSource || checked[s.source] {
			continue
		}
		checked[s.source] = true
		if next := c.sources[s.source].Dictionary(); shared == nil {
			shared = next
		} else if !sameValues(shared, next) {
			return false
		}
	}
	if shared == nil {
		c.dictionary = must(nulls(c.alloc, t.ValueType, 0))
	} else {
		shared.Retain()
		c.dictionary = shared
	}
	return true
}

func sameValues(a, b arrow.ArrayData) bool {
	if a == b || a.Len() != b.Len() {
		return a == b
	}
	first, second := array.MakeFromData(a), array.MakeFromData(b)
	defer first.Release()
	defer second.Release()
	x, y := identity(first), identity(second)
	for i := range a.Len() {
		if first.IsNull(i) != second.IsNull(i) || !first.IsNull(i) && string(x(i)) != string(y(i)) {
			return false
		}
	}
	return true
}

// identity gives bytes that are equal for identical rows. They last until the next call.
func identity(arr arrow.Array) func(row int) []byte {
	if t := storage(arr.DataType()); t.ID() != arrow.DICTIONARY && (IsText(t) || Width(t) > 0) {
		return Text(arr.Data())
	}
	var buf []byte
	spell := cell.StoredFormatter(arr)
	return func(row int) []byte {
		buf = spell(buf[:0], row)
		return buf
	}
}

// recode gives the spans' values a new dictionary.
func (c *splice) recode(t *arrow.DictionaryType) error {
	dictionaries := make([]arrow.ArrayData, len(c.sources))
	var spans []span
	c.each(func(_ int, source arrow.ArrayData, s span) {
		for row := s.start; row < s.start+s.rows; row++ {
			if source == nil || !Validity(source).Has(row) {
				spans = appendSpan(spans, span{noSource, 0, 1})
			} else {
				spans = appendSpan(spans, span{s.source, codeAt(source, row), 1})
			}
		}
	})
	for i, source := range c.sources {
		dictionaries[i] = dictionaryOf(source)
		if dictionaries[i] == nil {
			dictionaries[i] = must(nulls(c.alloc, t.ValueType, 0))
			defer dictionaries[i].Release()
		}
	}
	plain, err := copySpans(c.alloc, t.ValueType, dictionaries, spans)
	if err != nil {
		return err
	}
	defer plain.Release()
	return c.encode(c.alloc, plain)
}

// encode fills the data of a dictionary or run-end encoded array from its plain form.
func (d *dataBuilder) encode(alloc memory.Allocator, plain arrow.ArrayData) (err error) {
	codes := mem.Get[uint64](d.rows)
	defer mem.Put(codes)
	if t, ok := storage(d.t).(*arrow.RunEndEncodedType); ok {
		for row := range codes {
			codes[row] = uint64(row + 1)
		}
		if err := d.addRunEnds(alloc, t, codes); err != nil {
			return err
		}
		plain.Retain()
		return d.addChild(plain, nil)
	}
	arr := array.MakeFromData(plain)
	defer arr.Release()
	key, known := identity(arr), map[string]uint64{}
	var firsts []uint32
	d.setValidity(alloc, func(words []uint64) {
		for row := range codes {
			codes[row] = 0
			if arr.IsNull(row) || plain.DataType().ID() == arrow.NULL {
				continue
			}
			words[row/64] |= 1 << (row % 64)
			code, ok := known[string(key(row))]
			if !ok {
				code, firsts = uint64(len(firsts)), append(firsts, uint32(row))
				known[string(key(row))] = code
			}
			codes[row] = code
		}
	})
	if t := storage(d.t).(*arrow.DictionaryType); len(firsts) > 0 && uint64(len(firsts)-1) > largest(t.IndexType) {
		return fmt.Errorf("%w: %d different values of %s", ErrTooLarge, len(firsts), cell.TypeName(t))
	}
	d.addWords(alloc, codes)
	d.dictionary, err = take(alloc, plain, firsts, Bits{}, Bits{})
	return err
}

// keepsDictionary reports whether data becomes type t by a change of the width of its codes.
func keepsDictionary(data arrow.ArrayData, t arrow.DataType) bool {
	to, ok := t.(*arrow.DictionaryType)
	values := dictionaryOf(data)
	return ok && values != nil && SameType(values.DataType(), to.ValueType) && uint64(values.Len()-1) <= largest(to.IndexType)
}

// copyCodes shares data's dictionary, whose order may be that of its values.
func (d *dataBuilder) copyCodes(alloc memory.Allocator, data arrow.ArrayData) {
	codes := retype(data, storage(data.DataType()).(*arrow.DictionaryType).IndexType)
	defer codes.Release()
	words := mem.Get[uint64](d.rows)
	defer mem.Put(words)
	Words(words, codes)
	d.copyValidity(alloc, data)
	d.addWords(alloc, words)
	d.dictionary = data.Dictionary()
	d.dictionary.Retain()
}

// addWords adds a buffer of the low bytes of each word.
func (d *dataBuilder) addWords(alloc memory.Allocator, words []uint64) {
	PutWords(addBuffer[byte](d, alloc, len(words)*Width(d.t)), Width(d.t), words)
}

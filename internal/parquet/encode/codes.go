package encode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	arrays "github.com/dsscan/dsscan/internal/column"
)

// comesCoded reports whether a leaf is a column of text that most rows have as codes.
func comesCoded(leaf *Leaf, batches []arrow.RecordBatch) bool {
	lead := 0
	for _, batch := range batches {
		if data := batch.Column(leaf.Column).Data(); isTextCodes(data) {
			lead += data.Len()
		} else {
			lead -= data.Len()
		}
	}
	return lead > 0 && leaf.width == 0
}

func isTextCodes(data arrow.ArrayData) bool {
	t, ok := data.DataType().(*arrow.DictionaryType)
	return ok && (t.ValueType.ID() == arrow.STRING || t.ValueType.ID() == arrow.BINARY) &&
		data.NullN() < data.Len() && data.Dictionary().NullN() == 0
}

// takeCodes makes the levels and the dictionary without a look at the text of rows that have codes.
// For those, e.values gets only the entries that they use. It reports false if the rows must be shredded instead.
func (e *encoder) takeCodes(leaf *Leaf, batches []arrow.RecordBatch) (plainBytes int, ok bool) {
	e.taken = e.taken[:0]
	var entries arrow.ArrayData
	for _, batch := range batches {
		data, first := batch.Column(leaf.Column).Data(), e.values.n
		if !isTextCodes(data) {
			if e.shred(leaf, data) != nil {
				return 0, false
			}
			for place := first; place < e.values.n; place++ {
				e.taken = append(e.taken, uint32(place))
			}
			plainBytes += e.values.plainBytes(first, e.values.n)
			continue
		}
		if data.Dictionary() != entries {
			entries = data.Dictionary()
			e.places = resize(e.places, entries.Len())
			clear(e.places)
		}
		bytes, err := e.takeEntries(leaf, data)
		if err != nil {
			return 0, false
		}
		plainBytes += bytes
	}
	d, codes := &e.dictionary, e.taken
	d.limit = leaf.dictionaryLimit()
	if len(codes) == 0 || !d.number(&e.values) {
		return 0, false
	}
	for i, place := range codes {
		codes[i] = d.codes[place]
	}
	d.codes, e.taken = codes, d.codes
	return plainBytes, d.pays(leaf, plainBytes)
}

// takeEntries appends to e.taken each row's place in e.values. For each entry, e.places has that plus one, or zero.
func (e *encoder) takeEntries(leaf *Leaf, data arrow.ArrayData) (plainBytes int, err error) {
	all, own := extend(e.taken, data.Len())
	arrays.Codes(own, data)
	own = e.defineCodes(leaf, data, own)
	if leaf.maxDef == 0 && len(own) < data.Len() {
		return 0, errRequired
	}
	e.taken = all[:len(e.taken)+len(own)]
	var added []int
	places, offsets := e.places, buffer[int32](data.Dictionary(), 1)
	for i, code := range own {
		if places[code] == 0 {
			added = append(added, int(code))
			places[code] = uint32(e.values.n + len(added))
		}
		own[i] = places[code] - 1
		plainBytes += 4 + int(offsets[code+1]-offsets[code])
	}
	if added != nil {
		err = e.values.append(leaf, data.Dictionary(), added)
	}
	return plainBytes, err
}

// defineCodes appends an array's levels, and returns its codes without those of nulls.
func (e *encoder) defineCodes(leaf *Leaf, data arrow.ArrayData, codes []uint32) []uint32 {
	valid := arrays.Validity(data)
	if valid.Full() {
		e.def = appendRun(e.def, leaf.maxDef, len(codes))
		return codes
	}
	e.def = slices.Grow(e.def, len(codes))
	live := 0
	for i, code := range codes {
		e.def, codes[live] = append(e.def, uint8(valid.Bit(i))), code
		live += int(valid.Bit(i))
	}
	return codes[:live]
}

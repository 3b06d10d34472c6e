package vector

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// MaxText is the most bytes of text that one vector holds.
const MaxText = 1<<31 - 1

// Bytes returns the text of all the rows, valid or not.
func (v *Vector) Bytes() []byte { return v.Data[v.Offsets[0]:v.Offsets[len(v.Offsets)-1]] }

// FitsText is [Scratch.Fits] for the text of one vector.
func (s *Scratch) FitsText(bytes int) bool {
	if !s.Fits(bytes) {
		return false
	}
	if bytes > MaxText {
		s.Fail(ErrTooMuchText)
	}
	return bytes <= MaxText
}

// MostText returns the most bytes that [Scratch.FitsText] allows.
func (s *Scratch) MostText() int { return min(s.Room(), MaxText) }

// NewText gives v room for size bytes of text, whose offsets after the first the caller must set.
// If they do not fit, it makes all the rows null instead.
func (v *Vector) NewText(s *Scratch, size int) (fits bool) {
	v.Offsets = Alloc[int32](s, v.Len+1)
	if !s.FitsText(size) {
		v.dropText()
		return false
	}
	v.Offsets[0], v.Data = 0, Alloc[byte](s, size+kernel.Slack)[:size]
	return true
}

func (v *Vector) dropText() {
	clear(v.Offsets)
	clear(v.Valid)
	v.Data = nil
}

// FillText has each valid row append its text. size is a guess at the total.
func (v *Vector) FillText(s *Scratch, size int, row func(dst []byte, i int) []byte) {
	most := s.MostText()
	offsets, data := Alloc[int32](s, v.Len+1), Alloc[byte](s, min(size, most))[:0]
	offsets[0], v.Offsets = 0, offsets
	lent := cap(data)
	for i := range v.Len {
		if Has(v.Valid, i) {
			data = row(data, i)
			if len(data) > most {
				s.FitsText(len(data))
				v.dropText()
				return
			}
			if cap(data) != lent { // append has moved it, and would again and again
				likely := min(len(data)/(i+1)*v.Len, 8*len(data))
				data = append(Alloc[byte](s, min(max(likely+likely/8, 2*len(data)), most))[:0], data...)
				lent = cap(data)
			}
		}
		offsets[i+1] = int32(len(data))
	}
	v.Data = data
}

// CopySpans gives each row the text at its span of src, or at the span that it picks if picks is not nil.
func (v *Vector) CopySpans(s *Scratch, src []byte, spans []kernel.Span, picks []uint32) {
	size := 0
	if picks == nil {
		for _, span := range spans {
			size += int(span.Len)
		}
	}
	for _, pick := range picks {
		size += int(spans[pick].Len)
	}
	if v.NewText(s, size) {
		kernel.CopySpans(v.Data[:min(cap(v.Data), MaxText)], 0, v.Offsets[1:], src, spans, picks)
	}
}

// takeText fills v with the given rows of from.
func (v *Vector) takeText(s *Scratch, from *Vector, rows []int32) {
	span := func(row int32) kernel.Span {
		return kernel.Span{Start: uint32(from.Offsets[row]), Len: uint32(from.Offsets[row+1] - from.Offsets[row])}
	}
	switch {
	case from.Repeated:
		v.Offsets, v.Data, v.Repeated = from.Offsets, from.Data, true
	case from.Len < v.Len && kernel.Count(v.Valid) == v.Len:
		spans := Alloc[kernel.Span](s, from.Len)
		for i := range spans {
			spans[i] = span(int32(i))
		}
		v.CopySpans(s, from.Data, spans, column.Cast[uint32](rows))
	default:
		spans := Alloc[kernel.Span](s, v.Len)
		clear(spans)
		for i := range Rows(v.Valid) {
			spans[i] = span(rows[i])
		}
		v.CopySpans(s, from.Data, spans, nil)
	}
}

// Size returns about how many bytes the rows of a flat vector take as an array of type t.
func (v *Vector) Size(t arrow.DataType) int {
	switch {
	case v.Repeated:
		return v.Len * (4 + len(v.Data))
	case v.Offsets != nil:
		return 4*v.Len + len(v.Bytes())
	}
	return v.Len * column.Width(t)
}

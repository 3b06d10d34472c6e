package aggregate

import (
	"errors"
	"unsafe"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// Records is some parsed records, of one shape.
type Records struct {
	rowkey.Keys
	rows []uint64 // their states, in full

	packing
	layout       *layout
	only         int // see States
	stored       []uint64
	starts, ends []uint32 // of each record in stored
	shortKeys    []uint64
	buckets      []uint32

	// Each record's tail is that of the member with this rank, since members read theirs in turn.
	tails    []uint32
	tailRank int
}

func (r *Records) record(i int) []uint64 { return r.stored[r.starts[i]:r.ends[i]] }

// AppendRun appends a run of record i alone.
func (r *Records) AppendRun(dst []uint64, i int) []uint64 {
	if r.only != 0 {
		dst = append(dst, sourceWord(r.only))
	}
	return append(append(dst, uint64(r.shape+1)), r.record(i)...)
}

var errDamaged = errors.New("the stored states of a grouping are damaged")

// Parse shows the records in some runs, up to most at a time, by way of r.
func (s *States) Parse(r *Records, runs []uint64, most int, visit func() error) error {
	r.stored, r.starts, r.ends = runs, rowkey.Sized(r.starts, most)[:0], rowkey.Sized(r.ends, most)[:0]
	show := func() error {
		if len(r.starts) == 0 {
			return nil
		}
		r.unpack()
		err := visit()
		r.starts, r.ends = r.starts[:0], r.ends[:0]
		return err
	}
	r.layout = nil
	for at := 0; at < len(runs); {
		only, fields := 0, &s.layout
		if runs[at]&mostInRun == 0 {
			if runs[at] == 0 || runs[at]>>keyShift >= uint64(len(s.bySource)) || at+1 == len(runs) {
				return errDamaged
			}
			only = int(runs[at] >> keyShift)
			fields, at = &s.bySource[only], at+1
		}
		sh, left := shape(runs[at])&^mostInRun, int(runs[at]&mostInRun)
		if fields != r.layout || sh != r.shape {
			if err := show(); err != nil {
				return err
			}
			r.layout, r.only = fields, only
			r.set(sh, fields.stride)
		}
		for at++; left > 0; {
			n := min(left, most-len(r.starts))
			at, left = r.locate(at, n, len(fields.tailed)), left-n
			if at > len(runs) {
				return errDamaged
			}
			if len(r.starts) == most {
				if err := show(); err != nil {
					return err
				}
			}
		}
	}
	return show()
}

// locate adds the places of n records. It returns their end, which is past that of the stored words if they are damaged.
func (r *Records) locate(at, n, tails int) int {
	known := len(r.starts)
	r.starts, r.ends = r.starts[:known+n], r.ends[:known+n]
	words, starts, ends := r.stored, r.starts[known:][:n], r.ends[known:][:n]
	isRagged, size := r.shape.keyWords() == ragged, r.words
	if !isRagged {
		size += r.shape.keyWords() - r.keyFields
	}
	if !isRagged && tails == 0 {
		for i := range starts {
			starts[i], ends[i] = uint32(at), uint32(at+size)
			at += size
		}
		return at
	}
	for i := range starts {
		starts[i] = uint32(at)
		if isRagged && at < len(words) {
			at += int(uint32(words[at]))
		}
		at += size
		for range tails {
			if at >= len(words) || words[at] >= uint64(len(words)) {
				return len(words) + 1
			}
			at += 1 + int(words[at])
		}
		ends[i] = uint32(at)
	}
	return at
}

// unpack sets the keys and the rows of the records that have been located.
func (r *Records) unpack() {
	n, s := len(r.starts), r.layout
	r.rows, r.shortKeys = rowkey.Sized(r.rows, n*s.stride), rowkey.Sized(r.shortKeys, n*r.keyFields)
	for i, f := range r.fields {
		f.unpack(s.stripOf(i, r.shortKeys, r.keyFields, r.rows), r.stored, r.starts)
	}
	for i, others := 0, r.words-r.rest; others > 0 && i < n; i++ {
		copy(r.rows[(i+1)*s.stride-others:][:others], r.stored[int(r.starts[i])+r.rest:])
	}
	r.tailRank = len(s.tailed) // past all, so the first to read one starts over
	if r.keyFields > 0 {
		r.Unpack(r.shortKeys, r.keyFields)
		return
	}
	r.Words, r.Spans = r.stored, rowkey.Sized(r.Spans, n)
	for i, start := range r.starts {
		size := uint32(r.shape.keyWords())
		if size == ragged {
			size = uint32(r.stored[start])
		}
		r.Spans[i] = rowkey.Span{Start: start + uint32(r.words), Len: size}
	}
	r.Rehash()
}

// A source addresses one accumulator's words and tail in every record.
type source struct {
	*Records
	offset, stride int
	// For Combine, record i is the group picks[i] of other states.
	picks  []uint32
	tailOf func(group uint32) []uint64
}

// has reports whether the records hold a member's states.
func (r *Records) has(p *member) bool { return r.only == 0 || r.only == p.source }

// sourceOf returns a member's source, which is valid until the next.
func (r *Records) sourceOf(p *member) source {
	at := p.position
	if r.only != 0 {
		at = p.inSource
	}
	from := source{Records: r, offset: at.offset, stride: r.layout.stride}
	if _, ok := p.accumulator.(tailed); !ok {
		return from
	}
	if at.tailRank < r.tailRank {
		r.tails, r.tailRank = rowkey.Sized(r.tails, len(r.starts)), 0
		for i, start := range r.starts {
			r.tails[i] = start + uint32(r.words-r.keyFields) + r.Spans[i].Len
		}
	}
	for ; r.tailRank < at.tailRank; r.tailRank++ {
		for i, tail := range r.tails {
			r.tails[i] += 1 + uint32(r.stored[tail])
		}
	}
	return from
}

func stored[T any](from *source, i int) *T {
	if from.picks != nil {
		i = int(from.picks[i])
	}
	return (*T)(unsafe.Pointer(&from.rows[i*from.stride+from.offset]))
}

func (from *source) tail(i int) []uint64 {
	if from.picks != nil {
		return from.tailOf(from.picks[i])
	}
	words := from.stored[from.tails[i]:]
	return words[1 : 1+words[0]]
}

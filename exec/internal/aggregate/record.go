package aggregate

import (
	"errors"
	"math/bits"
	"unsafe"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// Records come in runs, each after one word that counts them and gives their shape:
//
//	| 28 bits: words in the key | 24 bits: codes | 12 bits: records |
//
// The two-bit codes stand for the first words of the row of states. A word that has a code other
// than 0 is that constant, and is left out, so that the states of one row take as little as the row.
const (
	// MostInRun is the greatest count that can be added to a shape.
	MostInRun  = 1<<codesShift - 1
	codesShift = 12
	codedWords = 12
	keyShift   = codesShift + 2*codedWords
)

var constants = [4]uint64{1: 0, 2: 1, 3: 0x3FF0_0000_0000_0000} // the last is 1.0

// A Store has room for records.
type Store interface {
	// Reserve returns room for a record of that shape and that many words, whose key has that hash.
	Reserve(hash, shape uint64, words int) ([]uint64, error)
}

// Seal must be called after the last Update and before Write.
func (s *States) Seal() {
	for _, p := range s.tailed {
		p.accumulator.(tailed).seal(s.slotsOf(p), s.groups)
	}
}

// Write stores the records of the groups from first on, whose keys are given.
func (s *States) Write(store Store, keys *rowkey.Keys, first int) error {
	rows := s.rows[first*s.stride:][:len(keys.Spans)*s.stride]
	s.setCodes(codesOf(rows, s.stride))
	for i, span := range keys.Spans {
		size := int(span.Len) + len(s.kept)
		s.tails = s.tails[:0]
		for _, p := range s.tailed {
			tail := p.accumulator.(tailed).tail(s.slotsOf(p), uint32(first+i))
			s.tails, size = append(s.tails, tail), size+1+len(tail)
		}
		dst, err := store.Reserve(keys.Hashes[i], uint64(span.Len)<<keyShift|s.codes<<codesShift, size)
		if err != nil {
			return err
		}
		dst = rowkey.Put(dst, keys.Words[span.Start:span.Start+span.Len])
		for to, from := range s.kept {
			dst[to] = rows[i*s.stride+from]
		}
		dst = dst[len(s.kept):]
		for _, tail := range s.tails {
			dst[0] = uint64(len(tail))
			dst = dst[1+copy(dst[1:], tail):]
		}
	}
	return nil
}

// codesOf finds the words that are one constant in all the rows.
func codesOf(rows []uint64, stride int) (codes uint64) {
	for w := range min(stride, codedWords, len(rows)) {
		at := w
		for at < len(rows) && rows[at] == rows[w] {
			at += stride
		}
		for code := 1; code < len(constants) && at >= len(rows); code++ {
			if rows[w] == constants[code] {
				codes |= uint64(code) << (2 * w)
			}
		}
	}
	return codes
}

// setCodes sets the row of constants that the codes stand for, and the words that they leave.
func (s *States) setCodes(codes uint64) {
	s.codes, s.kept, s.template = codes, s.kept[:0], s.template[:0]
	for w := range s.stride {
		code := codes >> (2 * w) & 3
		s.template = append(s.template, constants[code])
		if code == 0 {
			s.kept = append(s.kept, w)
		}
	}
}

// Records is some parsed records.
type Records struct {
	rowkey.Keys
	places []recordPlace
	rows   []uint64 // their states, in full
	// Each place's tail is that of the member with this rank, since members read theirs in turn.
	tailRank int
}

type recordPlace struct {
	shape     uint64
	tail, end uint32
}

// Record returns the shape and the words of record i.
func (r *Records) Record(i int) (shape uint64, words []uint64) {
	return r.places[i].shape, r.Words[r.Spans[i].Start:r.places[i].end]
}

var errDamaged = errors.New("the stored states of a grouping are damaged")

// Parse shows the records in words, up to most at a time, by way of r.
func (s *States) Parse(r *Records, words []uint64, most int, visit func() error) error {
	r.Words, r.rows = words, rowkey.Sized(r.rows, most*s.stride)
	spans, places := rowkey.Sized(r.Spans, most), rowkey.Sized(r.places, most)
	var shape uint64
	s.setCodes(0)
	for at, left := 0, 0; at < len(words) || left > 0; {
		n := 0
		for ; n < most && (at < len(words) || left > 0); n++ {
			if left == 0 {
				shape, left, at = words[at]&^MostInRun, int(words[at]&MostInRun), at+1
				if codes := shape >> codesShift & (1<<(2*codedWords) - 1); codes != s.codes {
					s.setCodes(codes)
				}
			}
			start, state := at, at+int(shape>>keyShift)
			tails := state + len(s.kept)
			at, left = tails, left-1
			for range s.tailed {
				if at >= len(words) || words[at] >= uint64(len(words)) {
					return errDamaged
				}
				at += 1 + int(words[at])
			}
			if at > len(words) || left < 0 {
				return errDamaged
			}
			spans[n], places[n] = rowkey.Span{Start: uint32(start), Len: uint32(state - start)}, recordPlace{shape, uint32(tails), uint32(at)}
			row := r.rows[n*s.stride:]
			rowkey.Put(row, s.template)
			for from, to := range s.kept {
				row[to] = words[state+from]
			}
		}
		r.Spans, r.places, r.tailRank = spans[:n], places[:n], 0
		r.Rehash()
		if err := visit(); err != nil {
			return err
		}
	}
	return nil
}

// A source addresses one accumulator's words and tail in every record.
type source struct {
	*Records
	offset, stride int
	// For Combine, record i is the group picks[i] of other states.
	picks  []uint32
	tailOf func(group uint32) []uint64
}

// sourceOf returns a member's source, which is valid until the next.
func (s *States) sourceOf(p *member, r *Records) source {
	if p.tailRank < r.tailRank {
		for i, span := range r.Spans {
			r.places[i].tail = span.Start + span.Len + uint32(s.stride-constantsIn(r.places[i].shape))
		}
		r.tailRank = 0
	}
	for ; r.tailRank < p.tailRank; r.tailRank++ {
		for i := range r.places {
			r.places[i].tail += 1 + uint32(r.Words[r.places[i].tail])
		}
	}
	return source{Records: r, offset: p.offset, stride: s.stride}
}

// constantsIn counts the words that a record of that shape leaves out.
func constantsIn(shape uint64) int {
	codes := shape >> codesShift & (1<<(2*codedWords) - 1)
	return bits.OnesCount64((codes | codes>>1) & 0x5555_5555)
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
	words := from.Words[from.places[i].tail:]
	return words[1 : 1+words[0]]
}

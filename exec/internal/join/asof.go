package join

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// matchNearest joins some left words of a range to their neighbours among all right words.
func (m *merger) matchNearest(out *result, r *keys.Range, left []uint64, starts []uint32) {
	n := len(left)
	buf := mem.Get[uint64](3 * n)
	defer mem.Put(buf)
	ours, earlier, later := m.sorted.Places(buf, left), buf[n:2*n], buf[2*n:]
	for i, w := range left {
		first := r.Start[Right] + int(starts[i])
		end := first + countEqual(r.Words[Right], int(starts[i]), w, m.mask)
		if m.AsOf.Strict {
			first, end = end, first
		}
		earlier[i], later[i] = column.Nowhere, column.Nowhere
		if m.unmatchable.Has(ours[i]) {
			continue
		}
		if m.AsOf.Backward {
			earlier[i] = m.rightAt(end - 1)
		}
		if m.AsOf.Forward {
			later[i] = m.rightAt(first)
		}
	}
	for _, theirs := range [][]uint64{earlier, later} {
		m.dropOtherKeys(ours, theirs)
		for i, place := range theirs {
			if place != column.Nowhere {
				theirs[i] = place - m.firstRight
			}
		}
	}
	if m.dropFar != nil {
		if out.err = m.measure(ours, earlier, later); out.err != nil {
			return
		}
	}
	for i, w := range left {
		match := min(earlier[i], later[i]) // at most one is anywhere
		if found := match != column.Nowhere; found && (m.Pairs || m.Matched) || !found && m.Unmatched[Left] {
			out.add(w, match)
		}
	}
}

// dropOtherKeys forgets the neighbours whose equality keys are not their left row's. Both lists are in
// key order, so where the ends of a stretch all have one key, the rows between need not be fetched.
func (m *merger) dropOtherKeys(ours, theirs []uint64) {
	const stretch = 256
	equalityKeys := len(m.sides[Left].Keys) - 1
	for start := 0; start < len(ours); start += stretch {
		end := min(start+stretch, len(ours))
		ends := []uint64{ours[end-1], theirs[start], theirs[end-1]}
		m.set.DropUnequal([]uint64{ours[start], ours[start], ours[start]}, m.set, ends, equalityKeys)
		if slices.Contains(ends, column.Nowhere) {
			m.set.DropUnequal(ours[start:end], m.set, theirs[start:end], equalityKeys)
		}
	}
}

// rightAt returns the place of the ith right row in order, if there is one and it can match.
func (m *merger) rightAt(i int) uint64 {
	if words := m.sorted.Words[Right]; i >= 0 && i < len(words) && !m.unmatchable.Has(words[i]&m.mask) {
		return words[i] & m.mask
	}
	return column.Nowhere
}

func (m *merger) measure(ours, earlier, later []uint64) error {
	var times [3]arrow.Array
	for i, places := range [][]uint64{ours, earlier, later} {
		arr, err := m.times[min(i, Right)](mem.Recycler, places)
		if err != nil {
			return err
		}
		defer arr.Release()
		times[i] = arr
	}
	m.dropFar(times, earlier, later)
	return nil
}

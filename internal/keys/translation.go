package keys

import (
	"math"

	"github.com/dsscan/dsscan/internal/mem"
)

// A Translation gives each key of a [Lookup] a number, in one step rather than by way of its row.
type Translation struct {
	numbers []uint32
	least   uint64
}

// NoNumber is the number of a key that has none.
const NoNumber = math.MaxUint32

// Translate returns nil unless the keys lie close together and none repeats.
// Numbers other than NoNumber must be below 1<<31.
func (l *Lookup) Translate(numberAt func(place uint64) uint32) *Translation {
	if len(l.digits) != 1 || l.heads == nil || l.present != nil || l.links != nil {
		return nil
	}
	t := &Translation{make([]uint32, len(l.heads)), l.digits[0].least}
	for slot, head := range l.heads {
		t.numbers[slot] = NoNumber
		if head != 0 {
			t.numbers[slot] = numberAt(uint64(head - 1))
		}
	}
	return t
}

// Find gives each row of probe, which has one chunk, its number. It gives up, and returns false,
// if a row has none.
func (t *Translation) Find(found []uint32, probe *Set) bool {
	c, codes := &probe.columns[0], mem.Get[uint64](blockRows)
	defer mem.Put(codes)
	all := !c.hasNulls
	for start := 0; all && start < len(found); start += blockRows {
		n := min(blockRows, len(found)-start)
		c.words[0](codes[:n], rows{start: start})
		all = translate(found[start:], codes[:n], t.numbers, t.least)
	}
	return all
}

func translate(dst []uint32, codes []uint64, numbers []uint32, least uint64) bool {
	var seen uint32
	dst = dst[:len(codes)]
	for i, code := range codes {
		slot := code - least
		if slot >= uint64(len(numbers)) {
			return false
		}
		dst[i], seen = numbers[slot], seen|numbers[slot]
	}
	return seen != NoNumber
}

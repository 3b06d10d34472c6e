package keys

import "math"

// Leads gives each row of the first chunk a number that sums up the start of its key. A row whose lead
// is less than another's comes before it, in any set of these types; equal leads say nothing.
func (s *Set) Leads(dst []uint64) {
	c := &s.columns[0]
	if !c.allNull {
		s.load(dst, rows{}, lane{0, 0})
	}
	if len(c.words) == 2 { // the first lane of a wide decimal is nearly always its sign
		low := make([]uint64, len(dst))
		s.load(low, rows{}, lane{0, 1})
		for i, high := range dst {
			switch {
			case high^signBit == uint64(int64(low[i])>>63):
				dst[i] = low[i] ^ signBit
			case high < signBit:
				dst[i] = 0
			default:
				dst[i] = math.MaxUint64
			}
		}
	}
	null := uint64(math.MaxUint64)
	if c.NullsFirst {
		null = 0
	}
	for i := 0; c.hasNulls && i < len(dst); i++ {
		if c.allNull || !c.valid[0].Has(i) {
			dst[i] = null
		}
	}
}

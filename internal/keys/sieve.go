package keys

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// CanSieve reports whether a type's values are stored as integers that an int64 holds.
func CanSieve(t arrow.DataType) bool {
	return t == cell.Plain(t) && vector.FamilyOf(t).Is(vector.Exact&^vector.Decimal) && t.ID() != arrow.UINT64
}

// Sieve returns a sieve of the values of a set of one column, of a type that it [CanSieve].
// It returns nil if they are all null.
func (s *Set) Sieve(w Workers) (*sieve.Sieve, error) {
	flip := uint64(signBit)
	if arrow.IsUnsignedInteger(s.columns[0].chunks[0].DataType().ID()) {
		flip = 0
	}
	unmatchable := s.Unmatchable()
	spans, n, err := s.measure(w, s.columns[0].words, unmatchable)
	if err != nil || n == 0 {
		return nil, err
	}
	made := sieve.New(n, int64(spans[0].least^flip), int64(spans[0].most^flip))
	return made, s.eachBlock(w, func(_ int, b block, values []uint64) {
		s.columns[0].words[0](values, b.rows)
		values = unmatchable.drop(values, b.rows)
		flipAll(values, flip)
		made.Add(column.Cast[int64](values))
	})
}

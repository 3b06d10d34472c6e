package vector

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// ErrOutgrown is the error for values that are far larger than the rows that they come from. Fewer rows will fit.
var ErrOutgrown = fmt.Errorf("%w: an expression's values are far larger than its input", column.ErrTooLarge)

// leastRoom is the bytes that may be made of any input.
const leastRoom = 4 << 20

// Confine has s refuse to hold far more than these columns do, unless they have at most one row.
// Without it, only [MaxText] and [MaxItems] apply.
func (s *Scratch) Confine(rows int, input ...arrow.Array) {
	s.rows, s.input, s.limit, s.spent = rows, input, 0, 0
}

// Held returns the bytes that s has lent, or that have been spent.
func (s *Scratch) Held() int { return s.held + s.spent }

// Spend counts bytes that are held elsewhere, until the next Confine.
func (s *Scratch) Spend(bytes int) { s.spent += bytes }

// FitsResult is Fits and then Spend for a copy of what s has lent, which is about to be released.
func (s *Scratch) FitsResult(bytes int) bool {
	fits := s.Fits(max(bytes-s.held, 0))
	s.Spend(bytes)
	return fits
}

// Room returns how many more bytes s may hold.
func (s *Scratch) Room() int {
	if s.rows <= 1 {
		return math.MaxInt
	}
	if s.limit == 0 {
		s.limit = leastRoom + 64*s.rows
		for _, arr := range s.input {
			s.limit += 3 * int(column.ArrayBytes(arr))
		}
	}
	return max(s.limit-s.Held(), 0)
}

// Fits reports whether there is room for so many more bytes, and fails if not.
func (s *Scratch) Fits(bytes int) bool {
	if s.Held()+bytes <= leastRoom || bytes <= s.Room() {
		return true
	}
	s.Fail(ErrOutgrown)
	return false
}

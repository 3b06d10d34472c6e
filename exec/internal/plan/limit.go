package plan

import (
	"fmt"
	"math"
)

// NoLimit is a number of rows that stands for all of them.
const NoLimit = math.MaxInt64

// AddRows adds two numbers of rows, either of which may be NoLimit, or -1 for unknown.
func AddRows(a, b int64) int64 {
	if a < 0 || b < 0 {
		return -1
	}
	return min(a, NoLimit-b) + b
}

// A Limit keeps Count rows after the first Offset. It is its own clause.
type Limit struct {
	SameColumns
	Offset, Count int64
}

// AllRows is the limit that changes nothing.
var AllRows = Limit{Count: NoLimit}

func (s Limit) Bind(inputs []*Relation) (*Relation, error) {
	if n := min(s.Offset, s.Count); n < 0 {
		return nil, fmt.Errorf("a number of rows cannot be %d", n)
	}
	return inputs[0].Then(s), nil
}

func (s Limit) Prune(Set) Step { return s }
func (Limit) Needs(int) Needs  { return Needs{Partitioning: OneTask, Order: PicksByOrder} }

func (s Limit) Gives() Gives {
	if s.Count == NoLimit {
		return Gives{Rows: DropsRows, Order: InputOrder}
	}
	return Gives{Rows: DropsRows, Most: &s.Count, Order: InputOrder}
}

// End returns how many rows of its input it needs.
func (s Limit) End() int64 { return AddRows(s.Offset, s.Count) }

// Then returns the one step that does s and then next.
func (s Limit) Then(next Limit) Limit {
	if s.Count != NoLimit {
		next.Count = min(next.Count, max(s.Count-next.Offset, 0))
	}
	return Limit{Offset: AddRows(s.Offset, next.Offset), Count: next.Count}
}

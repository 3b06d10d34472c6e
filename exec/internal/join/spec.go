// Package join joins two streams on equal keys, or on the nearest time.
//
// Sides that are partitioned by a key are joined partition by partition. Otherwise, and within a
// partition, the smaller side is read first, and its keys become a run-time filter on the other. Then:
//
//	probe    nobody sees the order: the larger side streams past a table, as in a [Hash] join
//	merge    both sides' keys are sorted and merged, range by range; rows are fetched last
//	spilled  both sides are sorted runs on disk, and each range of keys is a merge of its own
//
// A join on any other condition, as SQL has it, is a [Hash] join.
package join

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
)

// The two sides, as indices.
const (
	Left  = 0
	Right = 1
)

// A Kind says which rows a join gives.
type Kind struct {
	Pairs     bool    // a row for each pair that matches
	Matched   bool    // each left row that has a match, once
	Unmatched [2]bool // of each side, the rows that have none
}

// A Direction says where an as-of join looks. Nearest is both.
type Direction struct{ Backward, Forward bool }

// AsOf makes the last key of a join one that needs only to be near.
type AsOf struct {
	Direction
	Strict bool
	Within string // a number, or a length of time such as 1h30m; empty for no bound
}

// A Spec is a join whose columns have been checked.
type Spec struct {
	Kind
	Keys [][2]int // columns of the two sides
	AsOf *AsOf

	Schema *arrow.Schema
	// Sources has, for each column of the result, its column on each side, or None. With two, it is
	// the left one wherever there is a left row.
	Sources [][2]int

	// Rows is about how many rows each side has, or -1 if that is unknown.
	Rows [2]int64
	// PartitionedBy lists the Keys that both sides are partitioned by, each of one type on both.
	PartitionedBy []int
	// KeysOnly, which goes with PartitionedBy, is the same rows again with only their keys.
	KeysOnly struct {
		Inputs [2]flow.Stream
		Keys   [][2]int
	}
}

// None is no column.
const None = -1

// equalKeys returns the keys that must be equal.
func (s *Spec) equalKeys() [][2]int {
	if s.AsOf != nil {
		return s.Keys[:len(s.Keys)-1]
	}
	return s.Keys
}

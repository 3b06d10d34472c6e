package exec

import (
	"slices"

	"github.com/dsscan/dsscan/fragment"
)

// chooseGrouping finds the groupings that footers may answer, and those that need no exchange.
func (o *optimiser) chooseGrouping(n *node) {
	s, ok := n.step.(groupStep)
	if !ok {
		return
	}
	scan, ok := n.inputs[0].step.(scanStep)
	if !ok {
		return
	}
	s.Footers = s.suitsFooters(scan)
	if apart := partitionedBy(n.inputs[0], s.Keys); apart != nil && keepsBusy(scan, o.cores) {
		s.Apart = apart
	}
	n.step = s
}

// partitionedBy returns, for each partition key of the scan that n's rows come from, one of the
// columns that is a copy of it; or nil if some key has none, or the rows have left their partitions.
func partitionedBy(n *node, columns []string) []string {
	origins := slices.Clone(columns)
	rename := func(p projection) {
		defined := p.definitions()
		for i, name := range origins {
			if origin, ok := defined.origin(name); ok {
				origins[i] = origin
			} else {
				origins[i] = noColumn
			}
		}
	}
	for ; ; n = n.inputs[0] {
		switch s := n.step.(type) {
		case filterStep, unorderedStep:
		case selectStep:
			rename(s.Columns)
		case scanStep:
			rename(s.Columns)
			var by []string
			for _, key := range s.source.listing.Keys {
				i := slices.Index(origins, key)
				if i < 0 || s.limited() {
					return nil
				}
				by = append(by, columns[i])
			}
			return by
		default:
			return nil
		}
	}
}

const noColumn = "\x00"

// keepsBusy reports whether one task to a partition leaves no core idle for long.
func keepsBusy(scan scanStep, cores int) bool {
	listing := scan.source.listing
	loads := make([]int64, cores)
	var total int64
	for _, fragments := range byPartition(listing.Fragments, func(f *fragment.Fragment) string { return partitionName(f.Keys, listing.Keys) }) {
		idlest := slices.Index(loads, slices.Min(loads))
		for _, f := range fragments {
			loads[idlest] += max(f.Bytes, 1)
			total += max(f.Bytes, 1)
		}
	}
	return slices.Max(loads)*int64(cores) <= total+total/4
}

// largeSide is the size from which a join sorts its sides whether or not its order is seen.
const largeSide = 1 << 20

// useSortedInput lets a grouping rely on an order that costs nothing: that of a cached result, or
// of a join of large sides. The rows of those sides must have been estimated.
func useSortedInput(n *node) {
	s, ok := n.step.(groupStep)
	if !ok || len(s.Apart) > 0 || !s.spec(n).EndsEarly() {
		return
	}
	for _, key := range sortedBy(n.inputs[0]) {
		if !slices.Contains(s.Keys, key.Column) {
			break
		}
		s.Sorted = append(s.Sorted, key.Column)
	}
	source := n.inputs[0]
	for len(source.inputs) == 1 && !isWide(source) {
		source = source.inputs[0]
	}
	if len(s.Sorted) == 0 || slices.ContainsFunc(source.inputs, func(side *node) bool { return side.rows < largeSide }) {
		return
	}
	n.step, n.inputs[0] = s, new(optimiser).markOrder(n.inputs[0], orderSeen)
}

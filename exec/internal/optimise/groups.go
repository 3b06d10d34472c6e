package optimise

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// groupOfScan returns the steps of a grouping that is straight on a scan.
func groupOfScan(n *plan.Node) (s plan.Group, scan plan.Scan, ok bool) {
	if s, ok = n.Step.(plan.Group); ok {
		scan, ok = n.Inputs[0].Step.(plan.Scan)
	}
	return s, scan, ok
}

// answerFromFooters marks a grouping whose answer statistics could hold.
func answerFromFooters(_ *optimiser, n *plan.Node) *plan.Node {
	if s, scan, ok := groupOfScan(n); ok && len(s.Keys) == 0 {
		defined := scan.Outputs.Definitions()
		s.Footers = !slices.ContainsFunc(s.Calls, func(call plan.Call) bool {
			return len(call.Of) > 0 && (scan.Limit != plan.AllRows || plan.IDOf(defined[call.Of[0]]) == 0 ||
				call.Distinct || call.Filter != nil || !call.Is("count", "min", "max"))
		})
		n.Step = s
	}
	return n
}

// groupByPartition spares a grouping by all the partition keys its exchange, unless that leaves cores idle.
func groupByPartition(o *optimiser, n *plan.Node) *plan.Node {
	if s, scan, ok := groupOfScan(n); ok {
		s.PartitionedBy = partitionedBy(n.Inputs[0], s.Keys)
		if s.PartitionedBy != nil && keepsBusy(scan.Source.Listing, cmp.Or(o.Tasks, o.Threads)) {
			n.Step = s
		}
	}
	return n
}

// Baseline returns a copy of a bound plan with each grouping narrow that can be, to compare its stages with.
func Baseline(n *plan.Node) *plan.Node { return baseline(n, map[*plan.Node]*plan.Node{}) }

func baseline(n *plan.Node, copies map[*plan.Node]*plan.Node) *plan.Node {
	own := *n
	own.Inputs = nil
	for _, input := range n.Inputs {
		if copies[input] == nil {
			copies[input] = baseline(input, copies)
		}
		own.Inputs = append(own.Inputs, copies[input])
	}
	if s, ok := n.Step.(plan.Group); ok {
		s.PartitionedBy = partitionedBy(n.Inputs[0], s.Keys)
		own.Step = s
	}
	return &own
}

// partitionedBy returns, for each partition key of the scan that n's rows come from, one of the
// columns that is a copy of it; or nil if some key has none, or the rows have left their partitions.
func partitionedBy(n *plan.Node, columns []plan.ID) (by []plan.ID) {
	origins := slices.Clone(columns)
	trace := func(p plan.Projection) {
		defined := p.Definitions()
		for i, id := range origins {
			origins[i] = plan.IDOf(defined[id])
		}
	}
	for ; len(n.Inputs) == 1 && n.Step.Needs(0).Partitioning == plan.AnyTask; n = n.Inputs[0] {
		if s, ok := n.Step.(plan.Select); ok {
			trace(s.Outputs)
		}
	}
	scan, ok := n.Step.(plan.Scan)
	if !ok {
		return nil
	}
	trace(scan.Outputs)
	for _, key := range scan.PartitionKeys() {
		i := slices.Index(origins, key)
		if i < 0 {
			return nil
		}
		by = append(by, columns[i])
	}
	return by
}

// keepsBusy reports whether one task to a partition leaves no core idle for long.
func keepsBusy(listing *fragment.Listing, cores int) bool {
	loads := make([]int64, cores)
	var total int64
	for _, fragments := range plan.Partitions(listing.Fragments, listing.Keys, func(f *fragment.Fragment) map[string]any { return f.Keys }) {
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

// groupSortedRows lets a grouping rely on an order that costs nothing: that of a cached result, or
// of a join of large sides.
func groupSortedRows(o *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Group)
	if !ok || len(s.PartitionedBy) > 0 || slices.ContainsFunc(s.Calls, func(call plan.Call) bool {
		return !group.Spec{Calls: []aggregate.Call{call.Call}}.EndsEarly()
	}) {
		return n
	}
	for _, key := range n.Inputs[0].SortedBy(true) {
		if !slices.Contains(s.Keys, key.ID) {
			break
		}
		s.Sorted = append(s.Sorted, key.ID)
	}
	source := n.Inputs[0]
	for source.Step.Gives().Order == plan.InputOrder {
		source = source.Inputs[0]
	}
	if len(s.Sorted) > 0 && !slices.ContainsFunc(source.Inputs, func(side *plan.Node) bool { return side.Rows < largeSide }) {
		n.Step, n.Inputs[0] = s, o.markOrder(n.Inputs[0], seen)
	}
	return n
}

// deriveKeysAfter computes a key that is a constant, or a function of other keys, for each group and not for each row.
func deriveKeysAfter(o *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Group)
	if !ok || len(s.Keys) < 2 {
		return n
	}
	below, ok := n.Inputs[0].Step.(plan.Select)
	if !ok {
		return n
	}
	defined, copied := below.Outputs.Definitions(), map[plan.ID]plan.ID{}
	for i, key := range s.Keys {
		if id := plan.IDOf(defined[key]); id != 0 && o.survivesGrouping(key) {
			copied[id] = s.As[i]
		}
	}
	rest, outputs := plan.Group{Calls: s.Calls}, plan.Passing(n.Columns())
	for i, key := range s.Keys {
		e := defined[key]
		if len(copied) == 0 || plan.IDOf(e) != 0 || tree.IsVolatile(e) || !o.survivesGrouping(key) ||
			slices.ContainsFunc(plan.Reads(e), func(id plan.ID) bool { return copied[id] == 0 }) {
			rest.Keys, rest.As = append(rest.Keys, key), append(rest.As, s.As[i])
			continue
		}
		outputs[i].Expr = plan.Replace(e, func(id plan.ID) expr.Expr { return copied[id].Ref() })
	}
	if len(rest.Keys) == len(s.Keys) {
		return n
	}
	n.Step = rest
	return n.Then(plan.Select{Outputs: outputs})
}

// survivesGrouping reports whether a column comes out as a key just as it went in. A float does not: -0 becomes 0.
func (o *optimiser) survivesGrouping(id plan.ID) bool {
	t := o.catalog.Field(id).Type
	return t == cell.Plain(t) && !arrow.IsFloating(t.ID()) && !arrow.IsNested(t.ID())
}

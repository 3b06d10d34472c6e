// Package plan says what to compute: a tree of logical steps over column ids.
//
//	Query, of clauses ─ Bind ─▶ Node, of steps ─▶ package optimise ─▶ package physical
//
// A [Clause] is what the user wrote, with names. [Bind] settles each dataset's schema, checks the names
// and types, and gives each column an [ID]. A [Step] then declares what it [Needs] and [Gives], and the
// optimiser, the exchanges and the stages go by that.
package plan

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
)

// A Step is one logical operator. It is an immutable value. It may also be a [Sorter], a [FilterPasser] or [Fallible].
type Step interface {
	// Columns returns those of the result, in a slice that the caller may change.
	Columns(n *Node) []ID
	// Prune returns the step without the columns that are not in used, and adds to used the ones that it still reads.
	Prune(used Set) Step
	Needs(input int) Needs
	Gives() Gives
}

// Needs is what a step asks of one input. The zero value asks for all the rows in order in one task,
// which is right for any step, and slow.
type Needs struct {
	Partitioning Partitioning // of one kind for all the inputs
	Keys         []SortKey    // for ByHash and ByRange
	Parts        int          // the number of tasks, if the step fixes it
	Order        OrderNeed
	// Stores says that it holds rows until its input ends, and so gets a share of the memory limit.
	Stores bool
}

// A Partitioning says which rows one task must have.
type Partitioning int

// The partitionings. The first three take an exchange, which ends a stage.
const (
	OneTask     Partitioning = iota // all of them
	ByHash                          // those with equal keys; with no keys, an even share
	ByRange                         // those in a range of the keys, with the tasks in the order of their ranges
	ByPartition                     // those of whole partitions of the dataset that it reads
	AnyTask                         // whichever are at hand
)

// An OrderNeed says what a step makes of the order of an input.
type OrderNeed int

// The needs.
const (
	NeedsOrder     OrderNeed = iota // its values depend on the order, where one is promised
	NeedsPositions                  // they depend on each row's position, so binding puts rows with no promised order in one
	PicksByOrder                    // the order decides which rows it keeps, unless the user has freed it
	PassesOrder                     // the order only shows in that of the result
	BreaksTies                      // it only shows among rows that tie in the result's own order
	FreesOrder                      // the user has said that it does not matter
	IgnoresOrder
)

// Gives is what a step promises of its result. The zero value promises nothing.
type Gives struct {
	Rows  RowGrowth
	Most  *int64 // a bound on its rows, if there is one
	Order OrderGiven
}

// A RowGrowth compares the rows of a result with those of all the inputs together.
type RowGrowth int

// The growths.
const (
	AddsRows RowGrowth = iota // it may
	DropsRows
	SameRows
)

// An OrderGiven says where the order of a result comes from.
type OrderGiven int

// The orders.
const (
	NoOrder    OrderGiven = iota // it may differ from run to run
	OwnOrder                     // the inputs and their orders decide it
	InputOrder                   // it is that of the only input
)

// A SortKey is one column of an order.
type SortKey struct {
	ID
	Descending, NullsFirst bool
}

func ascending(ids []ID) []SortKey {
	return mapped(ids, func(id ID) SortKey { return SortKey{ID: id} })
}

// A Sorter knows the keys that its result is sorted by. It is given those of its input, if it gives InputOrder.
type Sorter interface {
	SortedBy(n *Node, input []SortKey) []SortKey
}

// A FilterPasser is a step that some conditions can move below.
type FilterPasser interface {
	// PassFilter takes a condition on the result. It returns what to apply to each input (the zero
	// Expr for nothing), and whether the condition must also stay above.
	PassFilter(n *Node, condition expr.Expr) (below []expr.Expr, stays bool)
}

// A Fallible step may raise an error for a row, as by an overflow.
type Fallible interface {
	CanFail(c *Catalog) bool
}

// SameColumns is embedded by a step whose columns are those of its input.
type SameColumns struct{}

// Columns implements [Step].
func (SameColumns) Columns(n *Node) []ID { return n.Inputs[0].Columns() }

// passesFilters is embedded by a step that only moves rows.
type passesFilters struct{}

func (passesFilters) PassFilter(_ *Node, condition expr.Expr) ([]expr.Expr, bool) {
	return []expr.Expr{condition}, false
}

// A Node is a step with its inputs. Each action binds its own, which the optimiser rewrites in place.
type Node struct {
	Step    Step
	Inputs  []*Node
	Catalog *Catalog

	Unordered bool  // nobody can see the order of its rows
	Rows      int64 // the most that it gives, by the footers or roughly; -1 if unknown
	// Expected is how many it is likely to give. Only a [Match] and the nodes below one have it; for others it is 0.
	Expected float64
}

// Then returns the node of a step on n.
func (n *Node) Then(s Step) *Node {
	return &Node{Step: s, Inputs: []*Node{n}, Catalog: n.Catalog, Unordered: n.Unordered, Rows: -1}
}

// Columns returns those of the result.
func (n *Node) Columns() []ID { return n.Step.Columns(n) }

// Walk visits the inputs of a node before the node, and what is below shared rows once.
func (n *Node) Walk(visit func(*Node)) { n.walk(visit, Visited{}) }

func (n *Node) walk(visit func(*Node), visited Visited) {
	for _, input := range visited.Inputs(n) {
		input.walk(visit, visited)
	}
	visit(n)
}

// CanFail reports whether n's own step may raise an error for a row.
func (n *Node) CanFail() bool {
	s, ok := n.Step.(Fallible)
	return ok && s.CanFail(n.Catalog)
}

// RowByRow reports whether n turns each row into one, by itself, so that a limit means the same on either side.
func (n *Node) RowByRow() bool {
	if len(n.Inputs) != 1 || n.Step.Gives().Rows != SameRows {
		return false
	}
	needs := n.Step.Needs(0)
	return needs.Partitioning == AnyTask && (needs.Order == PassesOrder || needs.Order == FreesOrder)
}

// SortedBy returns the keys that n's rows are sorted by. With ifAsked, it includes an order that is
// only left out because nobody sees it.
func (n *Node) SortedBy(ifAsked bool) (keys []SortKey) {
	if n.Unordered && !ifAsked {
		return nil
	}
	if n.Step.Gives().Order == InputOrder {
		keys = n.Inputs[0].SortedBy(ifAsked)
	}
	if s, ok := n.Step.(Sorter); ok {
		return s.SortedBy(n, keys)
	}
	return keys
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// without is slices.DeleteFunc on a copy.
func without[S ~[]T, T any](items S, drop func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

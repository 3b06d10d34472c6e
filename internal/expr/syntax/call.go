package syntax

import (
	"slices"
	"strings"
)

// What a call has beyond its arguments follows them in Args, as nodes of the kind Clause, so that any
// walk of the tree reaches the expressions in them. These are their Texts.
const (
	orderBy     = "ORDER BY"     // of keys, each a Clause whose Text is its direction
	filter      = "FILTER"       // of a condition
	over        = "OVER"         // of any of partitionBy, orderBy, a frame and an exclusion
	baseWindow  = "WINDOW"       // of a String
	partitionBy = "PARTITION BY" // of expressions

	// A frame, of its two edges.
	Rows   = "ROWS"
	Range  = "RANGE"
	Groups = "GROUPS"

	// An edge. Preceding and Following have an offset.
	UnboundedPreceding = "UNBOUNDED PRECEDING"
	Preceding          = "PRECEDING"
	CurrentRow         = "CURRENT ROW"
	Following          = "FOLLOWING"
	UnboundedFollowing = "UNBOUNDED FOLLOWING"

	ExcludeCurrentRow = "EXCLUDE CURRENT ROW"
	ExcludeGroup      = "EXCLUDE GROUP"
	ExcludeTies       = "EXCLUDE TIES"
)

// The functions that only stand before OVER: those of a row's place, and those that fetch another row's value.
var (
	RankingFunctions = []string{"cume_dist", "dense_rank", "ntile", "percent_rank", "rank", "row_number"}
	ValueFunctions   = []string{"first_value", "lag", "last_value", "lead", "nth_value"}
)

// IsWindowFunction reports whether the named function needs OVER.
func IsWindowFunction(name string) bool {
	return slices.Contains(RankingFunctions, name) || slices.Contains(ValueFunctions, name)
}

// Parts are what is in and after the parentheses of a call.
type Parts struct {
	Args    []*Node
	OrderBy []Key
	Filter  *Node
	Over    *Over
}

// A Key is one key of an ORDER BY.
type Key struct {
	By                     *Node
	Descending, NullsFirst bool
}

// Over is a window.
type Over struct {
	Base        *Node // in a statement, the name of a window that it adds to; a String
	PartitionBy []*Node
	OrderBy     []Key
	Frame       *Node  // from NewFrame, or nil for the default
	Exclude     string // or empty; it needs a Frame
}

// Parts takes apart a Call or a Window.
func (n *Node) Parts() (parts Parts) {
	for _, arg := range n.Args {
		switch {
		case arg.Kind != Clause:
			parts.Args = append(parts.Args, arg)
		case arg.Text == orderBy:
			parts.OrderBy = keysOf(arg)
		case arg.Text == filter:
			parts.Filter = arg.Args[0]
		default:
			parts.Over = overOf(arg)
		}
	}
	return parts
}

func overOf(n *Node) *Over {
	var window Over
	for _, clause := range n.Args {
		switch clause.Text {
		case baseWindow:
			window.Base = clause.Args[0]
		case partitionBy:
			window.PartitionBy = slices.Clone(clause.Args)
		case orderBy:
			window.OrderBy = keysOf(clause)
		case Rows, Range, Groups:
			window.Frame = clause
		default:
			window.Exclude = clause.Text
		}
	}
	return &window
}

func keysOf(n *Node) (keys []Key) {
	for _, key := range n.Args {
		keys = append(keys, Key{key.Args[0], strings.Contains(key.Text, "DESC"), strings.Contains(key.Text, "FIRST")})
	}
	return keys
}

// Direction returns what follows the key's expression, with its leading space.
func (k Key) Direction() (text string) {
	if k.Descending {
		text += " DESC"
	}
	if k.NullsFirst {
		text += " NULLS FIRST"
	}
	return text
}

func appendOrder(clauses []*Node, keys []Key) []*Node {
	if len(keys) == 0 {
		return clauses
	}
	nodes := make([]*Node, len(keys))
	for i, key := range keys {
		if key.By == nil {
			return append(clauses, Fail("a key of ORDER BY is the zero Expr"))
		}
		nodes[i] = New(Clause, key.Direction(), key.By)
	}
	return append(clauses, New(Clause, orderBy, nodes...))
}

func (w *Over) node() *Node {
	var clauses []*Node
	if w.Base != nil {
		clauses = append(clauses, New(Clause, baseWindow, w.Base))
	}
	if len(w.PartitionBy) > 0 {
		clauses = append(clauses, New(Clause, partitionBy, w.PartitionBy...))
	}
	clauses = appendOrder(clauses, w.OrderBy)
	if w.Frame != nil {
		clauses = append(clauses, w.Frame)
	}
	if w.Exclude != "" {
		if w.Frame == nil {
			return Fail("EXCLUDE needs a frame: ROWS, RANGE or GROUPS")
		}
		clauses = append(clauses, New(Clause, w.Exclude))
	}
	return New(Clause, over, clauses...)
}

// NewFrame returns a frame between two edges, each a Clause.
func NewFrame(unit string, start, end *Node) *Node {
	frame := New(Clause, unit, start, end)
	edges := []string{UnboundedPreceding, Preceding, CurrentRow, Following, UnboundedFollowing}
	switch {
	case frame.Kind == Invalid:
	case start.Text == UnboundedFollowing:
		return Fail("a frame cannot start at %s", start.Text)
	case end.Text == UnboundedPreceding:
		return Fail("a frame cannot end at %s", end.Text)
	case slices.Index(edges, start.Text) > slices.Index(edges, end.Text):
		return Fail("the frame starts at %s, which is after its end at %s", start, end)
	}
	return frame
}

// Amend returns the call n, which AS may name, with its parts changed.
func Amend(n *Node, change func(*Parts)) *Node {
	switch {
	case n.IsKind(Invalid):
		return n
	case n.IsKind(Alias):
		return New(Alias, n.Text, Amend(n.Args[0], change))
	case !n.IsKind(Call, Window):
		return Fail("ORDER BY, FILTER and OVER only apply to an aggregate or a window function")
	}
	parts := n.Parts()
	change(&parts)
	isAggregate, args := slices.Contains(Aggregates, n.Text), appendOrder(parts.Args, parts.OrderBy)
	if parts.Filter != nil {
		args = append(args, New(Clause, filter, parts.Filter))
	}
	if parts.Over != nil {
		args = append(args, parts.Over.node())
	}
	switch {
	case isAggregate:
	case parts.Filter != nil:
		return Fail("FILTER only applies to an aggregate, which %s is not", n.Text)
	case IsWindowFunction(n.Text):
	case parts.Over != nil:
		return Fail("OVER only applies to an aggregate or a window function, and %s is neither", n.Text)
	case parts.OrderBy != nil:
		return Fail("ORDER BY only applies to an aggregate, which %s is not", n.Text)
	}
	amended := n.WithArgs(args)
	if parts.Over != nil && amended.Kind == Call {
		amended.Kind = Window
	}
	return amended
}

// IgnoringNulls returns a call that picks one row, such as of first or lag, made to skip nulls.
func IgnoringNulls(n *Node) *Node {
	switch {
	case n.IsKind(Alias):
		return New(Alias, n.Text, IgnoringNulls(n.Args[0]))
	case n.IsKind(Invalid), n.IsKind(Call, Window) && n.Text == "any_value":
		return n
	case !n.IsKind(Call, Window) || !picksRow(n.Text):
		return Fail("IGNORE NULLS only applies to first and last, and to %s", strings.Join(ValueFunctions, ", "))
	}
	c := n.WithArgs(n.Args)
	c.IgnoreNulls = true
	return c
}

func picksRow(name string) bool {
	return name == "first" || name == "last" || slices.Contains(ValueFunctions, name)
}

// Package syntax is an expression as it was written: its tree, its parser and its printer.
// It knows nothing of schemas or values.
package syntax

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// No tree passes these limits, so every walk may recurse.
const (
	MaxDepth = 1000
	MaxSize  = 2_000_000
)

// Large is the size from which a walk remembers a node, in case it has several parents. A column that
// is written into the next, and that into a third, makes a tree far larger than its distinct nodes.
const Large = 32

// A Kind says what a Node is, and so what its Text means.
type Kind uint8

// The kinds of node.
const (
	Invalid Kind = iota // Text says why the node could not be built
	Column              // Text is its name
	Word                // "Text": a column if there is one, else text
	Null
	Bool    // Text is TRUE or FALSE
	Number  // Text is its spelling, sign included
	String  // Text is its content
	Typed   // Text, such as DATE, applied to the String in Args[0]
	Call    // Text is an operator or a function, in lower case
	Cast    // Text is cast or try_cast
	Field   // Text is a field of Args[0]
	Alias   // Text names Args[0]
	AllCols // *, but for the columns in Args
	Param   // Text names a parameter of a Lambda around it
	Window  // a Call with OVER
	Clause  // a part of a call other than an argument: see Parts

	// Only a statement has these, and binding it takes them out.
	Placeholder // Text is a parameter's name or number
	Subquery    // of its Query
)

// A Node is one step of an expression. It never changes once it is shared.
//
// AND and OR take any number of arguments. Those of CASE are pairs of condition and result, and
// then perhaps the ELSE; "case_of" has the operand before them.
type Node struct {
	Kind        Kind
	Distinct    bool // of an aggregate's arguments
	IgnoreNulls bool // of first, last and the ValueFunctions
	UUID        bool // a cast's target is uuid, and not just 16 bytes
	JSON        bool // a cast's target is json, and not just text
	Text        string
	Args        []*Node
	Type        arrow.DataType // a cast's target
	Query       *Query
	Func        *Func // what a call calls, if that is the caller's own

	Source string // the text that the node was parsed from, if any
	Pos    int    // its byte offset there

	quoted      bool  // a field's name was in double quotes
	grouped     bool  // it was written in parentheses
	depth, size int32 // below this node
	argsHash    uint64
	extended    atomic.Bool // another node uses the spare capacity of Args
}

// New returns a node, or an Invalid one if an argument is invalid or a limit is passed.
func New(kind Kind, text string, args ...*Node) *Node {
	return (&Node{Kind: kind, Text: text, Args: args}).measure(args)
}

// Op returns a call of an operator or function.
func Op(name string, args ...*Node) *Node { return New(Call, name, args...) }

// NewCast returns a cast of arg.
func NewCast(name string, arg *Node, to arrow.DataType) *Node {
	return NewCastAs(name, arg, arrow.Field{Type: to})
}

// NewCastAs returns a cast of arg to what a field holds.
func NewCastAs(name string, arg *Node, to arrow.Field) *Node {
	if to.Type == nil {
		return Fail("a cast needs a type")
	}
	n := New(Cast, name, arg)
	if n.Kind == Cast {
		n.Type, n.UUID, n.JSON = to.Type, cell.IsUUID(to), cell.IsJSON(to)
	}
	return n
}

// NewTyped returns a literal such as DATE '2031-03-01'.
func NewTyped(keyword, text string) *Node { return New(Typed, keyword, New(String, text)) }

// Fail returns an Invalid node.
func Fail(format string, args ...any) *Node {
	return &Node{Kind: Invalid, Text: fmt.Sprintf(format, args...)}
}

func tooDeep() *Node {
	return Fail("the expression is nested too deeply: the depth limit is %d", MaxDepth)
}

func (n *Node) measure(added []*Node) *Node {
	for _, arg := range added {
		switch {
		case arg == nil:
			return Fail("an operand of %s is the zero Expr", n.Text)
		case arg.Kind == Invalid:
			return arg
		case arg.Kind == Alias:
			return Fail("AS %s may only name a whole expression", arg.Text)
		}
		n.depth, n.size = max(n.depth, arg.depth+1), n.size+arg.size+1
		n.argsHash = bits.RotateLeft64(n.argsHash+arg.Hash(), 27) * 0x9E3779B97F4A7C15
		if n.depth > MaxDepth {
			return tooDeep()
		}
		if n.size > MaxSize {
			return Fail("the expression is too large: the size limit is %d terms", MaxSize)
		}
	}
	return n
}

// Chain joins one or more terms with "and" or "or", flattened. Adding to a chain one term at a
// time takes constant time for each.
func Chain(op string, terms ...*Node) *Node {
	if len(terms) == 1 {
		return terms[0]
	}
	n := &Node{Kind: Call, Text: op}
	if first := terms[0]; first.Is(op) && first.extended.CompareAndSwap(false, true) {
		n.Args, n.depth, n.size, n.argsHash, terms = first.Args, first.depth, first.size, first.argsHash, terms[1:]
	}
	measured := len(n.Args)
	for _, term := range terms {
		if term.Is(op) {
			n.Args = append(n.Args, term.Args...)
		} else {
			n.Args = append(n.Args, term)
		}
	}
	return n.measure(n.Args[measured:])
}

// Is reports whether n calls the named operator or function.
func (n *Node) Is(op string) bool { return n != nil && n.Kind == Call && n.Text == op }

// IsKind reports whether n is of one of the kinds.
func (n *Node) IsKind(kinds ...Kind) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// HasQuotedName reports whether n has a word or a field in double quotes, at any depth, for which
// isName holds.
func (n *Node) HasQuotedName(isName func(word string) bool) bool {
	return n.quoted || n.Kind == Word && isName(n.Text) ||
		slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.HasQuotedName(isName) })
}

// Unalias returns n without its AS name.
func (n *Node) Unalias() *Node {
	if n.IsKind(Alias) {
		return n.Args[0]
	}
	return n
}

// WithArgs returns n with other arguments.
func (n *Node) WithArgs(args []*Node) *Node {
	if n.Is("and") || n.Is("or") {
		return Chain(n.Text, args...)
	}
	c := &Node{Kind: n.Kind, Distinct: n.Distinct, IgnoreNulls: n.IgnoreNulls, Text: n.Text, Args: args,
		Type: n.Type, Query: n.Query, UUID: n.UUID, JSON: n.JSON, Func: n.Func, Source: n.Source, Pos: n.Pos, quoted: n.quoted}
	return c.measure(args)
}

// Size returns the number of nodes below n, counting one with several parents each time.
func (n *Node) Size() int { return int(n.size) }

var hashSeed = maphash.MakeSeed()

// Hash is the same for trees that are [Equal], within one process.
func (n *Node) Hash() uint64 {
	hash := maphash.String(hashSeed, n.Text) + uint64(n.Kind) + n.argsHash
	if n.Type != nil {
		hash += uint64(n.Type.ID()) << 8
	}
	return hash
}

// Equal reports whether two trees are the same, wherever they were written.
func Equal(a, b *Node) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && (a.Kind != Subquery || a.Query.sameAs(b.Query)) &&
		a.Text == b.Text && a.Func == b.Func && a.Distinct == b.Distinct && a.IgnoreNulls == b.IgnoreNulls &&
		(a.Kind != Cast || arrow.TypeEqual(a.Type, b.Type) && a.UUID == b.UUID && a.JSON == b.JSON) && slices.EqualFunc(a.Args, b.Args, Equal)
}

// Negate returns -n. The sign of a number is part of its literal.
func Negate(n *Node) *Node {
	if n != nil && n.Kind == Number && !strings.HasPrefix(n.Text, "-") {
		return New(Number, "-"+n.Text)
	}
	return Op("-", n)
}

// Aggregates are the functions of many rows.
var Aggregates = []string{
	"any_value", "approx_count_distinct", "approx_quantile", "arbitrary", "arg_max", "arg_max_null", "arg_min", "arg_min_null",
	"argmax", "argmin", "array_agg", "avg", "bool_and", "bool_or", "corr", "count", "count_if", "covar_pop", "covar_samp",
	"first", "group_concat", "last", "list", "listagg", "max", "max_by", "mean", "median", "min", "min_by", "mode",
	"quantile", "quantile_cont", "quantile_disc", "stddev", "stddev_pop", "stddev_samp", "string_agg", "sum",
	"var_pop", "var_samp", "variance",
}

// IsAggregate reports whether n calls a function of many rows.
func (n *Node) IsAggregate() bool {
	return n != nil && n.Kind == Call && slices.Contains(Aggregates, n.Text)
}

// An Error is a fault at one place of an expression. It converts to the public type of that name.
type Error struct {
	Text    string
	Pos     int
	Message string
	Unknown string
	Err     error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Err }

// Unknownf is Errorf, for the name of a column or field that does not exist.
func (n *Node) Unknownf(name, format string, args ...any) error {
	e := n.fault(fmt.Sprintf(format, args...))
	e.Unknown = name
	return e
}

// Errorf returns an error that points at n. It may wrap one other.
func (n *Node) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	e := n.fault(cause.Error())
	e.Err = errors.Unwrap(cause)
	return e
}

func (n *Node) fault(message string) *Error {
	e := &Error{Text: n.Source, Pos: n.Pos, Message: message}
	if e.Text == "" && n.Kind != Invalid {
		e.Text = n.String()
	}
	return e
}

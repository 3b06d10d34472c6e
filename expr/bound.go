package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/expr/typed"
)

// The errors that [Bound.Eval] and [Bound.Match] wrap when a row has no result.
var (
	ErrOverflow     = typed.ErrOverflow // the result does not fit its type
	ErrInvalidValue = typed.ErrInvalid  // a cast or a function cannot take the value
)

// Bound is an expression whose names and types have been checked against a schema.
// It is immutable and safe for concurrent use. As a filter, a nil *Bound keeps every row.
type Bound typed.Bound

func bound(n *typed.Node) *Bound { return (*Bound)(typed.BoundOf(n)) }

func (b *Bound) root() *typed.Node { return (*typed.Bound)(b).Root() }

// Type returns the type of the result.
func (b *Bound) Type() arrow.DataType {
	if b == nil {
		return arrow.FixedWidthTypes.Boolean
	}
	return (*typed.Bound)(b).Type()
}

// String returns the expression with its names resolved and its constants folded, and without an
// AS name. It parses and binds to the same again.
func (b *Bound) String() string {
	if b == nil {
		return ""
	}
	return b.root().Syntax().String()
}

// Columns returns the columns and struct fields that b reads, in order of first use.
func (b *Bound) Columns() (paths []Path) {
	if b == nil {
		return nil
	}
	b.root().Columns(func(path []string) {
		if !slices.ContainsFunc(paths, func(seen Path) bool { return slices.Equal(seen, path) }) {
			paths = append(paths, slices.Clone(path))
		}
	})
	return paths
}

// Eval returns b's value for each row, in an array that the caller must release. It finds its
// columns by name, and they may be dictionary-encoded though the schema did not say so.
// A nil alloc is Go's.
func (b *Bound) Eval(alloc memory.Allocator, batch arrow.RecordBatch) (arrow.Array, error) {
	if alloc == nil {
		alloc = memory.DefaultAllocator
	}
	if b == nil {
		b = bound(typed.And(nil))
	}
	return b.root().Eval(alloc, batch, b.Type())
}

// Match clears the bits of keep for the rows where b is not true; row i is bit i%64 of keep[i/64].
// A row raises an error only if its bit was set and no other condition of b rules it out.
func (b *Bound) Match(batch arrow.RecordBatch, keep []uint64) error {
	if b == nil {
		return nil
	}
	return b.root().Match(batch, keep)
}

// A Verdict says which rows a filter keeps.
type Verdict int

// The verdicts of [Bound.Simplify].
const (
	Maybe  Verdict = iota // the rows have to be looked at
	Never                 // none is kept, and none raises an error
	Always                // all are kept, and none raises an error
)

func (v Verdict) String() string {
	switch v {
	case Never:
		return "never"
	case Always:
		return "always"
	}
	return "maybe"
}

// Simplify decides the filter b for rows of which the given facts hold. With [Maybe] it returns a
// filter that keeps the same of those rows, without the conditions that the facts settle.
// facts may be asked about a column more than once, and must not change the path.
func (b *Bound) Simplify(facts func(Path) Facts) (Verdict, *Bound) {
	if b == nil {
		return Always, nil
	}
	verdict, rest := b.root().Simplify(func(path []string) typed.Facts { return typed.Facts(facts(path)) })
	if rest == b.root() {
		return Maybe, b
	}
	return Verdict(verdict), bound(rest)
}

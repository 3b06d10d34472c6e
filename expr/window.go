package expr

import (
	"slices"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A SortKey is a key with its direction, for [Expr.OrderBy] and [Window.OrderBy].
// Nulls come last in either direction.
type SortKey struct{ key syntax.Key }

// Asc orders from the least value up. The key is a column's name or an [Expr].
func Asc(key any) SortKey { return SortKey{syntax.Key{By: columnOrExpr(key)}} }

// Desc orders from the greatest value down. The key is a column's name or an [Expr].
func Desc(key any) SortKey { return SortKey{syntax.Key{By: columnOrExpr(key), Descending: true}} }

// NullsFirst returns the key with nulls before every value.
func (k SortKey) NullsFirst() SortKey {
	k.key.NullsFirst = true
	return k
}

func columnOrExpr(of any) *syntax.Node {
	if name, ok := of.(string); ok {
		return Col(name).root()
	}
	return Lit(of).root().Unalias()
}

func appendKeys(keys []syntax.Key, more []any) []syntax.Key {
	keys = slices.Clone(keys)
	for _, item := range spread(nil, more) {
		key, ok := item.(SortKey)
		if !ok {
			key = Asc(item)
		}
		keys = append(keys, key.key)
	}
	return keys
}

// OrderBy gives an aggregate its rows in an order, as in first(x ORDER BY t DESC).
// A key is a column's name, an [Expr] or a [SortKey].
func (e Expr) OrderBy(keys ...any) Expr {
	return wrap(syntax.Amend(e.root(), func(p *syntax.Parts) { p.OrderBy = appendKeys(p.OrderBy, keys) }))
}

// Filter gives an aggregate only the rows where a condition is true, as in sum(x) FILTER (WHERE x > 0).
func (e Expr) Filter(condition Expr) Expr {
	return wrap(syntax.Amend(e.root(), func(p *syntax.Parts) { p.Filter = And(wrap(p.Filter), condition).root() }))
}

// Over computes an aggregate or a window function for each row, from the rows of its window.
//
//	Avg("m3").Over(PartitionBy("meter").OrderBy("day").Rows(Preceding(6), CurrentRow()))
func (e Expr) Over(w Window) Expr {
	return wrap(syntax.Amend(e.root(), func(p *syntax.Parts) { p.Over = &w.over }))
}

// A Window says which rows a function sees from each row. It is an immutable value, and the zero Window is all the rows.
// With an order and no frame, an aggregate sees the rows from the partition's first to the last that ties with the row.
type Window struct{ over syntax.Over }

// PartitionBy returns the window of the rows with the same keys. A key is a column's name or an [Expr].
func PartitionBy(keys ...any) (w Window) {
	for _, key := range spread(nil, keys) {
		w.over.PartitionBy = append(w.over.PartitionBy, columnOrExpr(key))
	}
	return w
}

// OrderBy returns the window of all the rows, in an order.
func OrderBy(keys ...any) Window { return Window{}.OrderBy(keys...) }

// OrderBy orders each partition. A key is a column's name, an [Expr] or a [SortKey]. Rows that tie keep their input order.
func (w Window) OrderBy(keys ...any) Window {
	w.over.OrderBy = appendKeys(w.over.OrderBy, keys)
	return w
}

// Rows sets a frame whose offsets count rows.
func (w Window) Rows(start, end Edge) Window { return w.framed(syntax.Rows, start, end) }

// Range sets a frame whose offsets are distances in the one key of the order: numbers, or intervals such as a [time.Duration].
func (w Window) Range(start, end Edge) Window { return w.framed(syntax.Range, start, end) }

// Groups sets a frame whose offsets count groups of rows that tie.
func (w Window) Groups(start, end Edge) Window { return w.framed(syntax.Groups, start, end) }

func (w Window) framed(unit string, start, end Edge) Window {
	w.over.Frame = syntax.NewFrame(unit, start.node(), end.node())
	return w
}

// ExcludeCurrentRow leaves the row itself out of its frame.
func (w Window) ExcludeCurrentRow() Window { return w.excluding(syntax.ExcludeCurrentRow) }

// ExcludeGroup leaves the row, and those that tie with it, out of its frame.
func (w Window) ExcludeGroup() Window { return w.excluding(syntax.ExcludeGroup) }

// ExcludeTies leaves the other rows that tie with the row out of its frame.
func (w Window) ExcludeTies() Window { return w.excluding(syntax.ExcludeTies) }

func (w Window) excluding(rows string) Window {
	w.over.Exclude = rows
	return w
}

// An Edge is the start or the end of a frame. The zero Edge is [CurrentRow].
type Edge struct{ clause *syntax.Node }

func edge(kind string, offset ...any) Edge {
	return Edge{syntax.New(syntax.Clause, kind, operands(offset)...)}
}

func (e Edge) node() *syntax.Node {
	if e.clause == nil {
		return syntax.New(syntax.Clause, syntax.CurrentRow)
	}
	return e.clause
}

// UnboundedPreceding is the first row of the partition.
func UnboundedPreceding() Edge { return edge(syntax.UnboundedPreceding) }

// Preceding is an offset before the row. The offset is an [Expr], or a value for [Lit].
func Preceding(offset any) Edge { return edge(syntax.Preceding, offset) }

// CurrentRow is the row itself, and under [Window.Range] and [Window.Groups] also those that tie with it.
func CurrentRow() Edge { return Edge{} }

// Following is an offset after the row. The offset is an [Expr], or a value for [Lit].
func Following(offset any) Edge { return edge(syntax.Following, offset) }

// UnboundedFollowing is the last row of the partition.
func UnboundedFollowing() Edge { return edge(syntax.UnboundedFollowing) }

// RowNumber numbers the rows of each partition from 1. Like the functions below, it needs [Expr.Over].
func RowNumber() Expr { return Call("row_number") }

// Rank is the number of the first row that ties with the row.
func Rank() Expr { return Call("rank") }

// DenseRank numbers the groups of rows that tie, from 1.
func DenseRank() Expr { return Call("dense_rank") }

// PercentRank is (rank - 1) / (the partition's rows - 1).
func PercentRank() Expr { return Call("percent_rank") }

// CumeDist is the share of the partition's rows that come before the row or tie with it.
func CumeDist() Expr { return Call("cume_dist") }

// Ntile cuts each partition into buckets of nearly one size, and gives the row's, from 1.
func Ntile(buckets int) Expr { return Call("ntile", buckets) }

// Lag is the value in the row before; of is a column's name or an [Expr]. An offset other than 1 may follow, and
// then the result for where there is no such row, each an Expr or a value for [Lit].
func Lag(of any, offsetAndDefault ...any) Expr { return ofColumn("lag", of, offsetAndDefault...) }

// Lead is [Lag] for the rows after.
func Lead(of any, offsetAndDefault ...any) Expr { return ofColumn("lead", of, offsetAndDefault...) }

// FirstValue is the value in the frame's first row.
func FirstValue(of any) Expr { return ofColumn("first_value", of) }

// LastValue is the value in the frame's last row.
func LastValue(of any) Expr { return ofColumn("last_value", of) }

// NthValue is the value in the frame's nth row, from 1.
func NthValue(of any, n int) Expr { return ofColumn("nth_value", of, n) }

func ofColumn(name string, of any, rest ...any) Expr {
	return Call(name, append([]any{wrap(columnOrExpr(of))}, rest...)...)
}

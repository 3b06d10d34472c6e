package binding

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// Leaves returns the parts of its columns that b reads, as the paths that [column.Prune] takes.
func Leaves(b *expr.Bound) [][]string { return LeavesFor(b, typed.Whole) }

// LeavesFor is [Leaves] where only some parts of b's value are wanted.
func LeavesFor(b *expr.Bound, wanted typed.Parts) (paths [][]string) {
	if b != nil {
		root(b).Leaves(wanted, func(path []string) { paths = append(paths, path) })
	}
	return paths
}

// IsUnnest reports whether e itself calls unnest or generate_subscripts.
func IsUnnest(e expr.Expr) bool { return typed.IsUnnest(syntax.Tree(e).Root()) }

// HasUnnest reports whether it calls one anywhere.
func HasUnnest(e expr.Expr) bool { return IsUnnest(e) || slices.ContainsFunc(tree.Args(e), HasUnnest) }

// MaySpread reports whether e may stand for several columns, whose names only a schema can tell.
func MaySpread(e expr.Expr) bool {
	at := syntax.Tree(e).Root()
	return at.Is(syntax.Spread) || at.Is(syntax.Unnest)
}

// CheckUnnests reports any mistake in an expression that may unnest lists.
func CheckUnnests(e expr.Expr, schema *arrow.Schema) error {
	_, err := typed.Probe(syntax.Tree(e).Root(), schema)
	return tree.Public(err)
}

// UnnestLevels returns how many levels of lists a call that has been checked takes apart.
func UnnestLevels(call expr.Expr, schema *arrow.Schema) int {
	at := syntax.Tree(call).Root()
	list, err := typed.Probe(at.Args[0], schema)
	if err != nil {
		return 1
	}
	return min(typed.MaxDepth(at), typed.ListLevels(list.Type))
}

// Spread returns the columns that e stands for: those of *, the fields of s.* or of an unnest that
// reaches a struct, or else e itself.
func Spread(e expr.Expr, schema *arrow.Schema) (columns []expr.Expr, err error) {
	at := syntax.Tree(e).Root()
	if at.IsKind(syntax.AllCols) {
		_, all, err := List([]expr.Expr{e}, schema)
		for i := 0; err == nil && i < all.NumFields(); i++ {
			columns = append(columns, expr.Col(all.Field(i).Name))
		}
		return columns, err
	}
	fields, err := spread(at, schema)
	for _, field := range fields {
		columns = append(columns, expr.Expr(syntax.TreeOf(field)))
	}
	return columns, tree.Public(err)
}

func spread(at *syntax.Node, schema *arrow.Schema) ([]*syntax.Node, error) {
	if !at.Is(syntax.Spread) && !at.Is(syntax.Unnest) {
		return []*syntax.Node{at}, nil
	}
	of, depth := at.Args[0], 1
	n, err := typed.Probe(of, schema)
	if err == nil && at.Is(syntax.Unnest) {
		depth = typed.MaxDepth(at) - typed.ListLevels(n.Type)
		if typed.ListLevels(n.Type) > 0 {
			of = at
			n, err = typed.Probe(of, schema)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case at.Is(syntax.Unnest) && (depth < 1 || !isStruct(n.Type)):
		return []*syntax.Node{at}, nil
	case !isStruct(n.Type):
		return nil, at.Errorf("only a struct has fields to spread, but %s is %s", of, cell.TypeName(n.Type))
	case tree.IsVolatile(expr.Expr(syntax.TreeOf(of))):
		return nil, at.Errorf("each field would draw its own random values: derive a column from the struct first, and spread that")
	}
	fields := fieldsOf(at, of, n.Type, depth)
	for i := 1; at.Is(syntax.Spread) && i < len(at.Args); i++ {
		name := at.Args[i]
		if _, err := typed.Probe(fieldAt(name, of, name.Text), schema); err != nil {
			return nil, err
		}
		fields = slices.DeleteFunc(fields, func(field *syntax.Node) bool { return strings.EqualFold(field.Text, name.Text) })
	}
	return fields, nil
}

func isStruct(t arrow.DataType) bool { return t.ID() == arrow.STRUCT && !variant.Is(t) }

// fieldsOf spreads a struct, and so many levels of the structs within it.
func fieldsOf(place, of *syntax.Node, t arrow.DataType, depth int) (fields []*syntax.Node) {
	if depth == 0 || !isStruct(t) {
		return []*syntax.Node{of}
	}
	for _, field := range t.(*arrow.StructType).Fields() {
		fields = append(fields, fieldsOf(place, fieldAt(place, of, field.Name), cell.Plain(field.Type), depth-1)...)
	}
	return fields
}

// fieldAt returns a field whose errors point at the given place.
func fieldAt(place, of *syntax.Node, name string) *syntax.Node {
	field := syntax.New(syntax.Field, name, of)
	field.Source, field.Pos = place.Source, place.Pos
	return field
}

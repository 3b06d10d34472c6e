package expr

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Col returns the column of that name. For a struct's field, see [Expr.Field].
func Col(name string) Expr { return wrap(syntax.New(syntax.Column, name)) }

// Cols returns the columns of those names.
func Cols(names ...string) []Expr {
	columns := make([]Expr, len(names))
	for i, name := range names {
		columns[i] = Col(name)
	}
	return columns
}

// Star stands for all columns, but for the excluded ones, in a list of expressions.
func Star(excluded ...string) Expr {
	return wrap(syntax.New(syntax.AllCols, "*", operands(Cols(excluded...))...))
}

// Call calls a function. Each argument is an [Expr], or a value for [Lit].
func Call(name string, args ...any) Expr {
	return wrap(syntax.Function(strings.ToLower(name), operands(args)))
}

func operands[T any](args []T) []*syntax.Node {
	nodes := make([]*syntax.Node, len(args))
	for i, arg := range args {
		nodes[i] = Lit(arg).root().Unalias()
	}
	return nodes
}

func op(name string, args ...any) Expr { return wrap(syntax.Op(name, operands(args)...)) }

// And is true where all conditions are. It leaves out zero Exprs, and is zero if none is left.
func And(conditions ...Expr) Expr { return chain("and", conditions) }

// Or is true where any condition is, so Or() is false. Like [And], it leaves out zero Exprs,
// and is zero if it was given nothing else.
func Or(conditions ...Expr) Expr {
	if len(conditions) == 0 {
		return Lit(false)
	}
	return chain("or", conditions)
}

func chain(name string, conditions []Expr) Expr {
	var terms []*syntax.Node
	for _, c := range conditions {
		if !c.IsZero() {
			terms = append(terms, c.root().Unalias())
		}
	}
	if terms == nil {
		return Expr{}
	}
	return wrap(syntax.Chain(name, terms...))
}

// Not negates a condition.
func Not(condition Expr) Expr { return op("not", condition) }

// Case takes pairs of a condition and a result, and then perhaps the result for all other rows:
//
//	Case(m3.Lt(10), "low", m3.Lt(30), "middle", "high")
func Case(arms ...any) Expr {
	if len(arms) < 2 {
		return wrap(syntax.Fail("CASE needs a condition and a result"))
	}
	return op("case", arms...)
}

// As names e's output column.
func (e Expr) As(name string) Expr { return wrap(syntax.New(syntax.Alias, name, e.root().Unalias())) }

// Field returns a field of the struct e.
func (e Expr) Field(name string) Expr {
	return wrap(syntax.New(syntax.Field, name, e.root().Unalias()))
}

// Cast converts e to a type. A value that does not convert is an error.
func (e Expr) Cast(to arrow.DataType) Expr {
	return wrap(syntax.NewCast("cast", e.root().Unalias(), to))
}

// TryCast converts e to a type. A value that does not convert becomes null.
func (e Expr) TryCast(to arrow.DataType) Expr {
	return wrap(syntax.NewCast("try_cast", e.root().Unalias(), to))
}

// Eq is e = other. Here and in the other methods, an operand is an [Expr] or a value for [Lit].
func (e Expr) Eq(other any) Expr { return op("=", e, other) }

// Ne is e <> other.
func (e Expr) Ne(other any) Expr { return op("<>", e, other) }

// Lt is e < other.
func (e Expr) Lt(other any) Expr { return op("<", e, other) }

// Le is e <= other.
func (e Expr) Le(other any) Expr { return op("<=", e, other) }

// Gt is e > other.
func (e Expr) Gt(other any) Expr { return op(">", e, other) }

// Ge is e >= other.
func (e Expr) Ge(other any) Expr { return op(">=", e, other) }

// In is e IN (items). A slice among the items, other than []byte, stands for its elements.
// With no items it is false.
func (e Expr) In(items ...any) Expr { return op("in", spread([]any{e}, items)...) }

// NotIn is e NOT IN (items).
func (e Expr) NotIn(items ...any) Expr { return Not(e.In(items...)) }

// Between is e BETWEEN low AND high, which includes both.
func (e Expr) Between(low, high any) Expr { return op("between", e, low, high) }

// IsNull is e IS NULL.
func (e Expr) IsNull() Expr { return op("is null", e) }

// IsNotNull is e IS NOT NULL.
func (e Expr) IsNotNull() Expr { return Not(e.IsNull()) }

// Like is e LIKE pattern, where % stands for any text and _ for one character.
func (e Expr) Like(pattern any) Expr { return op("like", e, pattern) }

// ILike is [Expr.Like] in any case.
func (e Expr) ILike(pattern any) Expr { return op("ilike", e, pattern) }

// Add is e + other.
func (e Expr) Add(other any) Expr { return op("+", e, other) }

// Sub is e - other.
func (e Expr) Sub(other any) Expr { return op("-", e, other) }

// Mul is e * other.
func (e Expr) Mul(other any) Expr { return op("*", e, other) }

// Div is e / other, a float64.
func (e Expr) Div(other any) Expr { return op("/", e, other) }

// IntDiv is e // other, an integer.
func (e Expr) IntDiv(other any) Expr { return op("//", e, other) }

// Mod is e % other.
func (e Expr) Mod(other any) Expr { return op("%", e, other) }

// Neg is -e.
func (e Expr) Neg() Expr { return wrap(syntax.Negate(e.root().Unalias())) }

// Concat is e || other.
func (e Expr) Concat(other any) Expr { return op("||", e, other) }

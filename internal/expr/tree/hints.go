package tree

import (
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// AllOf returns the zero Expr for no conditions.
func AllOf(conditions []expr.Expr) expr.Expr {
	if len(conditions) == 0 {
		return expr.Expr{}
	}
	return expr.And(conditions...)
}

// Sifted returns a condition that is true where e, which is stored as an integer, is in a sieve, and may be true elsewhere.
// It cannot be parsed back or negated, so it is only for a hint.
func Sifted(e expr.Expr, s *sieve.Sieve) expr.Expr {
	call := syntax.Op("in_sieve", root(e))
	call.Func = syntax.Define(syntax.Definition{Name: call.Text, Sieve: s})
	return wrap(call)
}

// Strict returns a hint as a condition that goes by a row's values alone: its sieves try every row.
func Strict(hint expr.Expr) expr.Expr {
	return Rewrite(hint, func(part expr.Expr) (expr.Expr, bool) {
		if f := root(part).Func; f != nil && f.Definition().Sieve != nil {
			return Sifted(Args(part)[0], f.Definition().Sieve.Strict()), true
		}
		return part, false
	})
}

// Restate returns those of a condition's conjuncts whose every column has another name, in those names.
func Restate(condition expr.Expr, rename func(string) (string, bool)) expr.Expr {
	if condition.IsZero() {
		return condition
	}
	var restated []expr.Expr
	for _, conjunct := range Conjuncts(condition) {
		all := true
		conjunct = Rewrite(conjunct, func(part expr.Expr) (expr.Expr, bool) {
			name, isColumn := Column(part)
			if !isColumn {
				return part, false
			}
			name, ok := rename(name)
			all = all && ok
			return expr.Col(name), true
		})
		if all {
			restated = append(restated, conjunct)
		}
	}
	return AllOf(restated)
}

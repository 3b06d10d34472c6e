package plan

import (
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A demand is what the clauses above a query ask of its rows, in their own, unbound words. A scan
// needs it first, because it decides which files give the schema.
type demand struct {
	conditions []expr.Expr // no other row matters
	rows       int64       // of those that meet them, only so many of the first do; or NoLimit
}

var everything = demand{rows: NoLimit}

// below returns the demand on a clause's inputs. It goes by names alone, and leaves out whatever is
// in doubt, so a clause that it does not know asks for everything.
func (d demand) below(clause Clause) demand {
	switch c := clause.(type) {
	case Limit:
		if len(d.conditions) == 0 {
			c = c.Then(Limit{Count: d.rows})
		}
		if min(c.Offset, c.Count) >= 0 {
			return demand{rows: c.End()}
		}
	case Where:
		d.conditions = append(slices.DeleteFunc(tree.Conjuncts(c.Condition), tree.HasAggregate), d.conditions...)
		if tree.HasAggregate(c.Condition) {
			d.rows = NoLimit
		}
		return d
	case UnionAll:
		if len(d.conditions) > 0 { // a condition may mean something else in each input
			d.rows = NoLimit
		}
		return d
	case Unordered:
		return d
	case OrderBy, RepartitionBy:
		return demand{d.conditions, NoLimit}
	case GroupBy:
		if len(c.Keys) > 0 {
			d = d.belowWindows(c.Aggregates)
			return demand{d.passing(slices.Concat(c.Keys, c.Aggregates), slices.ContainsFunc(c.Keys, tree.IsStar)), NoLimit}
		}
	case SelectList:
		return d.belowColumns(c, false)
	case Derive:
		return d.belowColumns(c, true)
	}
	return everything
}

// belowWindows keeps the conditions on the partition keys of all the windows among some columns. Any other row may decide a result.
func (d demand) belowWindows(columns []expr.Expr) demand {
	windows, _ := tree.LiftWindows(columns, func(string) bool { return false })
	for _, w := range windows {
		keys := tree.CallOf(tree.Unalias(w)).Over.PartitionBy
		d.rows, d.conditions = NoLimit, without(d.conditions, func(condition expr.Expr) bool {
			return slices.ContainsFunc(tree.Columns(condition), func(name string) bool { return !slices.ContainsFunc(keys, expr.Col(name).Equal) })
		})
	}
	return d
}

// passing returns the conditions that mean the same below a list of columns.
func (d demand) passing(columns []expr.Expr, others bool) []expr.Expr {
	return without(d.conditions, func(condition expr.Expr) bool {
		return slices.ContainsFunc(tree.Columns(condition), func(name string) bool { return !passes(columns, name, others) })
	})
}

// belowColumns is below for a select or a derive. Under a limit, it puts computed columns in place
// of their names, if that leaves no condition in doubt.
func (d demand) belowColumns(columns []expr.Expr, derives bool) demand {
	d = d.belowWindows(columns)
	others := derives || slices.ContainsFunc(columns, tree.IsStar)
	passing := d.passing(columns, others && !slices.ContainsFunc(columns, binding.MaySpread))
	if slices.ContainsFunc(columns, binding.HasUnnest) || len(passing) < len(d.conditions) && slices.ContainsFunc(columns, binding.MaySpread) {
		return demand{passing, NoLimit}
	}
	if len(passing) == len(d.conditions) || d.rows == NoLimit {
		return demand{passing, d.rows}
	}
	ok := true
	inline := func(part expr.Expr) (expr.Expr, bool) {
		name, isName := tree.Column(part)
		if !isName || passes(columns, name, others) {
			return part, false
		}
		named := without(columns, func(e expr.Expr) bool { return !strings.EqualFold(e.Name(), name) })
		ok = ok && len(named) == 1 && named[0].Name() == name && part.Equal(expr.Col(name))
		if !ok {
			return part, true
		}
		// A constant would take another type from its new place, and a derive may use its own columns.
		uses, rest := tree.Columns(named[0]), without(columns, named[0].Equal)
		ok = len(uses) > 0 && !(derives && slices.ContainsFunc(uses, func(use string) bool { return !passes(rest, use, true) }))
		return tree.Unalias(named[0]), true
	}
	inlined := mapped(d.conditions, func(condition expr.Expr) expr.Expr { return tree.Rewrite(condition, inline) })
	if !ok {
		return demand{passing, NoLimit}
	}
	return demand{inlined, d.rows}
}

// conditionsOnLeft returns the conditions that hold for the left rows of a join that matter.
func (c JoinOn) conditionsOnLeft(conditions []expr.Expr, right []string) []expr.Expr {
	if kind, _ := JoinKind(c.How); kind.Unmatched[join.Right] {
		return nil
	}
	ofRight := func(name string) bool {
		return strings.Contains(strings.ToLower(name), "_right") ||
			slices.ContainsFunc(right, func(other string) bool { return strings.EqualFold(other, name) })
	}
	return without(conditions, func(condition expr.Expr) bool { return slices.ContainsFunc(tree.Columns(condition), ofRight) })
}

// passes reports whether a name means the same above a list of columns as below it.
// Others says whether the columns that are not listed pass.
func passes(columns []expr.Expr, name string, others bool) bool {
	for _, listed := range columns {
		if strings.EqualFold(listed.Name(), name) {
			if from, ok := tree.Column(tree.Unalias(listed)); !ok || from != name || listed.Name() != name {
				return false
			}
			others = true
		}
	}
	return others
}

// Package statement binds a query of SQL to the same clauses as the builder makes.
//
//	query ─▶ from ─▶ where ─▶ group ─▶ having ─▶ window ─▶ qualify ─▶ select ─▶ distinct ─▶ order ─▶ limit
//
// A clause finds columns by name, while SQL finds them by table, level and case. So each column gets a
// name that is unique in the statement, and a [scope] turns what the user wrote into those.
// Every subquery becomes a join: see [correlation].
package statement

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// MaxSteps bounds a plan, with each use of a view, and each attempt at a correlated subquery, counted anew.
const MaxSteps = 50_000

// An Env is what a statement refers to.
type Env struct {
	// Table finds a name, a path or a table function, whose arguments hold no parameters.
	Table func(context.Context, *syntax.Table) (Table, error)
	// Params has the literal of each parameter.
	Params map[string]expr.Expr
}

// A Table is a plan or a view.
type Table struct {
	Plan *plan.Query
	View *syntax.CommonTable
}

// Plan returns a query of SQL as one clause. Each action finds its tables anew.
// Columns of one name are told apart in the result as id, id_1 and so on.
func Plan(q *syntax.Query, env Env) *plan.Query {
	return &plan.Query{Clause: plan.Composite(func(ctx context.Context, now time.Time, input plan.BindInput) (_ *plan.Relation, err error) {
		defer func() {
			switch r := recover().(type) {
			case nil:
			case refusal:
				err = r.error
			default:
				panic(r)
			}
		}()
		b := &binder{Env: env, ctx: ctx, now: now, input: input, taken: map[string]int{}, references: map[any][]*node{},
			origins: map[string]string{}, tables: map[*syntax.Table]Table{}, staysDown: map[*syntax.Query]bool{}}
		r := b.query(q, &correlation{}, nil)
		r = b.keep(r, r.columns)
		named := r.Renamed(distinctNames(r.columns))
		return named.Over(plan.DropLoneShares(named.Node)), nil
	})}
}

type node = syntax.Node

type binder struct {
	Env
	ctx   context.Context
	now   time.Time
	input plan.BindInput

	taken      map[string]int  // the unique names, and the latest number after each
	references map[any][]*node // of each subquery, to the queries around it
	origins    map[string]string
	tables     map[*syntax.Table]Table
	staysDown  map[*syntax.Query]bool // the subqueries that were tried, and cannot be pulled up
	views      []*syntax.CommonTable  // that are being bound
	steps      int
}

// A refusal unwinds the binder from any depth, so that its rules need no error plumbing.
type refusal struct{ error }

func refuse(at *node, format string, args ...any) {
	panic(refusal{tree.Public(at.Errorf(format, args...))})
}

// check refuses an error, at a node if it has no place in the statement of its own.
func check(at *node, err error) {
	if err == nil {
		return
	}
	fault, ok := errors.AsType[*expr.Error](err)
	switch {
	case !ok:
		refuse(at, "%w", err)
	case fault.Text != at.Source:
		fault.Text, fault.Pos = at.Source, at.Pos
	}
	panic(refusal{fault})
}

// apply binds a clause.
func (b *binder) apply(at *node, c plan.Clause, inputs ...*plan.Relation) *plan.Relation {
	b.count(at, 1)
	out, err := c.Bind(inputs)
	check(at, err)
	return out
}

func (b *binder) count(at *node, steps int) {
	if err := b.ctx.Err(); err != nil {
		panic(refusal{err})
	}
	b.steps += steps
	if b.steps > MaxSteps {
		refuse(at, "the statement is too large: the limit is %d steps", MaxSteps)
	}
}

// unique returns a name that no other column of the statement has.
func (b *binder) unique(base string) string {
	name := base
	for b.taken[name] > 0 {
		b.taken[base]++
		name = fmt.Sprintf("%s#%d", base, b.taken[base])
	}
	b.taken[name] = 1
	return name
}

func distinctNames(columns []column) []string {
	names, taken := make([]string, len(columns)), map[string]int{}
	for i, c := range columns {
		for names[i] = c.name; taken[names[i]] > 0; taken[c.name]++ {
			names[i] = fmt.Sprintf("%s_%d", c.name, taken[c.name])
		}
		taken[names[i]] = 1
	}
	return names
}

func wrap(n *node) expr.Expr { return expr.Expr(syntax.TreeOf(n)) }

func unwrap(e expr.Expr) *node { return syntax.Tree(e).Root() }

func ref(name string) *node { return syntax.New(syntax.Column, name) }

func literal(value any) *node { return unwrap(expr.Lit(value)) }

func isNull(e *node) *node { return syntax.Op("is null", e) }

func allOf(conditions ...*node) *node {
	var terms []*node
	for _, condition := range conditions {
		if condition != nil {
			terms = append(terms, condition)
		}
	}
	if terms == nil {
		return nil
	}
	return syntax.Chain("and", terms...)
}

func conjuncts(condition *node) []*node {
	switch {
	case condition == nil:
		return nil
	case condition.Is("and"):
		return condition.Args
	}
	return []*node{condition}
}

func sameName(a, b string) bool { return strings.EqualFold(a, b) }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

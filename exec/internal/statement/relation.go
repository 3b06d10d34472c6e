package statement

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A column is one that SQL can name.
type column struct {
	table, name string
	as          string // its unique name
	merged      bool   // into another by USING, so that only its table's name finds it
}

// A relation is rows, with the names that SQL has for their columns. It may have other columns too.
type relation struct {
	*plan.Relation
	columns []column
	domain  []string // within a correlated subquery, the columns that hold the outer values
	single  bool     // it has at most one row for each of those
}

func (r relation) with(rows *plan.Relation) relation {
	r.Relation = rows
	return r
}

func (r relation) names() []string {
	return mapped(r.Schema.Fields(), func(field arrow.Field) string { return field.Name })
}

func uniqueNames(columns []column) []string {
	return mapped(columns, func(c column) string { return c.as })
}

// keep drops all but the columns, in their order, and the domain after them.
func (b *binder) keep(r relation, columns []column) relation {
	r.columns = columns
	names := append(uniqueNames(columns), r.domain...)
	if slices.Equal(names, r.names()) {
		return r
	}
	return r.with(b.apply(ref(""), plan.SelectList(expr.Cols(names...)), r.Relation))
}

// derive adds a column for each expression, named after it, and returns their unique names.
func (b *binder) derive(at *node, r relation, exprs ...*node) (relation, []string) {
	if len(exprs) == 0 {
		return r, nil
	}
	list, names := expr.Cols(r.names()...), make([]string, len(exprs))
	for i, e := range exprs {
		names[i] = b.unique(labelOf(e))
		list = append(list, wrap(e.Unalias()).As(names[i]))
	}
	return r.with(b.apply(at, plan.SelectList(list), r.Relation)), names
}

// labelOf returns a short name for a column that only EXPLAIN shows.
func labelOf(e *node) string {
	if e.IsKind(syntax.Alias, syntax.Column, syntax.Field, syntax.Window) || e.IsAggregate() {
		return e.Text
	}
	return "value"
}

func (b *binder) filter(r relation, conditions ...*node) relation {
	for _, condition := range conditions { // so that a fault points at its own
		_, err := expr.BindFilter(wrap(condition), r.Schema)
		check(condition, err)
	}
	if len(conditions) == 0 {
		return r
	}
	return r.with(b.apply(conditions[0], plan.Where{Condition: wrap(allOf(conditions...))}, r.Relation))
}

// match joins two relations. The result has the columns of both, and the left one's domain.
func (b *binder) match(at *node, left, right relation, how string, condition *node) relation {
	out := relation{columns: left.columns, domain: left.domain}
	if how != "semi" && how != "anti" {
		out.columns = slices.Concat(left.columns, right.columns)
	}
	return out.with(b.apply(at, plan.MatchOn{How: how, Condition: wrap(condition)}, left.Relation, right.Relation))
}

// sameValues returns the condition that two lists of columns are alike, nulls included.
func sameValues(a, b []string) *node {
	terms := make([]*node, len(a))
	for i := range a {
		terms[i] = syntax.Op(plan.Identical, ref(a[i]), ref(b[i]))
	}
	return allOf(terms...)
}

// shared marks rows that [binder.reuse] may use again.
func (r relation) shared() relation { return r.with(r.Share()) }

// reuse returns shared rows under new names, and the new name of each old one.
func (b *binder) reuse(at *node, shared relation) (relation, map[string]string) {
	b.count(at, 1)
	renamed := map[string]string{}
	rename := func(name string) string { return renamed[name] }
	for _, name := range shared.names() {
		renamed[name] = b.unique(name)
	}
	out := shared.with(shared.Again().Renamed(mapped(shared.names(), rename)))
	out.domain = mapped(shared.domain, rename)
	out.columns = mapped(shared.columns, func(c column) column {
		c.as = renamed[c.as]
		return c
	})
	return out, renamed
}

// read binds a plan as a table.
func (b *binder) read(at *node, q *plan.Query, conditions []expr.Expr, rows int64) (r relation) {
	var err error
	if r.Relation, err = b.input(q, conditions, rows); err != nil {
		panic(refusal{err}) // it names a file, or a step of that plan
	}
	b.count(at, 1)
	r.columns = mapped(r.names(), func(name string) column { return column{name: name, as: b.unique(name)} })
	if names := uniqueNames(r.columns); !slices.Equal(names, r.names()) {
		r.Relation = r.Renamed(names)
	}
	return r
}

// oneRow returns what a SELECT without FROM reads.
func (b *binder) oneRow(at *node) relation {
	schema := arrow.NewSchema([]arrow.Field{{Name: "row", Type: arrow.Null, Nullable: true}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{array.NewNull(1)}, 1)
	r := b.read(at, &plan.Query{Clause: &plan.From{Dataset: fragment.FromBatches(schema, batch)}}, nil, plan.NoLimit)
	r.columns, r.single = nil, true
	return r
}

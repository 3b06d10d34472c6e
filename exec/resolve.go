package exec

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// resolved returns the node of a step on resolved inputs.
func resolved(s step, inputs ...*node) (*node, error) {
	n := &node{step: s, inputs: inputs, rows: -1}
	return n, n.refresh()
}

// refresh resolves n's step again.
func (n *node) refresh() error {
	schemas := make([]*arrow.Schema, len(n.inputs))
	for i, input := range n.inputs {
		schemas[i] = input.schema
	}
	s, schema, err := n.step.resolve(schemas)
	if err == nil {
		n.step, n.schema = s, schema
	}
	return err
}

// walk visits the inputs of a node before the node.
func (n *node) walk(visit func(*node)) {
	for _, input := range n.inputs {
		input.walk(visit)
	}
	visit(n)
}

// resolveWritten copies a plan as written into resolved steps. The conditions, still unresolved, are
// those that the steps above will apply to n's rows. A scan needs them first, because they decide
// which file gives its schema.
func resolveWritten(ctx context.Context, n *node, conditions []expr.Expr) (*node, error) {
	if n == nil {
		return nil, errNoPlan
	}
	if scan, ok := n.step.(scanStep); ok {
		settled, err := scan.settle(ctx, allOf(conditions))
		if err != nil {
			return nil, err
		}
		return resolved(settled)
	}
	inputs := make([]*node, len(n.inputs))
	for i, input := range slices.Backward(n.inputs) {
		below := conditionsBelow(n, conditions)
		if s, ok := n.step.(joinStep); ok && i == join.Left {
			below = s.conditionsOnLeft(conditions, inputs[join.Right].schema)
		}
		var err error
		if inputs[i], err = resolveWritten(ctx, input, below); err != nil {
			return nil, err
		}
	}
	s, short := referringTo(inputs[0], n)
	var out *node
	var err error
	if short != nil {
		if out, err = short.expand(inputs[0]); err != nil {
			return nil, &StepError{n.number(), short.kind(), err}
		}
	} else if out, err = resolved(s, inputs...); err != nil {
		return nil, &StepError{n.number(), s.kind(), err}
	}
	_, out.selects = s.(selectStep)
	out.grouped = groupedAfter(inputs[0].grouped, s, short)
	return out, nil
}

// groupedAfter returns the keys and aggregates that can be referred to after a step: those of the
// latest grouping whose columns have not been replaced.
func groupedAfter(grouped []expr.Expr, s step, short shorthand) []expr.Expr {
	var columns []expr.Expr
	if s, ok := s.(selectStep); ok {
		columns = s.Columns
	}
	switch short := short.(type) {
	case derive:
		columns = short
	case aggregation:
		if len(short.aggregates) > 0 {
			return slices.Concat(short.keys, short.aggregates)
		}
		grouped = slices.Concat(short.keys, grouped)
	}
	return slices.DeleteFunc(slices.Clone(grouped), func(e expr.Expr) bool { return !passes(columns, e.Name(), true) })
}

// number counts the steps as written from From up to n, by way of the first inputs.
func (n *node) number() (steps int) {
	for ; n != nil && len(n.inputs) > 0; n = n.inputs[0] {
		steps++
	}
	return steps
}

// referringTo returns n's step with each repetition of an aggregate or a computed key of its input
// replaced by its column, as SQL has it in HAVING and ORDER BY.
func referringTo(input, n *node) (step, shorthand) {
	if len(input.grouped) == 0 {
		return n.step, n.shorthand
	}
	replace := func(e expr.Expr) expr.Expr {
		return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
			i := slices.IndexFunc(input.grouped, func(g expr.Expr) bool { return tree.Unalias(g).Equal(part) })
			if _, plain := tree.Column(part); i < 0 || plain || tree.IsStar(part) {
				return part, false
			}
			if _, err := expr.Bind(part, input.schema); err == nil {
				return part, false
			}
			return expr.Col(input.grouped[i].Name()), true
		})

	}
	columns := func(exprs []expr.Expr) []expr.Expr {
		exprs = slices.Clone(exprs)
		for i, e := range exprs {
			if replaced := replace(tree.Unalias(e)); !replaced.Equal(tree.Unalias(e)) {
				exprs[i] = replaced.As(e.Name())
			}
		}
		return exprs
	}
	switch s := n.step.(type) {
	case filterStep:
		return filterStep{replace(s.Condition)}, nil
	case selectStep:
		return selectStep{columns(s.Columns)}, nil
	}
	switch s := n.shorthand.(type) {
	case derive:
		return nil, derive(columns(s))
	case ordering:
		s = slices.Clone(s)
		for i := range s {
			s[i].by = replace(s[i].by)
		}
		return nil, s
	}
	return n.step, n.shorthand
}

// conditionsBelow returns the conditions that hold, in the same words, for the rows of n's inputs
// that matter. It goes by names alone, and leaves out whatever is in doubt.
func conditionsBelow(n *node, conditions []expr.Expr) []expr.Expr {
	passing := func(columns []expr.Expr, others bool) []expr.Expr {
		return slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
			names := tree.Columns(condition)
			return slices.ContainsFunc(names, func(name string) bool { return !passes(columns, name, others) })
		})
	}
	switch s := n.step.(type) {
	case filterStep:
		return append(slices.DeleteFunc(conjuncts(s.Condition), tree.HasAggregate), conditions...)
	case selectStep:
		return passing(s.Columns, slices.ContainsFunc(s.Columns, tree.IsStar))
	case unionStep, repartitionStep, unorderedStep:
		return conditions
	}
	switch s := n.shorthand.(type) {
	case derive:
		return passing(s, true)
	case aggregation:
		if len(s.keys) > 0 {
			return passing(slices.Concat(s.keys, s.aggregates), slices.ContainsFunc(s.keys, tree.IsStar))
		}
	case ordering:
		return conditions
	}
	return nil
}

// conditionsOnLeft is conditionsBelow for the left side of a join.
func (s joinStep) conditionsOnLeft(conditions []expr.Expr, right *arrow.Schema) []expr.Expr {
	if s.How == RightJoin || s.How == FullJoin {
		return nil
	}
	ofRight := func(name string) bool {
		return strings.Contains(strings.ToLower(name), "_right") ||
			slices.ContainsFunc(namesOf(right), func(column string) bool { return strings.EqualFold(column, name) })
	}
	return slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
		names := tree.Columns(condition)
		return slices.ContainsFunc(names, ofRight)
	})
}

// passes reports whether a name means the same above a list of columns as below it.
// Others says whether the columns that are not listed pass.
func passes(columns []expr.Expr, name string, others bool) bool {
	for _, column := range columns {
		if strings.EqualFold(column.Name(), name) {
			if from, ok := tree.Column(tree.Unalias(column)); !ok || from != name || column.Name() != name {
				return false
			}
			others = true
		}
	}
	return others
}

func conjuncts(condition expr.Expr) (parts []expr.Expr) {
	if condition = tree.Unalias(condition); tree.Op(condition) != "and" {
		return []expr.Expr{condition}
	}
	for _, arg := range tree.Args(condition) {
		parts = append(parts, conjuncts(arg)...)
	}
	return parts
}

// allOf returns the zero Expr for no conditions.
func allOf(conditions []expr.Expr) expr.Expr {
	switch len(conditions) {
	case 0:
		return expr.Expr{}
	case 1:
		return conditions[0]
	}
	return expr.And(conditions...)
}

// named returns e as the column of that name.
func named(e expr.Expr, name string) expr.Expr {
	e = tree.Unalias(e)
	if column, ok := tree.Column(e); ok && column == name {
		return e
	}
	return e.As(name)
}

func namesOf(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

func fieldOf(schema *arrow.Schema, name string) arrow.Field {
	return schema.Field(schema.FieldIndices(name)[0])
}

// schemaLike returns a schema of the fields, with the metadata of another.
func schemaLike(other *arrow.Schema, fields []arrow.Field) *arrow.Schema {
	metadata := other.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// columnNamed returns the schema's spelling of a column's name.
func columnNamed(schema *arrow.Schema, name string) (string, error) {
	bound, err := expr.Bind(expr.Col(name), schema)
	if err != nil {
		return "", err
	}
	return binding.Expr(bound).Name(), nil
}

func listOf[T interface{ String() string }](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}

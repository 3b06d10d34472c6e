package exec

import (
	"fmt"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

// A Plan describes a result. It is an immutable value, safe for concurrent use: each transformation
// returns a new Plan and reads nothing. A mistake in a step is reported by [Plan.Schema], and by
// any action before it reads data. Each action runs the plan anew; see [Plan.Cache].
type Plan run.Plan

// From returns the plan of a dataset's rows, on a new [Runner] with the default options. That has
// counters and caches of its own, and shares its memory and threads with every other that From makes.
func From(ds fragment.Dataset) Plan { return defaultRunner().From(ds) }

// From returns the plan of a dataset's rows.
func (r *Runner) From(ds fragment.Dataset) Plan {
	return Plan(r.engine().Plan(&plan.Query{Clause: &plan.From{Dataset: ds}}))
}

// Runner returns the runner of p's actions. Where plans are combined, it is the first one's.
func (p Plan) Runner() *Runner { return (*Runner)(run.Plan(p).Runner()) }

// then adds a clause whose inputs are p and the others. Kind names it in a [StepError].
func (p Plan) then(kind string, clause plan.Clause, others ...Plan) Plan {
	q := &plan.Query{Clause: clause, Inputs: []*plan.Query{run.Plan(p).Query()}}
	for _, other := range others {
		q.Inputs = append(q.Inputs, run.Plan(other).Query())
	}
	q.Blame = func(err error) error {
		number := 0
		for at := q; len(at.Inputs) > 0; at = at.Inputs[0] {
			number++
		}
		return &StepError{number, kind, err}
	}
	return Plan(run.Plan(p).Of(q))
}

// Filter keeps the rows where the condition is true. The zero Expr keeps them all.
func (p Plan) Filter(condition expr.Expr) Plan {
	if condition.IsZero() {
		return p
	}
	return p.then("filter", plan.Where{Condition: condition})
}

// Sample keeps n rows chosen uniformly, or all if there are fewer, in their order. The same seed and
// input give the same rows, however the plan is run; for a fresh sample, pass rand.Uint64().
func (p Plan) Sample(n int64, seed uint64) Plan {
	return p.then("sample", plan.SampleRows{Count: n, Seed: seed})
}

// SampleFraction keeps each row with a chance from 0 to 1. Order and seed are as for [Plan.Sample].
func (p Plan) SampleFraction(fraction float64, seed uint64) Plan {
	return p.then("sample", plan.SampleFraction{Fraction: fraction, Seed: seed})
}

// Select keeps only the given columns, which may be computed. [expr.Star] stands for them all.
func (p Plan) Select(columns ...expr.Expr) Plan {
	return p.then("select", plan.SelectList(slices.Clone(columns)))
}

// Derive adds columns, or replaces those of the same names.
// An expression may use a new column that comes before it.
func (p Plan) Derive(columns ...expr.Expr) Plan {
	return p.then("derive", plan.Derive(slices.Clone(columns)))
}

// A Grouping is a plan's rows in groups, which [Grouping.Agg] turns into a plan again.
type Grouping struct {
	input Plan
	keys  []expr.Expr
}

// GroupBy groups the rows whose keys are equal. A key is a column's name, an [expr.Expr], or a slice
// of either. All nulls are equal here, as are all NaNs and both zeros.
func (p Plan) GroupBy(keys ...any) Grouping {
	g := Grouping{input: p}
	for _, key := range keys {
		switch key := key.(type) {
		case []string:
			g.keys = append(g.keys, expr.Cols(key...)...)
		case []expr.Expr:
			g.keys = append(g.keys, key...)
		default:
			g.keys = append(g.keys, columnOrExpr(key))
		}
	}
	return g
}

func columnOrExpr(key any) expr.Expr {
	if name, ok := key.(string); ok {
		return expr.Col(name)
	}
	return expr.Lit(key)
}

// Agg gives one row for each group, in no promised order: its keys, and then the given expressions
// over aggregates and keys.
func (g Grouping) Agg(aggregates ...expr.Expr) Plan {
	return g.input.then("group", plan.GroupBy{Keys: g.keys, Aggregates: slices.Clone(aggregates)})
}

// Agg aggregates all the rows into one, even if there are none.
func (p Plan) Agg(aggregates ...expr.Expr) Plan { return p.GroupBy().Agg(aggregates...) }

// Distinct keeps one of each set of equal rows, in no promised order.
func (p Plan) Distinct() Plan {
	return p.then("distinct", plan.GroupBy{Keys: []expr.Expr{expr.Star()}})
}

// Sort orders the rows, and keeps the order of those whose keys are equal.
// Straight after a Select, the keys may use the columns that it dropped.
func (p Plan) Sort(keys ...SortKey) Plan {
	if len(keys) == 0 {
		return p
	}
	by := make(plan.OrderBy, len(keys))
	for i, key := range keys {
		by[i] = key.key
	}
	return p.then("sort", by)
}

// Offset drops the first n rows.
func (p Plan) Offset(n int64) Plan {
	return p.then("offset", plan.Limit{Offset: n, Count: plan.NoLimit})
}

// Limit keeps the first n rows.
func (p Plan) Limit(n int64) Plan { return p.then("limit", plan.Limit{Count: n}) }

// Union gives p's rows and then the others', repeats included. Columns are matched by name:
// a missing one is null, and types are widened without loss.
func (p Plan) Union(others ...Plan) Plan { return p.then("union", plan.UnionAll{}, others...) }

// Repartition deals the rows into n partitions, which the following steps work on in parallel.
// Rows with equal keys go to one partition and keep their order; with no keys, rows are dealt evenly.
func (p Plan) Repartition(n int, keys ...string) Plan {
	return p.then("repartition", plan.RepartitionBy{Parts: n, Keys: slices.Clone(keys)})
}

// Unordered frees the order of the rows, and with it which rows a Limit keeps. It can save time
// and memory. What a Sort has ordered stays in order.
func (p Plan) Unordered() Plan { return p.then("unordered", plan.Unordered{}) }

// A StepError is a mistake in one step of a plan, such as an unknown column or a wrong type.
type StepError struct {
	Number int    // the step's place in its chain, counted from 1 after From
	Kind   string // such as "filter" or "group"
	Err    error
}

func (e *StepError) Error() string { return fmt.Sprintf("step %d (%s): %v", e.Number, e.Kind, e.Err) }
func (e *StepError) Unwrap() error { return e.Err }

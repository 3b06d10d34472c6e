package sql

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/table/source"
)

// A Session is a catalog with views of its own, as a connection is. It is for one goroutine at a time; its plans are for any.
type Session struct {
	catalog *Catalog
	views   map[string]string
}

// A Result is what one statement gives.
type Result struct {
	// Rows is the plan of a SELECT, DESCRIBE, SUMMARIZE or EXPLAIN, and otherwise nil. A query runs only in that plan's actions.
	Rows *exec.Plan
	// Written counts what a COPY, INSERT or DELETE has done, and is otherwise nil.
	Written *hive.WriteResult

	at *syntax.Node
}

// Locate returns an error from an action of Rows as an [Error]: at the start of the statement, if it has no place of its own.
func (r Result) Locate(err error) error {
	if r.at == nil {
		return err
	}
	return placed(r.at, err)
}

// Plan returns the plan of one SELECT, and reads nothing. Each action finds the tables anew, and reports an unknown name.
//
// The arguments are the values of the parameters, in their order or as database/sql's Named gives them.
// A value is as for [expr.Lit], or a slice of such for a list.
func (s *Session) Plan(query string, args ...any) (exec.Plan, error) {
	script, values, err := parse(query, args)
	if err != nil {
		return exec.Plan{}, err
	}
	if len(script) != 1 || script[0].Verb != syntax.SelectVerb {
		return exec.Plan{}, placed(&syntax.Node{Source: query}, errors.New("a plan is made of one SELECT; Session.Run takes any script"))
	}
	return s.task(script[0], values).rows(), nil
}

// Run runs a script's statements, each when the loop asks for its result, and ends after the first error.
// If any has a fault in its syntax, it runs none. The arguments are as for [Session.Plan].
func (s *Session) Run(ctx context.Context, script string, args ...any) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		statements, values, err := parse(script, args)
		if err != nil {
			yield(Result{}, err)
			return
		}
		for _, each := range statements {
			result, err := s.run(ctx, s.task(each, values))
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}

// Tables returns the names that a statement may use, in order.
func (s *Session) Tables(ctx context.Context) ([]string, error) {
	return s.namespace().names(ctx)
}

func (s *Session) namespace() namespace {
	return namespace{Catalog: s.catalog, views: s.views, opener: new(source.Opener)}
}

// A task is one statement, with all that it refers to.
type task struct {
	*syntax.Statement
	namespace
	values params
}

func (s *Session) task(one *syntax.Statement, values params) task {
	return task{one, s.namespace(), values}
}

func (s *Session) run(ctx context.Context, t task) (Result, error) {
	result, err := s.dispatch(ctx, t)
	result.at = t.At
	return result, result.Locate(err)
}

func (s *Session) dispatch(ctx context.Context, t task) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	switch t.Verb {
	case syntax.SelectVerb:
		return Result{Rows: new(t.rows())}, nil
	case syntax.Summarize:
		return Result{Rows: new(t.rows().Summarize())}, nil
	case syntax.Describe:
		return t.describe(ctx)
	case syntax.Explain, syntax.ExplainAnalyze:
		return t.explain(ctx)
	case syntax.CreateView:
		return Result{}, s.createView(ctx, t)
	case syntax.DropView:
		return Result{}, s.dropView(t)
	}
	written, err := t.write(ctx)
	if err != nil {
		return Result{}, placed(t.Target, err)
	}
	return Result{Written: &written}, nil
}

func (t task) env() statement.Env { return statement.Env{Table: t.bind, Params: t.values} }

func (t task) rows() exec.Plan { return t.plan(t.Query) }

// plan returns that of a query, whose faults are Errors.
func (t task) plan(q *syntax.Query) exec.Plan {
	query := &plan.Query{Clause: plan.Composite(func(ctx context.Context, now time.Time, input plan.BindInput) (*plan.Relation, error) {
		action := t
		action.opener = new(source.Opener) // so that each action sees the latest commits
		bound, err := statement.Plan(q, action.env()).Clause.(plan.Composite)(ctx, now, input)
		return bound, placed(t.At, err)
	})}
	return exec.Plan((*run.Runner)(t.runner()).Plan(query))
}

// resultOf returns rows that are known already.
func resultOf[T any](runner *exec.Runner, rows []T) (Result, error) {
	ds, err := fragment.FromRows(rows)
	if err != nil {
		return Result{}, err
	}
	return Result{Rows: new(runner.From(ds))}, nil
}

func (t task) describe(ctx context.Context) (Result, error) {
	schema, err := t.rows().Schema(ctx)
	if err != nil {
		return Result{}, err
	}
	type column struct {
		Name string `parquet:"column_name"`
		Type string `parquet:"column_type"`
		Null string `parquet:"null"`
	}
	columns := make([]column, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = column{field.Name, cell.FieldTypeName(field), "NO"}
		if field.Nullable {
			columns[i].Null = "YES"
		}
	}
	return resultOf(t.runner(), columns)
}

// explain gives a row for each line.
func (t task) explain(ctx context.Context) (Result, error) {
	text, err := t.rows().Explain(ctx)
	if err == nil && t.Verb == syntax.ExplainAnalyze {
		var counters string
		counters, err = t.analyze(ctx)
		text += "\n" + counters
	}
	if err != nil {
		return Result{}, err
	}
	type line struct {
		Text string `parquet:"plan"`
	}
	var lines []line
	for each := range strings.Lines(text) {
		lines = append(lines, line{strings.TrimSuffix(each, "\n")})
	}
	return resultOf(t.runner(), lines)
}

// analyze runs the query, and returns its counters.
func (t task) analyze(ctx context.Context) (counters string, err error) {
	started := time.Now()
	rows, err := t.count(ctx, t.rows().OnStats(func(st exec.Stats) { counters = st.String() + "\n" }))
	return fmt.Sprintf("%srows in the result: %d; time: %.3f s", counters, rows, time.Since(started).Seconds()), err
}

// count computes all of a result, and keeps none.
func (c *Catalog) count(ctx context.Context, p exec.Plan) (rows int64, err error) {
	reader, err := c.actions().Reader(ctx, p)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

func (s *Session) createView(ctx context.Context, t task) error {
	switch old := t.viewNamed(t.Target.Text); {
	case t.Params != nil:
		return errors.New("a view cannot have parameters")
	case t.Target.Text == "":
		return t.Target.Errorf("a view needs a name")
	case old != "" && t.Optional:
		return nil
	case old != "" && !t.Replace:
		return t.Target.Errorf("the view %s exists; use CREATE OR REPLACE VIEW", old)
	}
	t.views = t.viewsWithout(t.Target.Text)
	t.views[t.Target.Text] = t.Text
	schema, err := t.rows().Schema(ctx) // with the view in place, so that one which uses itself is refused now
	if err != nil {
		return err
	}
	if n := schema.NumFields(); len(t.Columns) > n {
		return t.Columns[n].Errorf("the view has more names than columns")
	}
	s.views = t.views
	return nil
}

func (s *Session) dropView(t task) error {
	if t.viewNamed(t.Target.Text) == "" && !t.Optional {
		return t.Target.Errorf("there is no view %s", t.Target.Text)
	}
	s.views = t.viewsWithout(t.Target.Text)
	return nil
}

// viewsWithout returns a copy, since plans keep the views that they were made with.
func (n namespace) viewsWithout(name string) map[string]string {
	views := map[string]string{}
	maps.Copy(views, n.views)
	delete(views, n.viewNamed(name))
	return views
}

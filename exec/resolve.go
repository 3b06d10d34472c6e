package exec

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/scan"
)

// A resolver copies a plan as written into resolved steps, for one action.
type resolver struct {
	opts     *Options
	readRows bool // it may, to find the files that a limit needs
	settled  []settledScan
}

// A settledScan is a dataset, listed for a demand.
type settledScan struct {
	source  *source
	filter  expr.Expr
	rows    int64
	dataset interface {
		fragment.Dataset
		LookFor(ctx context.Context, fault error) (bool, error)
	}
}

// resolve starts again whenever a name that it misses is found in a file that the plan does not read.
func (r *resolver) resolve(ctx context.Context, root *node) (*node, error) {
	for {
		n, fault := r.resolveWritten(ctx, root, everything)
		if found, err := r.lookFor(ctx, fault); err != nil {
			return nil, err
		} else if !found {
			return n, fault
		}
	}
}

func (r *resolver) lookFor(ctx context.Context, fault error) (found bool, err error) {
	for _, scan := range slices.Backward(r.settled) {
		if found, err = scan.dataset.LookFor(ctx, fault); found || err != nil {
			break
		}
	}
	return found, err
}

// settle lists a source, unless it has for the same demand.
func (r *resolver) settle(ctx context.Context, of *source, d demand) (fragment.Dataset, error) {
	if of.dataset == nil {
		return nil, errNoDataset
	}
	wanted := settledScan{source: of, filter: allOf(d.conditions), rows: noLimit}
	opts := scan.Options{Filter: wanted.filter, Threads: r.opts.Threads, NoPushdown: r.opts.NoPushdown}
	if r.readRows && d.rows != noLimit {
		wanted.rows, opts.Limit = d.rows, d.rows
	}
	for _, known := range r.settled {
		if known.source == of && known.rows == wanted.rows && known.filter.Equal(wanted.filter) {
			return known.dataset, nil
		}
	}
	steering := scan.New(of.dataset, &opts)
	if wanted.rows == 0 {
		steering.WantNoRows()
	}
	dataset, err := steering.Settle(ctx)
	if err != nil {
		return nil, err
	}
	wanted.dataset = dataset
	r.settled = append(r.settled, wanted)
	return dataset, nil
}

// resolveScan returns the scan of all the columns of the files that a demand needs.
func (r *resolver) resolveScan(ctx context.Context, s scanStep, d demand) (*node, error) {
	listed, err := r.settle(ctx, s.source, d)
	if err == nil {
		s.source, err = newSource(ctx, s.source.dataset, listed)
	}
	if err != nil {
		return nil, err
	}
	s.source.filter = allOf(d.conditions)
	s.Columns, s.Window = expr.Cols(namesOf(s.source.listing.Schema)...), limitStep{Limit: noLimit}
	return resolved(s)
}

func (r *resolver) resolveWritten(ctx context.Context, n *node, d demand) (*node, error) {
	if n == nil {
		return nil, errNoPlan
	}
	if scan, ok := n.step.(scanStep); ok {
		return r.resolveScan(ctx, scan, d)
	}
	inputs := make([]*node, len(n.inputs))
	for i, input := range slices.Backward(n.inputs) {
		below := d.below(n)
		if s, ok := n.step.(joinStep); ok && i == join.Left {
			below.conditions = s.conditionsOnLeft(d.conditions, inputs[join.Right].schema)
		}
		var err error
		if inputs[i], err = r.resolveWritten(ctx, input, below); err != nil {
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

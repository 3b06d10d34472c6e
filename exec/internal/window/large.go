package window

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A sheet is large if it has more than one thread's share of the rows, as with no PARTITION BY.
// Several threads then fill it, compute what they can of it, and read it.

// A stretch is the rows [lo, hi) of a cut: the work of one task.
type stretch struct {
	cut, lo, hi int
	sheet       *sheet // if it is large, and so computed already
}

// computeLarge computes the large sheets, and returns the stretches of all the cuts.
func (r *resident) computeLarge(ctx context.Context) (stretches []stretch, err error) {
	var large []int
	for i, words := range r.cuts {
		if len(words) > max(int(r.table.Rows)/r.env.Threads, r.partRows()) {
			large, r.large = append(large, i), append(r.large, r.newSheet(ctx, r.room))
		} else {
			stretches = append(stretches, stretch{cut: i, hi: len(words)})
		}
	}
	err = flow.Parallel(ctx, r.env.Threads, len(large), func(_ context.Context, _, i int) error {
		return attempt(func() { r.fill(r.large[i], r.cuts[large[i]], r.env.Threads/len(large)) })
	})
	for i, s := range r.large {
		step := r.partRows()
		if s.pager.file != nil { // pages on disk are for one goroutine
			step = len(r.cuts[large[i]])
		}
		for lo := 0; lo < s.rows; lo += step {
			stretches = append(stretches, stretch{large[i], lo, min(lo+step, s.rows), s})
		}
	}
	return stretches, err
}

func (r *resident) clearLarge() {
	for _, s := range r.large {
		s.clear()
	}
}

func (o *operator) partRows() int { return 4 * o.stepRows }

// fill gives a sheet the rows of some sorted words, and computes it.
func (r *resident) fill(s *sheet, words []uint64, threads int) {
	parts := slices.Collect(slices.Chunk(words, r.partRows()))
	source := func() *pipeline.Task[[]bitmap] {
		if len(parts) == 0 {
			return nil
		}
		part := parts[0]
		parts = parts[1:]
		return &pipeline.Task[[]bitmap]{Run: func(ctx context.Context, _ int, emit pipeline.Emit[[]bitmap]) error {
			finder := s
			if threads > 1 {
				finder = r.newSheet(ctx, r.room)
			}
			return attempt(func() {
				check(r.pick(part, func(batch arrow.RecordBatch) error { return emit(batch, finder.findFirsts(batch)) }))
			})
		}}
	}
	check(pipeline.Run(s.ctx, pipeline.Options{Threads: threads, ReadAhead: r.env.ReadAhead}, source, func(batch arrow.RecordBatch, firsts []bitmap) error {
		return attempt(func() {
			if threads > 1 {
				s.stitch(batch, firsts)
			}
			s.add(batch, firsts, 0, int(batch.NumRows()))
		})
	}))
	s.compute(threads)
}

// stitch mends the marks of a batch's first row, which were found without the row before it.
func (s *sheet) stitch(batch arrow.RecordBatch, firsts []bitmap) {
	first, last := batch.NewSlice(0, 1), batch.NewSlice(batch.NumRows()-1, batch.NumRows())
	defer first.Release()
	defer last.Release()
	for i, marks := range s.findFirsts(first) {
		firsts[i].words[0] = firsts[i].words[0]&^1 | marks.words[0]&1
	}
	s.findFirsts(last)
}

// mayShare reports whether a call can start at any row and only reads the sheet, and whether all its results fit before any is paged.
func (s *sheet) mayShare(call *Call, result *paged) bool {
	width, room := int64(column.Width(result.typ)), s.pager.env.Budget
	if s.pager.file != nil || width == 0 || width*int64(s.rows) > room.Limit()-room.Used() || call.IgnoreNulls {
		return false
	}
	if slices.ContainsFunc(call.Args, func(arg expr.Expr) bool {
		return s.terms[arg].bound != nil || column.Width(s.terms[arg].field.Type) == 0
	}) {
		return false
	}
	if call.Aggregate == nil && (call.Func == "lag" || call.Func == "lead" || slices.Contains(syntax.RankingFunctions, call.Func)) {
		return true
	}
	// Other edges are followed from the partition's start.
	isDirect := func(edge Edge) bool {
		return call.Frame.Unit == syntax.Rows || edge.Kind != syntax.Preceding && edge.Kind != syntax.Following
	}
	a := call.Aggregate
	merges := a == nil || !a.Distinct && !a.Is("approx_count_distinct", "median") && !a.TakesFractions() && !a.KeepsValues()
	return merges && !call.Frame.IsWhole() && isDirect(call.Frame.Start) && isDirect(call.Frame.End)
}

// share computes a call on several threads, each with a view of the sheet and results of its own.
func (s *sheet) share(call *Call, result *paged, threads int) {
	roomy := *s.pager.env
	roomy.Budget = mem.NewBudget(math.MaxInt64)
	views := make([]*sheet, threads)
	start := func(view int) int {
		row := s.rows * view / threads
		if call.seesPeers() { // peers get one result, to the last digit
			return s.firsts[call.Keys].next(row)
		}
		return row
	}
	for i := range views {
		views[i] = &sheet{operator: s.operator, ctx: s.ctx, pager: pager{env: &roomy}, rows: s.rows, columns: s.columns, firsts: s.firsts,
			skipped: [2]int{start(i), s.rows - start(i+1)}}
		defer views[i].pager.close()
	}
	results := make([]*paged, threads)
	check(flow.Parallel(s.ctx, threads, threads, func(_ context.Context, _, i int) error {
		results[i] = views[i].pager.newColumn(result.typ)
		return attempt(func() { views[i].computeCall(call, results[i]) })
	}))
	for _, own := range results {
		for _, p := range own.pages {
			p.values.Retain()
			result.add(p.values)
		}
	}
}

package window

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A sheet holds some whole partitions, in order, for one goroutine. It is filled, computed, read and cleared, again and again.
type sheet struct {
	*operator
	ctx     context.Context
	pager   pager
	rows    int
	columns map[string]*paged // by name
	// firsts marks the first row of each partition, and then of each run that ties in the first 1, 2, ... keys of the order.
	firsts  []bitmap
	finders []changeFinder // for the partition's keys, and then those of the order

	skipped [2]int // the rows at its start and at its end that other threads compute

	scratch []spans
	lent    int // of the scratch, to the call at hand
}

func (o *operator) newSheet(ctx context.Context, env *flow.Env) *sheet {
	return &sheet{operator: o, ctx: ctx, pager: pager{env: env}, columns: map[string]*paged{},
		firsts: make([]bitmap, 1+o.peerKeys), finders: make([]changeFinder, len(o.spec.PartitionBy)+o.peerKeys)}
}

func (s *sheet) clear() {
	s.pager.close()
	clear(s.columns)
	for i := range s.firsts {
		s.firsts[i] = bitmap{words: s.firsts[i].words[:0]}
	}
	s.rows = 0
}

// findFirsts returns a batch's part of firsts. The batches must come in order.
func (s *sheet) findFirsts(batch arrow.RecordBatch) []bitmap {
	firsts := []bitmap{newBitmap(int(batch.NumRows()))}
	for i := range s.finders {
		if last := firsts[len(firsts)-1]; i >= len(s.spec.PartitionBy) {
			firsts = append(firsts, bitmap{slices.Clone(last.words), last.n})
		}
		s.finders[i].mark(firsts[len(firsts)-1], batch.Column(batch.Schema().FieldIndices(s.keys[i].Column)[0]))
	}
	return firsts
}

// add appends the rows [lo, hi) of a batch.
func (s *sheet) add(batch arrow.RecordBatch, firsts []bitmap, lo, hi int) {
	for i, field := range batch.Schema().Fields() {
		if s.rows == 0 {
			s.columns[field.Name] = s.pager.newColumn(field.Type)
		}
		s.columns[field.Name].add(array.NewSlice(batch.Column(i), int64(lo), int64(hi)))
	}
	for i := range firsts {
		s.firsts[i].extend(firsts[i], lo, hi)
		s.firsts[i].set(0)
	}
	s.rows += hi - lo
}

// compute adds the column of each call.
func (s *sheet) compute(threads int) {
	for i := range s.spec.Calls {
		call, field := &s.spec.Calls[i], s.plain.Field(s.inputs+i)
		result := s.pager.newColumn(field.Type)
		if threads > 1 && s.mayShare(call, result) {
			s.share(call, result, threads)
		} else {
			s.computeCall(call, result)
		}
		s.columns[field.Name] = result
	}
}

func (s *sheet) computeCall(call *Call, result *paged) {
	s.lent = 0
	switch {
	case call.Aggregate != nil:
		s.aggregate(call, result)
	case slices.Contains(syntax.RankingFunctions, call.Func):
		s.ranking(call, result)
	case call.Func == "lag" || call.Func == "lead":
		s.shift(call, result)
	default:
		s.eachFrame(call, result, s.pick(call))
	}
}

// column returns the values of one of the calls' expressions.
func (s *sheet) column(e expr.Expr) *paged {
	term := s.terms[e]
	if term.bound == nil {
		return s.columns[term.field.Name]
	}
	values := s.pager.newColumn(term.field.Type)
	s.eachBatch(term.reads, 0, s.rows, func(batch arrow.RecordBatch) { values.add(must(term.eval(s.env.Allocator, batch))) })
	return values
}

func (s *sheet) columnsOf(exprs []expr.Expr) (columns []*paged) {
	for _, e := range exprs {
		columns = append(columns, s.column(e))
	}
	return columns
}

// eachBatch shows the columns that a plain schema names, in the rows [from, to).
func (s *sheet) eachBatch(schema *arrow.Schema, from, to int, visit func(arrow.RecordBatch)) {
	var columns []*paged
	for _, field := range schema.Fields() {
		columns = append(columns, s.columns[field.Name])
	}
	eachSlice(columns, from, to, min(s.env.BatchRows, column.ChunkRows), func(lo, hi int, values []arrow.Array) {
		check(s.ctx.Err())
		batch := array.NewRecordBatch(schema, values, int64(hi-lo))
		defer batch.Release()
		visit(batch)
	})
}

// newSpans returns room for a step, until the next call.
func (s *sheet) newSpans() spans {
	if s.lent == len(s.scratch) {
		s.scratch = append(s.scratch, spans{})
	}
	if rows := min(s.stepRows, s.rows); len(s.scratch[s.lent].starts) < rows {
		s.scratch[s.lent] = newSpans(rows)
	}
	s.lent++
	return s.scratch[s.lent-1]
}

func (s *sheet) eachStep(call *Call, visit func(*step)) {
	first, end := s.skipped[0], s.rows-s.skipped[1]
	if first >= end {
		return
	}
	partitions, peers := runsFrom(first, &s.firsts[0], s.newSpans()), runs{}
	if call.seesPeers() {
		peers = runsFrom(first, &s.firsts[call.Keys], s.newSpans())
	}
	for lo := first; lo < end; lo += s.stepRows {
		check(s.ctx.Err())
		hi := min(lo+s.stepRows, end)
		partitions.advance(lo, hi)
		if call.seesPeers() {
			peers.advance(lo, hi)
		}
		visit(&step{lo, hi, partitions.spans, peers.spans})
	}
}

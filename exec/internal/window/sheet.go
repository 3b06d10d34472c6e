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
func (s *sheet) compute() {
	for i := range s.spec.Calls {
		call, field := &s.spec.Calls[i], s.plain.Field(s.inputs+i)
		result := s.pager.newColumn(field.Type)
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
		s.columns[field.Name] = result
	}
}

// column returns the values of one of the calls' expressions.
func (s *sheet) column(e expr.Expr) *paged {
	term := s.terms[e]
	if term.bound == nil {
		return s.columns[term.field.Name]
	}
	values := s.pager.newColumn(term.field.Type)
	s.eachBatch(term.reads, func(batch arrow.RecordBatch) { values.add(must(term.eval(s.env.Allocator, batch))) })
	return values
}

func (s *sheet) columnsOf(exprs []expr.Expr) (columns []*paged) {
	for _, e := range exprs {
		columns = append(columns, s.column(e))
	}
	return columns
}

// eachBatch shows the columns that a plain schema names.
func (s *sheet) eachBatch(schema *arrow.Schema, visit func(arrow.RecordBatch)) {
	var columns []*paged
	for _, field := range schema.Fields() {
		columns = append(columns, s.columns[field.Name])
	}
	eachSlice(columns, 0, s.rows, min(s.env.BatchRows, column.ChunkRows), func(lo, hi int, values []arrow.Array) {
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
	partitions, peers := runs{spans: s.newSpans(), firsts: &s.firsts[0]}, runs{spans: s.newSpans()}
	for lo := 0; lo < s.rows; lo += s.stepRows {
		check(s.ctx.Err())
		hi := min(lo+s.stepRows, s.rows)
		partitions.advance(lo, hi)
		if call.seesPeers() {
			peers.firsts = &s.firsts[call.Keys]
			peers.advance(lo, hi)
		}
		visit(&step{lo, hi, partitions.spans, peers.spans})
	}
}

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

// A reducer gives a result for each of the first frames: at least one, and all unless they would take too much memory.
// It is given a sheet's frames in order.
type reducer func(frames) arrow.Array

// eachFrame computes a function of each row's frame. Neighbours with the same frame share one result.
func (s *sheet) eachFrame(call *Call, result *paged, reduce reducer) {
	framer := s.newFramer(call)
	latest := make([][2]int, len(framer.parts)) // the frame of the row before
	numbers := make([]uint32, min(s.stepRows, s.rows))
	s.eachStep(call, func(at *step) {
		f := framer.frames(at)
		numbers := numbers[:f.len()]
		f = distinctFrames(f, numbers, latest, at.lo == 0)
		if repeats := leading(numbers, 0); repeats > 0 {
			values := result.slice(result.rows-1, result.rows)
			defer values.Release()
			s.repeat(result, values, numbers[:repeats])
			numbers = numbers[repeats:]
		}
		for done := 0; done < f.len(); {
			check(s.ctx.Err())
			values := reduce(f.slice(done, f.len()))
			n := values.Len()
			rows := leading(numbers, uint32(done+n))
			if rows == n {
				result.add(values)
			} else {
				defer values.Release()
				for i := range numbers[:rows] {
					numbers[i] -= uint32(done + 1)
				}
				s.repeat(result, values, numbers[:rows])
			}
			done, numbers = done+n, numbers[rows:]
		}
	})
}

// distinctFrames drops each frame that equals the one before, and gives each row the number of its own, from 1.
// The number 0 is the latest frame of the step before.
func distinctFrames(f frames, numbers []uint32, latest [][2]int, isFirst bool) frames {
	clear(numbers)
	for p, part := range f {
		start, end := latest[p][0], latest[p][1]
		for i := range numbers {
			if part.starts[i] != start || part.ends[i] != end {
				numbers[i], start, end = 1, part.starts[i], part.ends[i]
			}
		}
		latest[p] = [2]int{start, end}
	}
	if isFirst {
		numbers[0] = 1
	}
	var count uint32
	for i, isNew := range numbers {
		if isNew != 0 && int(count) < i {
			for _, part := range f {
				part.starts[count], part.ends[count] = part.starts[i], part.ends[i]
			}
		}
		count += isNew
		numbers[i] = count
	}
	return f.slice(0, int(count))
}

// leading returns how many of the rising numbers are at most the given one.
func leading(numbers []uint32, most uint32) int {
	n, _ := slices.BinarySearch(numbers, most+1)
	return n
}

// repeat appends the given rows of values to a result.
func (s *sheet) repeat(result *paged, values arrow.Array, rows []uint32) {
	batch := array.NewRecordBatch(result.schema(), []arrow.Array{values}, int64(values.Len()))
	defer batch.Release()
	for start, cut := 0, column.Cutter(batch, rows, s.pageBytes); start < len(rows); {
		end := cut(start, len(rows))
		result.add(must(column.TryTake(s.env.Allocator, values, rows[start:end])))
		start = end
	}
}

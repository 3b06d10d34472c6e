package parquet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A rowFilter finds the surviving rows, a vector at a time. The conditions on a single flat column
// come first, and work on its pages; the rest then see the survivors as arrays.
type rowFilter struct {
	scan    *scan
	columns []*columnFilter

	rest        *expr.Bound
	restColumns *columnSet
	restCursors []*chunk.Cursor

	keep      []uint64
	survivors []uint32
}

// A columnFilter is all the conditions on one column alone, and their record.
type columnFilter struct {
	*chunk.Matcher
	proven           bool    // for the current vector
	cost             float64 // bytes to decode for each row
	tested, rejected int
}

// price is what the filter has cost for each row that it rejected.
func (c *columnFilter) price() float64 {
	return c.cost * float64(c.tested+2) / float64(c.rejected+1)
}

func (s *scan) newFilter(filter *expr.Bound) (*rowFilter, error) {
	f := &rowFilter{scan: s}
	var nodes []*schema.Node
	var alone [][]*expr.Bound
	var rest []*expr.Bound
	for _, condition := range binding.Conjuncts(filter) {
		node := s.soleColumn(condition)
		if node == nil {
			rest = append(rest, condition)
		} else if i := slices.Index(nodes, node); i >= 0 {
			alone[i] = append(alone[i], condition)
		} else {
			nodes, alone = append(nodes, node), append(alone, []*expr.Bound{condition})
		}
	}
	for i, node := range nodes {
		noNulls := s.file.Facts(s.index, expr.Path{node.Field.Name}).NoNulls
		matcher, err := s.group.Matcher(node, binding.AllOf(alone[i]...), noNulls)
		if err != nil {
			return nil, err
		}
		bytes := s.group.Outlines[node.Leaf.Index].UncompressedBytes
		f.columns = append(f.columns, &columnFilter{Matcher: matcher, cost: 1 + float64(bytes)/float64(s.group.Rows+1)})
	}
	f.rest = binding.AllOf(rest...)
	if f.rest != nil {
		return f, f.prepareRest()
	}
	return f, nil
}

// soleColumn returns the flat column that a condition may be tested on by itself, or nil.
func (s *scan) soleColumn(condition *expr.Bound) *schema.Node {
	paths := condition.Columns()
	if len(paths) == 1 && !binding.CanFail(condition) && !binding.IsVolatile(condition) {
		node := s.file.schema.Find(paths[0][0])
		if node != nil && node.Leaf != nil {
			return node
		}
	}
	return nil
}

func (f *rowFilter) prepareRest() (err error) {
	s := f.scan
	for _, path := range f.rest.Columns() {
		if s.file.schema.Find(path...) == nil {
			return fmt.Errorf("the filter's column %q is not in the file", path)
		}
	}
	wanted := column.Prune(s.file.schema.Arrow, binding.Leaves(f.rest))
	var texts []string // as codes, so that a condition on one is tested once for each entry
	for _, field := range wanted.Fields() {
		leaf := s.file.schema.Find(field.Name).Leaf
		if leaf != nil {
			f.restCursors = append(f.restCursors, s.group.Cursor(leaf))
		}
		id := field.Type.ID()
		if leaf == nil || arrow.IsBinaryLike(id) || arrow.IsLargeBinaryLike(id) {
			texts = append(texts, field.Name)
		}
	}
	f.restColumns, err = s.newColumnSet(wanted, texts, s.group.Column)
	return err
}

func (f *rowFilter) release() {
	mem.Put(f.keep)
	mem.Put(f.survivors)
}

// next filters the first of the rows, and returns the survivors and where it stopped.
// The selection lasts until the next call.
func (f *rowFilter) next(rows chunk.Range) (survivors chunk.Selection, end int64, err error) {
	vector, ruledOut, err := f.nextVector(rows)
	if err != nil || ruledOut {
		return survivors, vector.End, err
	}
	n := int(vector.End - vector.Start)
	f.keep = mem.Reuse(f.keep, kernel.Words(n))
	kernel.Fill(f.keep, n)
	kept := n
	for _, c := range f.columns {
		if kept == 0 || c.proven {
			continue
		}
		if err := c.Match(vector, f.keep); err != nil {
			return survivors, 0, err
		}
		before := kept
		kept = kernel.Count(f.keep)
		c.tested, c.rejected = c.tested+before, c.rejected+before-kept
	}
	survivors = f.selection(vector, kept)
	if f.rest != nil && kept > 0 {
		return f.applyRest(vector, survivors)
	}
	return survivors, vector.End, nil
}

// nextVector returns the first rows that lie in one page of each flat column of the filter,
// or else rows that one of them rules out without decoding.
func (f *rowFilter) nextVector(rows chunk.Range) (vector chunk.Range, ruledOut bool, err error) {
	slices.SortStableFunc(f.columns, func(a, b *columnFilter) int { return cmp.Compare(a.price(), b.price()) })
	vector = chunk.Range{Start: rows.Start, End: min(rows.End, rows.Start+int64(f.scan.group.VectorRows()))}
	for _, c := range f.columns {
		end, known, err := c.Peek(rows.Start)
		if err != nil {
			return vector, false, err
		}
		if known == expr.Never {
			vector.End = min(end, rows.End)
			if c.OnDictionaryPage() {
				f.scan.byDictionary = f.scan.byDictionary.Add(vector)
			}
			return vector, true, nil
		}
		vector.End, c.proven = min(vector.End, end), known == expr.Always
	}
	for _, cursor := range f.restCursors {
		end, err := cursor.PageEnd(rows.Start)
		if err != nil {
			return vector, false, err
		}
		vector.End = min(vector.End, end)
	}
	if f.rest != nil {
		n, err := f.restColumns.fitFlat(chunk.Selection{Base: vector.Start, N: int(vector.End - vector.Start)})
		vector.End = vector.Start + int64(n)
		return vector, false, err
	}
	return vector, false, nil
}

func (f *rowFilter) selection(vector chunk.Range, kept int) chunk.Selection {
	sel := chunk.Selection{Base: vector.Start, N: kept}
	if kept > 0 && int64(kept) < vector.End-vector.Start {
		f.survivors = mem.Reuse(f.survivors, 64*len(f.keep))
		sel.Rows = kernel.Positions(f.survivors, f.keep)
	}
	return sel
}

// applyRest tests the other conditions on the candidates, in pieces if their rows are large.
func (f *rowFilter) applyRest(vector chunk.Range, candidates chunk.Selection) (chunk.Selection, int64, error) {
	for _, cursor := range f.restCursors {
		if err := cursor.Load(vector); err != nil {
			return candidates, 0, err
		}
	}
	err := chunk.Refine(f.keep, candidates.N, func(verdicts []uint64) error {
		clear(verdicts)
		for done := 0; candidates.N > 0; {
			n, err := f.restColumns.take(candidates)
			if err != nil {
				return err
			}
			if err := f.testPiece(n, verdicts, done); err != nil {
				return err
			}
			_, candidates = candidates.Split(n)
			done += n
		}
		return nil
	})
	return f.selection(vector, kernel.Count(f.keep)), vector.End, err
}

// testPiece tests the n rows that the rest's columns hold, and records the result from bit at on.
func (f *rowFilter) testPiece(n int, verdicts []uint64, at int) error {
	batch, err := f.restColumns.finish(n, nil)
	if err != nil {
		return err
	}
	defer batch.Release()
	keep := mem.Get[uint64](kernel.Words(n))
	defer mem.Put(keep)
	kernel.Fill(keep, n)
	err = f.rest.Match(batch, keep)
	kernel.OrBits(verdicts, at, arrow.GetBytes(keep), 0, n)
	return passed(err)
}

package join

import (
	"context"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	// Up to fewFolded rows, testing each against all beats searching them. Past mostFolded, binding costs too much.
	fewFolded, mostFolded = 16, 4096
	// A shorter batch is not worth a call for each row of the build side.
	leastFoldedBatch = 64
)

// A foldedRow is a join's condition with the values of one row of the build side written in.
// It is a filter of the probe side, so no pair need be made to test it.
type foldedRow struct {
	place     uint64
	condition *expr.Bound
}

// foldRows returns nil if the condition can fail, or some value has no literal.
func (t *hashTable) foldRows() (rows []foldedRow) {
	if t.Condition == nil || t.rows.Rows > mostFolded || binding.CanFail(t.Condition) || binding.IsVolatile(t.Condition) {
		return nil
	}
	probeSchema, probeNames := t.inputs[t.probe].Schema(), map[string]string{}
	for i, source := range t.Reads {
		if field := t.Pair.Field(i); source.Side == t.probe {
			probeNames[field.Name] = probeSchema.Field(source.Column).Name
		} else if field.Type != cell.Plain(field.Type) || !vector.FamilyOf(field.Type).Is(vector.Flat) {
			return nil
		}
	}
	for c, chunk := range t.rows.Chunks {
		for row := range int(chunk.NumRows()) {
			constants := map[string]any{}
			for i, source := range t.Reads {
				if source.Side == t.Build {
					constants[t.Pair.Field(i).Name] = column.Value(chunk.Column(source.Column), row)
				}
			}
			folded := tree.Restate(binding.Expr(binding.With(t.Condition, constants)), func(name string) (string, bool) { return probeNames[name], true })
			condition, err := expr.BindFilter(folded, probeSchema)
			if err != nil || binding.CanFail(condition) {
				return nil
			}
			rows = append(rows, foldedRow{uint64(c<<column.ChunkShift + row), condition})
		}
	}
	return rows
}

// onlyRowFilter returns what a build side of one row, as a scalar subquery gives, asks of the other's rows; or the zero Expr.
func (t *hashTable) onlyRowFilter() expr.Expr {
	if len(t.folded) != 1 || t.Unmatched[t.probe] {
		return expr.Expr{}
	}
	return binding.Expr(t.folded[0].condition)
}

// tryFolded finds the batch's partners of each row of the build side in turn.
func (p probing) tryFolded(ctx context.Context) error {
	n := int(p.batch.NumRows())
	keep, pairs := mem.Get[uint64](kernel.Words(n)), p.newPairList(ctx, nil)
	defer mem.Put(keep)
	defer pairs.free()
	for _, folded := range p.folded {
		if err := ctx.Err(); err != nil {
			return err
		}
		kernel.Fill(keep, n)
		if folded.condition != nil {
			if err := folded.condition.Match(p.batch, keep); err != nil {
				return err
			}
		}
		for row := range vector.Rows(keep) {
			if pairs.add(row, folded.place) {
				if err := pairs.flush(); err != nil {
					return err
				}
			}
		}
	}
	return pairs.flush()
}

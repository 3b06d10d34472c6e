package join

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A NestedLoop tries a condition on every pair of rows.
type NestedLoop struct {
	Kind      Kind
	Both      *arrow.Schema // the left columns, and then the right
	Condition *expr.Bound
	Sources   []int // in Both, of each column of the result but a last one, which says whether the left row has a match
	Schema    *arrow.Schema
}

// Join holds the right side, and passes the left one by it.
func (j *NestedLoop) Join(env *flow.Env, left, right flow.Stream) flow.Stream {
	return flow.Serial(j.Schema, func(ctx context.Context, emit flow.Emit) error {
		var held []arrow.RecordBatch
		var found [][]bool
		defer func() { column.ReleaseAll(held) }()
		err := right.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			batch.Retain()
			held, found = append(held, batch), append(found, make([]bool, batch.NumRows()))
			return nil
		})
		if err != nil {
			return err
		}
		l := loop{j, env, left.Schema().NumFields(), emit}
		err = left.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			matched := make([]bool, batch.NumRows())
			for i, other := range held {
				if err := l.pairs(ctx, [2]arrow.RecordBatch{batch, other}, [2][]bool{matched, found[i]}); err != nil {
					return err
				}
			}
			return l.alone(Left, batch, matched)
		})
		for i := 0; i < len(held) && err == nil; i++ {
			err = l.alone(Right, held[i], found[i])
		}
		return err
	})
}

type loop struct {
	*NestedLoop
	env         *flow.Env
	leftColumns int
	emit        flow.Emit
}

// take returns a column of Both for some rows of each side, or nulls if that side has no batch.
func (l loop) take(source int, sides [2]arrow.RecordBatch, rows [2][]uint32) (arrow.Array, error) {
	side, i := Left, source
	if source >= l.leftColumns {
		side, i = Right, source-l.leftColumns
	}
	if sides[side] == nil {
		return column.TryConstant(l.env.Allocator, l.Both.Field(source).Type, nil, len(rows[1-side]))
	}
	return column.TryTake(l.env.Allocator, sides[side].Column(i), rows[side])
}

func (l loop) pairs(ctx context.Context, sides [2]arrow.RecordBatch, matched [2][]bool) error {
	width := len(matched[Right])
	for start, all := 0, len(matched[Left])*width; start < all; start += l.env.BatchRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		n := min(l.env.BatchRows, all-start)
		var rows, kept [2][]uint32
		for pair := start; pair < start+n; pair++ {
			rows[Left], rows[Right] = append(rows[Left], uint32(pair/width)), append(rows[Right], uint32(pair%width))
		}
		both, err := column.MapColumns(l.Both, n, func(i int) (arrow.Array, error) { return l.take(i, sides, rows) })
		if err != nil {
			return err
		}
		keep := make([]uint64, kernel.Words(n))
		kernel.Fill(keep, n)
		err = l.Condition.Match(both, keep)
		both.Release()
		if err != nil {
			return err
		}
		for i := range n {
			for side := 0; side < 2 && keep[i/64]>>(i%64)&1 != 0; side++ {
				kept[side], matched[side][rows[side][i]] = append(kept[side], rows[side][i]), true
			}
		}
		if l.Kind.Pairs {
			if err := l.give(sides, kept, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// alone gives the rows of one side that the kind of join keeps without a partner.
func (l loop) alone(side int, batch arrow.RecordBatch, matched []bool) error {
	var sides [2]arrow.RecordBatch
	var rows [2][]uint32
	var marks []any
	for row, has := range matched {
		if has && side == Left && l.Kind.Matched || !has && l.Kind.Unmatched[side] {
			rows[side], marks = append(rows[side], uint32(row)), append(marks, has)
		}
	}
	sides[side] = batch
	return l.give(sides, rows, marks)
}

func (l loop) give(sides [2]arrow.RecordBatch, rows [2][]uint32, marks []any) error {
	out, err := column.MapColumns(l.Schema, slices.Max([]int{len(rows[Left]), len(rows[Right])}), func(i int) (arrow.Array, error) {
		if i == len(l.Sources) {
			return column.FromValues(l.env.Allocator, arrow.FixedWidthTypes.Boolean, marks), nil
		}
		return l.take(l.Sources[i], sides, rows)
	})
	if err != nil {
		return err
	}
	defer out.Release()
	return l.emit(out)
}

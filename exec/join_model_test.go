package exec_test

import (
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A joinCase is a join of two tables whose first column is id. Key i is column i+1 of both,
// and the as-of column is the last key.
type joinCase struct {
	sides  [2]*model.Table
	keys   int
	opts   exec.JoinOptions
	within *big.Rat
}

func (c *joinCase) typeOf(side, key int) arrow.DataType {
	return c.sides[side].Schema.Field(key + 1).Type
}

func isUnmatchable(v any) bool {
	f, _ := v.(float64)
	return v == nil || math.IsNaN(f)
}

// compareKey compares one key of two rows, each of the given side.
func (c *joinCase) compareKey(key, sideA int, a model.Row, sideB int, b model.Row) int {
	if c.typeOf(sideA, key) == c.typeOf(sideB, key) {
		return model.Compare(a[key+1], b[key+1])
	}
	return model.CompareExactly(a[key+1], b[key+1], c.typeOf(sideA, key), c.typeOf(sideB, key))
}

func (c *joinCase) matches(left model.Row) (found []model.Row) {
	for _, right := range c.sides[1].Rows {
		ok := true
		for key := 0; ok && key < c.keys; key++ {
			ok = !isUnmatchable(left[key+1]) && !isUnmatchable(right[key+1]) &&
				(key == len(c.opts.On) || c.compareKey(key, 0, left, 1, right) == 0)
		}
		if ok {
			found = append(found, right)
		}
	}
	if c.opts.AsOf == nil {
		return found
	}
	time, asOf := c.keys-1, c.opts.AsOf
	distance := func(right model.Row) *big.Rat {
		d := new(big.Rat).Sub(model.Exact(left[time+1], c.typeOf(0, time)), model.Exact(right[time+1], c.typeOf(1, time)))
		return d.Abs(d)
	}
	var earlier, later model.Row
	for _, right := range found {
		order := c.compareKey(time, 1, right, 0, left)
		if order == 0 && asOf.Strict || c.within != nil && distance(right).Cmp(c.within) > 0 {
			continue
		}
		if order <= 0 && asOf.Direction != exec.Forward && (earlier == nil || c.compareKey(time, 1, right, 1, earlier) >= 0) {
			earlier = right
		}
		if order >= 0 && asOf.Direction != exec.Backward && (later == nil || c.compareKey(time, 1, right, 1, later) < 0) {
			later = right
		}
	}
	switch {
	case earlier != nil && (later == nil || distance(earlier).Cmp(distance(later)) <= 0):
		return []model.Row{earlier}
	case later != nil:
		return []model.Row{later}
	}
	return nil
}

// pairs joins by nested loops. A side that a row lacks is nil.
func (c *joinCase) pairs() (pairs [][2]model.Row) {
	how, matched := c.opts.How, map[any]bool{}
	for _, left := range c.sides[0].Rows {
		found := c.matches(left)
		switch {
		case len(found) > 0 && how == exec.SemiJoin,
			len(found) == 0 && (how == exec.AntiJoin || how == exec.LeftJoin || how == exec.FullJoin):
			pairs = append(pairs, [2]model.Row{left})
		case how != exec.AntiJoin:
			for _, right := range found {
				pairs, matched[right[0]] = append(pairs, [2]model.Row{left, right}), true
			}
		}
	}
	for _, right := range c.sides[1].Rows {
		if !matched[right[0]] && (how == exec.RightJoin || how == exec.FullJoin) {
			pairs = append(pairs, [2]model.Row{1: right})
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]model.Row) (order int) {
		for key := 0; order == 0 && key < c.keys; key++ {
			order = c.compareKey(key, firstSide(a), a[firstSide(a)], firstSide(b), b[firstSide(b)])
		}
		return order
	})
	return pairs
}

func firstSide(pair [2]model.Row) int {
	if pair[0] == nil {
		return 1
	}
	return 0
}

// result gives the values of the join. A full join's keys are left in the type of their own side.
func (c *joinCase) result(schema *arrow.Schema) *model.Table {
	table, width := &model.Table{Schema: schema}, c.sides[0].Schema.NumFields()
	for _, pair := range c.pairs() {
		row := make(model.Row, width)
		copy(row, pair[0])
		if c.opts.How == exec.RightJoin || pair[0] == nil {
			copy(row[1:], pair[1][1:1+c.keys])
		}
		if c.opts.How != exec.SemiJoin && c.opts.How != exec.AntiJoin {
			right := make(model.Row, c.sides[1].Schema.NumFields())
			copy(right, pair[1])
			row = append(row, slices.Delete(right, 1, 1+len(c.opts.On))...)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

package typed

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// listSummaries are the functions that give one value for a list's items. They skip nulls.
func listSummaries() map[string]function {
	return map[string]function{
		"list_count": onList(func(s site, args []*Node) *Node {
			return s.step(Node{Type: intType, args: args, reads: readsOutline, run: func(c *call) {
				r := c.unranked()
				c.integers(func(i int) int64 { return int64(len(r.present(i))) })
			}})
		}, 0),
		"list_unique, array_unique": onList(func(s site, args []*Node) *Node {
			s.needOrder(args[0])
			return s.step(Node{Type: intType, args: args, run: func(c *call) {
				r := c.ranked(0)
				c.integers(func(i int) int64 { return int64(len(r.distinct(i))) })
			}})
		}, 0),
		"list_min":        onList(func(s site, args []*Node) *Node { return s.extremeItem(args[0], slices.MinFunc) }, 0),
		"list_max":        onList(func(s site, args []*Node) *Node { return s.extremeItem(args[0], slices.MaxFunc) }, 0),
		"list_sum":        onList(func(s site, args []*Node) *Node { return s.sumItems(args[0], false) }, 0),
		"list_avg":        onList(func(s site, args []*Node) *Node { return s.sumItems(args[0], true) }, 0),
		"array_to_string": onList(site.joinItems, 0, vector.Text),
	}
}

// unranked is ranked for the first argument, with the items themselves in place of keys.
func (c *call) unranked() *ranking {
	l := c.lists(0)
	return &ranking{Lists: l, keys: vector.LoadAll(c.Scratch, l.Items)}
}

func (s site) extremeItem(list *Node, pick func([]int32, func(a, b int32) int) int32) *Node {
	s.needOrder(list)
	item := itemOf(list)
	return s.step(Node{Type: item.Type, args: []*Node{list}, run: func(c *call) {
		r, places := c.ranked(0), vector.Alloc[int32](c.Scratch, c.out.Len)
		vector.Keep(c.out.Valid, func(i int) bool {
			items := r.present(i)
			if len(items) > 0 {
				places[i] = pick(items, r.compare)
			}
			return len(items) > 0
		})
		c.out = c.takeItems(r.Lists, places)
	}}).takeMarks(item)
}

// sumItems gives the types that the aggregates sum and avg do.
func (s site) sumItems(list *Node, mean bool) *Node {
	item, t := itemOf(list), intType
	switch {
	case item.family == vector.Null:
		return s.untypedNull(list)
	case item.family == vector.Float, mean && item.family.Is(vector.Number):
		t = floatType
	case mean || !item.family.Is(vector.Number|vector.Bool|vector.Duration):
		refuse(s.at.Args[0], "%s needs a list of numbers, but %s", s.at.Text, describe(list))
	case item.family == vector.Unsigned:
		t = uintType
	case item.family == vector.Decimal:
		t, _ = decimalResult(widest, scaleOf(item.Type), item)
	case item.family == vector.Duration:
		t = item.Type
	}
	unit := math.Pow10(int(scaleOf(item.Type)))
	return s.step(Node{Type: t, args: []*Node{list}, fails: t != floatType || item.Type.ID() == arrow.DECIMAL256, run: func(c *call) {
		r := c.unranked()
		c.out = vector.Build(c.Scratch, c.node.family, c.out.Len, c.out.Valid, func(i int) (sum vector.Value) {
			items := r.present(i)
			for _, item := range items {
				v := r.keys.Value(int(item))
				sum.Exact, sum.Float = sum.Exact.Add(v.Exact), sum.Float+v.Float
				if r.keys.Wide != nil && (sum.Exact.Compare(vector.Highest) > 0 || sum.Exact.Compare(vector.Lowest) < 0) { // it could wrap around
					c.fail(i, ErrOverflow)
					return sum
				}
			}
			if len(items) == 0 {
				vector.Clear(c.out.Valid, i)
			} else if mean {
				sum.Float = (sum.Float + sum.Exact.Estimate()/unit) / float64(len(items))
			}
			return sum
		})
		if t != floatType {
			c.holdTo(limitsOf(t))
		}
	}})
}

// joinItems gives empty text for an empty list, and null for one of nulls alone.
func (s site) joinItems(args []*Node) *Node {
	item := itemOf(args[0])
	args[0] = s.withItems(args[0], item, s.convert(item, textType))
	return s.step(Node{Type: textType, args: args, run: func(c *call) {
		r, most := c.unranked(), c.MostText()
		c.text(func(dst []byte, i int) []byte {
			items := r.present(i)
			if len(items) == 0 && r.Len(i) > 0 {
				vector.Clear(c.out.Valid, i)
			}
			for k := 0; k < len(items) && len(dst) <= most; k++ {
				if k > 0 {
					dst = append(dst, c.args[1].Text(i)...)
				}
				dst = append(dst, r.keys.Text(int(items[k]))...)
			}
			return dst
		})
	}})
}

package plan

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// SampleRows keeps the rows with the lowest lots, and puts them back in order.
// The sorts do the storing, so a sample of any size spills as they do.
type SampleRows struct {
	Count int64
	Seed  uint64
}

func (c SampleRows) Bind(inputs []*Relation) (*Relation, error) {
	draw := newDraw(inputs[0].Node, c.Seed)
	byLot := inputs[0].Then(draw).Then(Sort{Keys: ascending([]ID{draw.Lot}), Top: NoLimit})
	kept, err := Limit{Count: c.Count}.Bind([]*Relation{byLot})
	if err != nil {
		return nil, err
	}
	return kept.Then(Sort{Keys: ascending([]ID{draw.Position}), Top: NoLimit}).project(Passing(inputs[0].ids)), nil
}

// SampleFraction keeps the rows whose lots are below Fraction.
type SampleFraction struct {
	Fraction float64
	Seed     uint64
}

func (c SampleFraction) Bind(inputs []*Relation) (*Relation, error) {
	if !(c.Fraction >= 0 && c.Fraction <= 1) { // NaN too
		return nil, fmt.Errorf("a fraction of the rows must be from 0 to 1, not %v", c.Fraction)
	}
	draw := newDraw(inputs[0].Node, c.Seed)
	kept := inputs[0].Then(draw).Then(Filter{Condition: draw.Lot.Ref().Lt(expr.Lit(c.Fraction))})
	return kept.project(Passing(inputs[0].ids)), nil
}

// A Draw adds to each row a lot, which is uniform from 0 up to 1, and its position.
type Draw struct {
	Lot, Position ID
	Seed          uint64
	// Round counts the draws below it, so that a sample of a sample has fresh lots under the same seed.
	Round uint64
}

func newDraw(input *Node, seed uint64) Draw {
	s := Draw{
		Lot:      input.Catalog.Add(arrow.Field{Name: "lot", Type: arrow.PrimitiveTypes.Float64}),
		Position: input.Catalog.Add(arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Int64}),
		Seed:     seed,
	}
	input.Walk(func(n *Node) {
		if _, ok := n.Step.(Draw); ok {
			s.Round++
		}
	})
	return s
}

func (s Draw) Columns(n *Node) []ID { return append(n.Inputs[0].Columns(), s.Lot, s.Position) }
func (s Draw) Prune(Set) Step       { return s }
func (Draw) Needs(int) Needs        { return Needs{Order: NeedsPositions} }
func (Draw) Gives() Gives           { return Gives{Rows: SameRows, Order: InputOrder} }

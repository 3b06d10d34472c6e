package physical

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/cell"
)

// A Spell adds the JSON text of a column.
type Spell struct{ Column int }

func init() {
	register(func(n *plan.Node, s plan.Spell) Spell { return Spell{inputIndices(n, 0)(s.Of)} })
}

func (s Spell) Describe(n *Node) (string, string) { return "spell", n.Schema.Field(s.Column).Name }

func (s Spell) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return flow.Map(inputs[0], n.Schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		texts := array.NewBinaryBuilder(env.Allocator, arrow.BinaryTypes.LargeBinary)
		defer texts.Release()
		spell := cell.JSONFormatter(batch.Column(s.Column))
		var text []byte
		for row := range int(batch.NumRows()) {
			text = spell(text[:0], row)
			texts.Append(text)
		}
		return flow.Widen(n.Schema, batch, int(batch.NumCols()), func(int) (arrow.Array, error) { return texts.NewArray(), nil }, emit)
	}, nil), nil
}

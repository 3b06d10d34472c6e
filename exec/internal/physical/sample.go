package physical

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A Draw adds to each row a random lot and its position.
type Draw struct{ Seed, Round uint64 }

func init() { register(func(_ *plan.Node, s plan.Draw) Draw { return Draw{s.Seed, s.Round} }) }

func (s Draw) Describe(*Node) (string, string) {
	return "draw", fmt.Sprint("lot, position with seed ", s.Seed)
}

func (s Draw) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return flow.Serial(n.Schema, func(ctx context.Context, emit flow.Emit) error {
		// ChaCha8's output is specified, so every worker draws alike, and near seeds are unrelated.
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], s.Seed)
		binary.LittleEndian.PutUint64(key[8:], s.Round)
		random := rand.NewChaCha8(key)

		lots, positions := array.NewFloat64Builder(env.Allocator), array.NewInt64Builder(env.Allocator)
		defer lots.Release()
		defer positions.Release()
		added := []array.Builder{lots, positions}
		var position int64
		return inputs[0].InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			lots.Reserve(int(batch.NumRows()))
			positions.Reserve(int(batch.NumRows()))
			for range batch.NumRows() {
				lots.UnsafeAppend(float64(random.Uint64()>>11) / (1 << 53))
				positions.UnsafeAppend(position)
				position++
			}
			return flow.Widen(n.Schema, batch, int(batch.NumCols()), func(i int) (arrow.Array, error) { return added[i].NewArray(), nil }, emit)
		})
	}), nil
}

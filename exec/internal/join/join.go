package join

import (
	"context"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
)

// Join joins two streams. Unless env.Unordered, the result is ordered by the keys, nulls last,
// and then by the left rows' order and the right rows'.
func Join(env *flow.Env, spec *Spec, left, right flow.Stream) flow.Stream {
	return flow.Hinted(spec.Schema, func(ctx context.Context, wanted flow.Hint, run func(flow.Stream) error) error {
		inputs := [2]flow.Stream{left, right}
		switch partitioned, err := joinPartitioned(ctx, env, spec, inputs); {
		case err != nil:
			return err
		case partitioned != nil:
			return run(partitioned)
		}
		j := joiner{Spec: spec, env: env, wanted: wanted}
		j.checkSize = j.warn
		return j.run(ctx, inputs, run)
	})
}

// A joiner is one run of a join.
type joiner struct {
	*Spec
	env    *flow.Env
	wanted flow.Hint // by the consumer
	// checkSize is called before a merge gives rows, with a bound on its pairs and a way to count them.
	checkSize func(most float64, count func() (tally, error)) error

	store   *order.Store
	sides   [2]*order.Side
	dropFar distanceFilter // nil unless an as-of join needs distances
}

func (j *joiner) run(ctx context.Context, raw [2]flow.Stream, run func(flow.Stream) error) (err error) {
	if j.AsOf != nil {
		key := j.Keys[len(j.Keys)-1]
		j.dropFar, err = newDistanceFilter(j.AsOf, raw[Left].Schema().Field(key[Left]), raw[Right].Schema().Field(key[Right]))
		if err != nil {
			return err
		}
	}
	j.store = order.NewStore(j.env)
	defer j.store.Close()
	var inputs [2]keyed
	for side := range inputs {
		inputs[side] = withKeys(j.Spec, raw, side)
		j.sides[side] = j.store.NewSide(inputs[side].Schema(), inputs[side].keys, j.Pairs && j.AsOf == nil)
	}
	first, second := Right, Left
	if j.Rows[Left] >= 0 && (j.Rows[Left] < j.Rows[Right] || j.Rows[Right] < 0 && j.Rows[Left] <= fewRows) {
		first, second = Left, Right
	}
	if err := j.sides[first].Collect(ctx, inputs[first]); err != nil {
		return err
	}
	if !j.env.Plain && !j.store.Spilled() {
		if j.sides[first].Rows == 0 && !j.Unmatched[second] {
			return run(flow.FromBatches(j.env, j.Schema))
		}
		if done, err := j.tryProbe(ctx, first, inputs, run); done || err != nil {
			return err
		}
		j.pushFilter(ctx, first, inputs[second])
	}
	if err := j.sides[second].Collect(ctx, inputs[second]); err != nil {
		return err
	}
	if j.store.Spilled() {
		return j.runSpilled(ctx, run)
	}
	m, err := j.newMerger(ctx, [2]*order.Table{&j.sides[Left].Table, &j.sides[Right].Table}, j.env.Threads)
	if err != nil {
		return err
	}
	defer m.release()
	if err := j.checkSize(m.mostPairs(), func() (tally, error) { return m.tally(ctx, j.env.Threads) }); err != nil {
		return err
	}
	tasks := m.tasks()
	return run(flow.Tasks(j.env, j.Schema, len(tasks), func(_ context.Context, _, i int, emit flow.Emit) error {
		return m.run(tasks[i], emit)
	}))
}

// fewRows is a side that is small whatever the size of the other.
const fewRows = 256 << 10

// isSmall reports whether a side that is in memory is small against the other.
func (j *joiner) isSmall(side int) bool {
	rows, others := j.sides[side].Rows, j.Rows[1-side]
	return rows <= fewRows || rows <= others/2
}

package join

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/keys"
)

var (
	errRepeats = errors.New("a key is on many rows")
	errCounted = errors.New("the pairs are counted")
)

// warnPartitioned gives the notice for the whole of a join that goes partition by partition. No partition
// has been read yet, so it takes a look at the keys alone: at each partition's smaller side, and
// only if a key repeats enough there, at both.
func warnPartitioned(ctx context.Context, env *flow.Env, spec *Spec, partitions []partition) error {
	if !spec.multiplies() || !slices.ContainsFunc(partitions, partition.mayBlowUp) {
		return nil
	}
	ofKeys := &Spec{Kind: spec.Kind, Keys: spec.KeysOnly.Keys, PartitionedBy: spec.PartitionedBy, Schema: arrow.NewSchema(nil, nil)}
	partitions, rows, err := pairPartitions(ctx, ofKeys, spec.KeysOnly.Inputs)
	if err != nil {
		return err
	}
	err = flow.Parallel(ctx, env.Threads, len(partitions), func(ctx context.Context, _, i int) error {
		if !partitions[i].mayBlowUp() {
			return nil
		}
		return partitions[i].withJoiner(env, ofKeys, func(j *joiner, inputs [2]flow.Stream) error { return j.findRepeats(ctx, inputs) })
	})
	if !errors.Is(err, errRepeats) {
		return err
	}
	plain := *env
	plain.Plain = true // so that each partition is merged, and all its rows are counted
	tallies, sizes := make([]tally, len(partitions)), make([][2]int64, len(partitions))
	err = flow.Parallel(ctx, env.Threads, len(partitions), func(ctx context.Context, _, i int) error {
		return partitions[i].withJoiner(&plain, ofKeys, func(j *joiner, inputs [2]flow.Stream) error {
			j.checkSize = func(_ float64, count func() (tally, error)) (err error) {
				sizes[i] = [2]int64{j.sides[Left].Rows, j.sides[Right].Rows}
				if tallies[i], err = count(); err != nil {
					return err
				}
				return errCounted
			}
			if err := j.run(ctx, inputs, nil); !errors.Is(err, errCounted) {
				return err
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	for _, size := range sizes {
		rows[Left], rows[Right] = rows[Left]+size[Left], rows[Right]+size[Right]
	}
	sum(tallies).report(env, rows)
	return nil
}

func (p partition) mayBlowUp() bool {
	few := func(part flow.Partition) bool { return part.Rows >= 0 && part.Rows <= blowUp }
	return !few(p[Left]) && !few(p[Right])
}

// findRepeats returns errRepeats unless no key is on over blowUp rows of the smaller side.
func (j *joiner) findRepeats(ctx context.Context, inputs [2]flow.Stream) error {
	small := Right
	if j.Rows[Left] < j.Rows[Right] {
		small = Left
	}
	store, in := order.NewStore(j.env), withKeys(j.Spec, inputs, small)
	defer store.Close()
	side := store.NewSide(in.Schema(), in.keys, false)
	if err := side.Collect(ctx, in); err != nil || side.Rows <= blowUp {
		return err
	}
	if store.Spilled() || !j.env.Budget.TryTake(side.Rows*keys.LookupBytesPerRow) {
		return errRepeats
	}
	workers := order.Workers(ctx, j.env.Threads)
	lookup, err := keys.NewLookup(keys.New(side.Table.Chunks, side.Keys), workers)
	if err != nil {
		return err
	}
	repeats, err := lookup.RepeatsOver(blowUp, workers)
	if repeats {
		return errRepeats
	}
	return err
}

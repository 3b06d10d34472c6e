package join

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/keys"
)

// A job is a part of a spilled join that fits in memory.
type job struct {
	left order.Load
	// With several, they all have the left rows' one key, and each left row goes through them in turn.
	right []order.Load
	// counted marks a job whose matches are in the plan's tallies.
	counted bool
}

type spillPlan struct {
	jobs    []job
	tallies []tally
}

func (j *joiner) runSpilled(ctx context.Context, run func(flow.Stream) error) error {
	if err := j.store.Finish(ctx); err != nil {
		return err
	}
	ranges, err := j.store.KeyRanges(ctx, slices.Concat(j.sides[Left].Runs, j.sides[Right].Runs))
	if err != nil {
		return err
	}
	var plan spillPlan
	for _, r := range ranges {
		if err := cmp.Or(ctx.Err(), j.planRange(&plan, r)); err != nil {
			return err
		}
	}
	var norms [2]float64
	for side := range norms {
		for _, run := range j.sides[side].Runs {
			norms[side] += run.Norm
		}
	}
	if err := j.checkSize(norms[Left]*norms[Right], func() (tally, error) { return j.tallyPlan(ctx, &plan) }); err != nil {
		return err
	}
	return run(flow.Tasks(j.env, j.Schema, len(plan.jobs), func(ctx context.Context, _, i int, emit flow.Emit) error {
		return j.mergeJob(ctx, plan.jobs[i], func(m *merger) error {
			for _, t := range m.tasks() {
				if err := m.run(t, emit); err != nil {
					return err
				}
			}
			return nil
		})
	}))
}

func (j *joiner) planRange(plan *spillPlan, r order.KeyRange) error {
	left, right := r.Of(j.sides[Left].Runs), r.Of(j.sides[Right].Runs)
	if j.AsOf != nil {
		right = r.Around(j.sides[Right].Runs)
	}
	switch hasLeft, hasRight := len(left.Blocks) > 0, len(right.Blocks) > 0; {
	case !hasLeft && !j.Unmatched[Right], !hasRight && !j.Unmatched[Left]:
	case !r.OneKey:
		plan.jobs = append(plan.jobs, job{left: left, right: []order.Load{right}})
	case j.AsOf != nil:
		plan.add(left.Split(j.store.RangeBytes/2), right)
	default:
		return j.planOneKey(plan, [2]order.Load{left, right})
	}
	return nil
}

func (p *spillPlan) add(lefts []order.Load, right ...order.Load) {
	for _, left := range lefts {
		p.jobs = append(p.jobs, job{left, right, true})
	}
}

// planOneKey streams the product of a key that has too many rows for a range.
func (j *joiner) planOneKey(plan *spillPlan, loads [2]order.Load) (err error) {
	var t tally
	for side := range loads {
		if loads[side], t.rows[side], err = j.sides[side].Count(loads[side]); err != nil {
			return err
		}
	}
	if t.worst() > 0 {
		sample, err := j.sides[Left].Read(loads[Left].Split(0)[0])
		if err != nil {
			return err
		}
		if keys.Of(sample.Chunks[0], j.sides[Left].Keys).Unmatchable() == nil {
			t.pairs, t.key = t.worst(), j.spellKey(sample, 0)
			plan.tallies = append(plan.tallies, t)
		}
		sample.Release()
	}
	half := j.store.RangeBytes / 2
	lefts, rights := loads[Left].Split(min(half, smallJob)), loads[Right].Split(half)
	switch {
	case t.pairs > 0 && j.Pairs:
		plan.add(lefts, rights...)
	case t.pairs > 0 && j.Matched:
		plan.add(lefts, loads[Right].Split(0)[0])
	case t.pairs == 0:
		if j.Unmatched[Left] {
			plan.add(lefts, order.Load{})
		}
		for i := 0; j.Unmatched[Right] && i < len(rights); i++ {
			plan.add([]order.Load{{}}, rights[i])
		}
	}
	return nil
}

// smallJob is enough bytes to make a job worth its start.
const smallJob = 8 << 20

// mergeJob passes the mergers that make up a job, in order.
func (j *joiner) mergeJob(ctx context.Context, job job, use func(*merger) error) error {
	merge := func(left *order.Table, load order.Load) error {
		right, err := j.sides[Right].Read(load)
		if err != nil {
			return err
		}
		defer right.Release()
		m, err := j.newMerger(ctx, [2]*order.Table{left, right}, 1)
		if err != nil {
			return err
		}
		defer m.release()
		return use(m)
	}
	left, err := j.sides[Left].Read(job.left)
	if err != nil {
		return err
	}
	defer left.Release()
	if len(job.right) == 1 {
		return merge(left, job.right[0])
	}
	for _, chunk := range left.Chunks {
		for row := range chunk.NumRows() {
			one := &order.Table{Schema: left.Schema, Chunks: []arrow.RecordBatch{chunk.NewSlice(row, row+1)}, Rows: 1}
			for i := 0; err == nil && i < len(job.right); i++ {
				err = merge(one, job.right[i])
			}
			one.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *joiner) tallyPlan(ctx context.Context, plan *spillPlan) (tally, error) {
	tallies := make([]tally, len(plan.jobs))
	err := flow.Parallel(ctx, j.env.Threads, len(tallies), func(ctx context.Context, _, i int) error {
		if plan.jobs[i].counted {
			return nil
		}
		return j.mergeJob(ctx, plan.jobs[i], func(m *merger) (err error) {
			tallies[i], err = m.tally(ctx, 1)
			return err
		})
	})
	return sum(append(tallies, plan.tallies...)), err
}

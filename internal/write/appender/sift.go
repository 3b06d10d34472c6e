package appender

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write"
)

// mostTrials bounds the search for bad rows. Past it, some that fail together are rejected together.
const mostTrials = 4096

// A sieve halves rows until those that a dry run fails on are alone.
type sieve struct {
	kind   *kind
	trial  *write.Write
	trials int
	good   [][]arrow.RecordBatch // each passes by itself
	bad    []Rejection
}

// sift is for the first group that is left, whose write has failed. If that is for its rows, it leaves
// in its place those that can be written. Otherwise it returns the write's error.
func (r *round) sift(ctx context.Context, cause error) error {
	g := r.left[0]
	if !blamesRows(ctx, cause) {
		return cause
	}
	s := &sieve{kind: g.kind}
	var err error
	if s.trial, err = r.beginTrial(ctx, g.kind); errors.Is(err, write.ErrMismatch) {
		r.left = r.left[1:]
		r.reject(g, g.batches, err)
		return nil
	} else if err != nil {
		return cause
	}
	defer s.trial.Close()
	if s.try(ctx, g.batches) != nil || len(s.bad) == 0 && len(s.good) == 1 {
		return cause
	}
	if len(s.bad) > 0 && len(s.good) > 0 { // otherwise they fail only together, as when they make too many partitions
		s.good = [][]arrow.RecordBatch{slices.Concat(s.good...)}
	}
	groups := make([]*group, len(s.good))
	r.mu.Lock()
	for i, batches := range s.good {
		groups[i] = newGroup(g.kind, batches)
		r.held += groups[i].bytes
	}
	r.mu.Unlock()
	r.left = slices.Concat(groups, r.left[1:])
	r.reject(g, nil, nil)
	for _, bad := range s.bad {
		r.reject(new(group), []arrow.RecordBatch{bad.Rows}, bad.Err)
	}
	return nil
}

// blamesRows rules out the faults of the dataset, its disk and the caller.
func blamesRows(ctx context.Context, err error) bool {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	_, ofFile := errors.AsType[*format.Error](err)
	return ctx.Err() == nil && !ofDisk && !ofFile && !errors.Is(err, fragment.ErrChanged) && !errors.Is(err, commit.ErrBusy)
}

func (s *sieve) try(ctx context.Context, batches []arrow.RecordBatch) error {
	s.trials++
	_, err := store(ctx, s.trial, s.kind, batches)
	switch {
	case err == nil:
		s.good = append(s.good, batches)
		return nil
	case !blamesRows(ctx, err):
		return err
	case s.trials > mostTrials || countRows(batches) == 1:
		return s.setAside(batches, err)
	case len(batches) == 1:
		whole, rows := batches[0], batches[0].NumRows()
		batches = []arrow.RecordBatch{whole.NewSlice(0, rows/2), whole.NewSlice(rows/2, rows)}
	}
	if err := s.try(ctx, batches[:len(batches)/2]); err != nil {
		return err
	}
	return s.try(ctx, batches[len(batches)/2:])
}

// setAside copies the rows, since a slice would keep the whole of its batch in memory.
func (s *sieve) setAside(batches []arrow.RecordBatch, why error) error {
	for _, batch := range batches {
		own, err := column.ConcatBatches(memory.DefaultAllocator, []arrow.RecordBatch{batch})
		if err != nil {
			return err
		}
		s.bad = append(s.bad, Rejection{own, why})
	}
	return nil
}

package appender

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write"
)

// After a commit has failed, the committer pauses for ever longer, between these.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// commitWhenDue is the committer. Whatever changes when a commit is due nudges it.
func (a *Appender) commitWhenDue(ctx context.Context) {
	for {
		select {
		case <-a.stop:
			return
		case <-a.wake:
		case <-a.whenDue():
			_, _ = a.Commit(ctx) // OnCommit hears of it, and the rows stay
		}
	}
}

// whenDue returns nil if only more rows can make a commit due.
func (a *Appender) whenDue() <-chan time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.pause > 0:
		return time.After(a.pause - time.Since(a.failedAt))
	case a.hasEnough():
		return time.After(0)
	case a.pending.rows > 0 && a.opts.CommitAfter > 0:
		return time.After(a.opts.CommitAfter - time.Since(a.since))
	}
	return nil
}

// A round is one commit: a write for each kind of rows.
type round struct {
	*Appender
	left   []*group // not yet written
	result write.Result
	busy   bool // the first of them is being written
}

// A doubt is rows whose write may or may not have been published.
type doubt struct {
	*group
	err *write.Uncertain
}

func (a *Appender) Commit(ctx context.Context) (write.Result, error) {
	select {
	case a.turn <- struct{}{}:
	case <-ctx.Done():
		return write.Result{}, ctx.Err()
	}
	r := &round{Appender: a}
	tried, err := r.run(ctx)
	if err == nil {
		a.mu.Lock()
		err = a.rejection()
		a.mu.Unlock()
	}
	if tried && a.opts.OnCommit != nil {
		a.opts.OnCommit(r.result, err)
	}
	return r.result, err
}

// run gives up the turn, once what it has not written is pending again.
func (r *round) run(ctx context.Context) (tried bool, err error) {
	r.mu.Lock()
	since := r.since
	r.left, r.pending = r.pending.groups, queue{}
	r.mu.Unlock()
	r.nudge()
	defer func() {
		if r.busy { // a write that panics may have been published
			r.reject(r.left[0], r.left[0].batches, fmt.Errorf("%w: %w", pipeline.ErrPanicked, commit.ErrUncertain))
			r.left = r.left[1:]
		}
		r.end(since, err, ctx.Err() != nil)
		<-r.turn
	}()
	tried = len(r.left) > 0 || r.doubt != nil
	err = r.resolveDoubt(ctx)
	for err == nil && len(r.left) > 0 {
		err = r.writeNext(ctx)
	}
	return tried, pipeline.Ended(ctx, err)
}

func (r *round) end(since time.Time, err error, cancelled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.left) > 0 {
		r.pending.putBack(r.left)
		r.since = since
	}
	switch {
	case err == nil:
		r.pause = 0
	case cancelled && r.doubt == nil: // that is no fault of the dataset, nor any concern of other callers
		err = nil
	default:
		r.pause, r.failedAt = min(max(2*r.pause, firstPause), longestPause), time.Now()
	}
	r.endAttempt(err)
	r.nudge()
}

// writeNext writes the first group that is left, or else learns why it cannot be.
func (r *round) writeNext(ctx context.Context) error {
	g := r.left[0]
	r.busy = true
	result, err := r.write(ctx, g)
	r.busy = false
	if uncertain, ok := errors.AsType[*write.Uncertain](err); ok {
		r.doubt, r.left = &doubt{g, uncertain}, r.left[1:]
		if r.resolveDoubt(ctx) == nil && (len(r.left) == 0 || r.left[0] != g) {
			return nil
		}
		return err
	}
	if err != nil {
		return r.sift(ctx, err)
	}
	r.left = r.left[1:]
	r.written(g, result)
	return nil
}

func (r *round) write(ctx context.Context, g *group) (write.Result, error) {
	w, err := write.Begin(ctx, r.dest, r.opts.Write, g.kind.input, nil)
	if err != nil {
		return write.Result{}, err
	}
	defer w.Close()
	return store(ctx, w, g.kind, g.batches)
}

func store(ctx context.Context, w *write.Write, k *kind, batches []arrow.RecordBatch) (write.Result, error) {
	rows := pipeline.Reader(k.input.Schema, func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	})
	defer rows.Release()
	return w.Store(ctx, rows)
}

func (r *round) written(g *group, result write.Result) {
	total := &r.result
	total.Rows, total.Bytes, total.SpilledBytes = total.Rows+result.Rows, total.Bytes+result.Bytes, total.SpilledBytes+result.SpilledBytes
	total.Files, total.Partitions, total.RemovedFiles = total.Files+result.Files, total.Partitions+result.Partitions, total.RemovedFiles+result.RemovedFiles
	r.kinds.forget(func(v *write.Vetter) bool { return !v.Joins })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held -= g.bytes
}

// resolveDoubt comes before any other write, whose files would hide the answer.
func (r *round) resolveDoubt(ctx context.Context) error {
	d := r.doubt
	if d == nil {
		return nil
	}
	outcome, err := d.err.Resolve(ctx)
	if err != nil {
		return err
	}
	r.doubt = nil
	switch outcome {
	case write.Published:
		r.written(d.group, write.Result{Rows: countRows(d.batches)})
	case write.NotPublished:
		r.left = slices.Insert(r.left, 0, d.group)
	default:
		r.reject(d.group, d.batches, d.err)
	}
	return nil
}

// reject sets batches aside in place of a group, which may be empty.
func (r *round) reject(g *group, batches []arrow.RecordBatch, why error) {
	r.kinds.forget(func(*write.Vetter) bool { return true })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held -= g.bytes
	for _, batch := range batches {
		r.rejected, r.held = append(r.rejected, Rejection{batch, why}), r.held+column.Bytes(batch)
	}
}

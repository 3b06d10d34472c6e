package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
)

const (
	// diskGrace is how long a free lock on a disk is left to the first in the queue.
	diskGrace = 250 * time.Millisecond
	// quietWait is how long a writer waits before it says so.
	quietWait = 3 * time.Second
)

// Options tunes a transaction. The zero value does not wait.
type Options struct {
	// Deadline is when to stop waiting for other writers, and fail with [ErrBusy].
	Deadline time.Time
	// Thorough has Close wait until it is known of each workspace whether its writer is alive.
	Thorough bool
	// Notify hears what the user should know. It may be nil.
	Notify func(string)
}

// A contender wants one lock. Its methods do not wait, and fail with [ErrBusy].
type contender interface {
	// look changes nothing, and passes unless it knows that the lock is held.
	look(context.Context) error
	take(context.Context) error
}

// A queue gives a lock to its writers in the order in which they came. Each has a ticket, an empty
// file whose name starts with its number.
//
// It is only for fairness, so nothing in it can fail a write. A writer that leaves a free lock
// untaken is passed over and loses its ticket, which it puts back if it is alive.
type queue struct {
	fs     afero.Fs
	dir    string
	grace  time.Duration
	ticket string // empty until the writer has joined
	exists bool   // the directory has been seen
}

func newQueue(fsys afero.Fs, dataset string) *queue {
	q := &queue{fs: fsys, dir: paths.Join(dataset, queueName), grace: diskGrace}
	if paths.IsURL(dataset) {
		q.grace = ObjectLease / 10
	}
	return q
}

// await takes a lock in its turn.
func await(ctx context.Context, fsys afero.Fs, dir string, c contender, o Options) error {
	q := newQueue(fsys, dir)
	defer q.leave(ctx)
	var first string // the first ticket, since when it has been so, and whether the lock was then free
	began, since, wasFree := time.Now(), time.Now(), false
	for busy, late := ErrBusy, 0; ; {
		isLate := !time.Now().Before(o.Deadline)
		ahead := q.ahead(ctx)
		if len(ahead) > 0 && ahead[0] != first {
			first, since, wasFree = ahead[0], time.Now(), false
		}
		mayTake := len(ahead) == 0 || isLate
		if mayTake || time.Since(since) > q.grace {
			err := c.look(ctx)
			if err == nil && (mayTake || wasFree) {
				if err = c.take(ctx); err == nil {
					q.remove(ctx, ahead...)
					return nil
				}
			}
			if err != nil && !errors.Is(err, ErrBusy) {
				return err
			} else if err != nil {
				busy = err
			}
			if !mayTake {
				since, wasFree = time.Now(), err == nil
			}
		}
		if isLate {
			// Two that start together may see each other, and must get the chance to part ways.
			late++
			if late == claimAttempts {
				return fmt.Errorf("%s: %w; %w", dir, busy, remedy.New("hive.WriteOptions.Wait", "", "says how long to wait for it"))
			}
		} else if q.ticket == "" {
			q.join(ctx, ahead)
		}
		if o.Notify != nil && time.Since(began) > quietWait {
			o.Notify("waiting: " + busy.Error())
			o.Notify = nil
		}
		pause := min(q.grace/128<<late+time.Since(since)/8, q.grace/8)
		if err := pipeline.Sleep(ctx, pause/2+mathrand.N(pause/2)); err != nil {
			return err
		}
	}
}

// ahead returns the tickets that go first, in order: all of them, to one who has none.
func (q *queue) ahead(ctx context.Context) (tickets []string) {
	entries, err := store.New(q.fs).Names(ctx, q.dir, math.MaxInt)
	q.exists = q.exists || err == nil
	for _, entry := range entries {
		tickets = append(tickets, entry.Name)
	}
	slices.Sort(tickets)
	if q.ticket == "" {
		return tickets
	}
	place, found := slices.BinarySearch(tickets, q.ticket)
	if !found {
		q.put(ctx)
	}
	return tickets[:place]
}

func (q *queue) join(ctx context.Context, ahead []string) {
	var last uint64
	if len(ahead) > 0 {
		_, _ = fmt.Sscanf(ahead[len(ahead)-1], "%d-", &last)
	}
	q.ticket = fmt.Sprintf("%016d-%s", last+1, rand.Text())
	q.put(ctx)
}

func (q *queue) put(ctx context.Context) {
	path := paths.Join(q.dir, q.ticket)
	if objects := store.Objects(q.fs, path); objects != nil {
		_, _ = objects.SwapObject(context.WithoutCancel(ctx), path, "", nil) // or it might land after its removal
		return
	}
	q.exists = true
	if q.fs.Mkdir(q.dir, 0o777) == nil {
		// Whoever may write to the dataset may join.
		if info, err := q.fs.Stat(paths.Dir(q.dir)); err == nil {
			_ = usable(access.Model{Access: access.Of(info)}).Apply(q.fs, q.dir)
		}
	}
	_ = afero.WriteFile(q.fs, path, nil, 0o666)
}

func (q *queue) remove(ctx context.Context, tickets ...string) {
	for _, ticket := range tickets {
		path := paths.Join(q.dir, ticket)
		if objects := store.Objects(q.fs, path); objects != nil {
			_ = objects.RemoveObject(context.WithoutCancel(ctx), path, "")
		} else {
			_ = remove(q.fs, path)
		}
	}
}

func (q *queue) leave(ctx context.Context) {
	if q.ticket != "" {
		q.remove(ctx, q.ticket)
	}
	if q.exists && !paths.IsURL(q.dir) {
		_ = removeIfEmpty(q.fs, q.dir)
	}
}

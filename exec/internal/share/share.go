// Package share divides one memory limit among the actions that run at once.
//
// An operator sizes its tables by its budget when it starts, so memory is granted once, up front.
// How much an action needs is seldom known by then, so one that finds the memory taken tries a little:
//
//	stores nothing ─────────────────────────────────────────▶ runs
//	stores rows ─┬─ no large grant is out ──────────────────▶ runs with all that is free
//	             └─ runs with a small grant ─ would spill ─▶ waits its turn, holding nothing
//
// Nobody waits for an action that has stalled, since its caller may be the very one that waits.
// The next in line then gets half of what the stalled ones leave, and spills.
package share

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

const (
	// A small grant is a sixteenth of the limit, and together they may pass the limit by a quarter.
	smallShare     = 16
	mostSmallBytes = 256 << 20
	// An action that has taken in so many rows within a small grant is long, and not large.
	// It then leaves its place to another.
	trialRows = 1 << 20

	// An action has stalled if its caller has kept one batch for awayOnce, or all of them for
	// patience, or if it has shown no work for patience.
	awayOnce = 200 * time.Millisecond
	patience = 2 * time.Second
)

// A Pool is the memory and the threads of some actions.
type Pool struct {
	Limit int64
	// Cached is the part of the limit that caches may take.
	Cached *mem.Budget
	Crew   *pipeline.Crew

	mu      sync.Mutex
	grants  []*Grant
	waiting []*Grant // in the order of their coming
}

// NewPool returns a pool of so many bytes and threads.
func NewPool(limit int64, threads int) *Pool {
	return &Pool{Limit: limit, Cached: mem.NewBudget(limit / 2), Crew: pipeline.NewCrew(threads)}
}

// Available returns the memory that the caches leave.
func (p *Pool) Available() int64 { return p.Limit - p.Cached.Used() }

// SmallBytes returns the size of a small grant.
func (p *Pool) SmallBytes() int64 { return max(1, min(p.Limit/smallShare, mostSmallBytes)) }

// A Need is what is known of an action's use of memory.
type Need uint8

const (
	Streams Need = iota // it stores no rows
	Small               // it may: it gets a small grant, unless nobody has or wants a large one
	Large
)

// A Gauge shows how far an action has come. Any goroutine may call it.
type Gauge interface {
	// Rows counts those that its operators have passed on or spilled.
	Rows() int64
	// Held returns about how much memory it holds.
	Held() int64
}

// A Grant is one action's part of a pool.
type Grant struct {
	Bytes int64
	Need  Need

	pool     *Pool
	gauge    Gauge
	admitted chan struct{}
	rows     int64 // as last seen
	rowsAt   time.Time

	awaySince atomic.Pointer[time.Time]
	awayTotal atomic.Int64
}

// Acquire returns a grant, which must be released. It fails only when ctx ends.
func (p *Pool) Acquire(ctx context.Context, need Need, gauge Gauge) (*Grant, error) {
	g := &Grant{Need: need, pool: p, gauge: gauge, admitted: make(chan struct{})}
	p.update(func() { p.waiting = append(p.waiting, g) })
	for {
		select {
		case <-g.admitted:
			return g, nil
		case <-ctx.Done():
			g.Release()
			return nil, ctx.Err()
		case <-time.After(awayOnce / 4): // nothing announces a stall
			p.update(func() {})
		}
	}
}

// Release returns the memory. It may be called again.
func (g *Grant) Release() {
	p := g.pool
	p.update(func() {
		if i := slices.Index(p.grants, g); i >= 0 {
			p.grants = slices.Delete(p.grants, i, i+1)
			p.Crew.Leave()
		}
		p.waiting = slices.DeleteFunc(p.waiting, func(other *Grant) bool { return other == g })
	})
}

// Away runs the caller's code, which may take any time, and may start other actions.
func (g *Grant) Away(run func() error) error {
	since := time.Now()
	g.awaySince.Store(&since)
	g.pool.Crew.Leave()
	defer func() {
		g.pool.Crew.Enter()
		g.awaySince.Store(nil)
		g.awayTotal.Add(int64(time.Since(since)))
	}()
	return run()
}

// update makes a change, and then admits those that can now run.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	now := time.Now()
	var refused [Large + 1]bool // nobody overtakes another of the same need
	p.waiting = slices.DeleteFunc(p.waiting, func(g *Grant) bool {
		if refused[g.Need] || !p.size(g, now, refused[Large]) {
			refused[g.Need] = true
			return false
		}
		g.rows, g.rowsAt = g.gauge.Rows(), now
		p.grants = append(p.grants, g)
		p.Crew.Enter()
		close(g.admitted)
		return true
	})
}

// size sets a grant's bytes, unless it must wait.
func (p *Pool) size(g *Grant, now time.Time, largeWaits bool) bool {
	free, small := p.Available(), p.SmallBytes()
	if g.Need == Streams {
		g.Bytes = max(free/int64(1+len(p.grants)), 1)
		return true
	}
	var large, busyLarge, trials int64
	for _, other := range p.grants {
		if other.Need == Streams {
			continue
		}
		stalled := other.hasStalled(now)
		if stalled {
			free -= min(other.Bytes, other.gauge.Held())
		} else {
			free -= other.Bytes
		}
		switch {
		case other.Need == Large && stalled:
			large++
		case other.Need == Large:
			large, busyLarge = large+1, busyLarge+1
		case !stalled && other.rows < trialRows:
			trials++
		}
	}
	switch {
	case large == 0 && !largeWaits:
		g.Need, g.Bytes = Large, max(free, small)
	case g.Need == Large && busyLarge == 0:
		g.Bytes = max(free/2, small) // the stalled ones may yet go on
	case g.Need == Small && trials < max(1, p.Limit/4/small):
		g.Bytes = small
	default:
		return false
	}
	return true
}

func (g *Grant) hasStalled(now time.Time) bool {
	rows := g.gauge.Rows()
	if rows != g.rows {
		g.rows, g.rowsAt = rows, now
	}
	since := g.awaySince.Load()
	return since != nil && now.Sub(*since) >= awayOnce || time.Duration(g.awayTotal.Load()) >= patience || now.Sub(g.rowsAt) >= patience
}

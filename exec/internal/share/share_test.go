package share

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const limit = 1600

// A gauge is always at work, unless it is stuck.
type gauge struct {
	rows  atomic.Int64
	stuck bool
	held  int64
}

func (g *gauge) Held() int64 { return g.held }

func (g *gauge) Rows() int64 {
	if g.stuck {
		return g.rows.Load()
	}
	return g.rows.Add(1)
}

func acquire(t *testing.T, p *Pool, need Need, of *gauge, bytes int64, after time.Duration) *Grant {
	t.Helper()
	start := time.Now()
	g, err := p.Acquire(t.Context(), need, of)
	if err != nil || g.Bytes != bytes || time.Since(start) != after {
		t.Fatalf("got %+v and %v after %v, want %d bytes after %v", g, err, time.Since(start), bytes, after)
	}
	return g
}

func TestLargeOnesTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(limit, 8)
		first := acquire(t, p, Small, new(gauge), limit, 0)
		if p.Crew.Share() != 8 {
			t.Errorf("a lone action has %d threads", p.Crew.Share())
		}
		go func() {
			time.Sleep(time.Minute)
			small, stream := acquire(t, p, Small, new(gauge), limit/16, 0), acquire(t, p, Streams, new(gauge), limit/3, 0)
			if p.Crew.Share() != 2 {
				t.Errorf("each of three actions has %d threads", p.Crew.Share())
			}
			small.Release()
			stream.Release()
			time.Sleep(time.Minute)
			first.Release()
		}()
		acquire(t, p, Large, new(gauge), limit, 2*time.Minute).Release()
	})
}

func TestSmallGrantsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, oldest := NewPool(limit, 1), new(gauge)
		acquire(t, p, Large, new(gauge), limit, 0)
		acquire(t, p, Small, oldest, limit/16, 0)
		for range 3 {
			acquire(t, p, Small, new(gauge), limit/16, 0)
		}
		time.AfterFunc(time.Second-1, func() { oldest.rows.Add(trialRows) })
		acquire(t, p, Small, new(gauge), limit/16, time.Second)
	})
}

func TestNobodyWaitsForAStalledAction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(limit, 1)
		_ = acquire(t, p, Large, &gauge{held: 600}, limit, 0).Away(func() error {
			acquire(t, p, Large, new(gauge), 500, awayOnce).Release()
			acquire(t, p, Large, &gauge{stuck: true, held: limit}, 500, 0)
			acquire(t, p, Large, new(gauge), 250, patience)
			return nil
		})
	})
}

func TestASlowReaderIsNotWaitedForToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(limit, 1)
		slow := acquire(t, p, Large, &gauge{held: limit}, limit, 0)
		for range 2 * patience / awayOnce {
			_ = slow.Away(func() error { time.Sleep(awayOnce / 2); return nil })
		}
		acquire(t, p, Large, new(gauge), limit/16, 0)
	})
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(limit, 1)
		first := acquire(t, p, Large, new(gauge), limit, 0)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := p.Acquire(ctx, Large, new(gauge)); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		first.Release()
		acquire(t, p, Small, new(gauge), limit, 0)
	})
}

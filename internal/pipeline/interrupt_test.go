package pipeline

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestContextThatEndsAsTheRunStarts(t *testing.T) {
	for range 5000 {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		err := Run(ctx, Options{Threads: 2}, func() *Task[int] {
			return &Task[int]{Run: func(ctx context.Context, _ int, _ Emit[int]) error {
				<-ctx.Done()
				return ctx.Err()
			}}
		}, nil)
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
}

var errBug = errors.New("a bug")

func buggy() { panic(errBug) }

func recovered(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestPanicKeepsItsValueAndItsFirstStack(t *testing.T) {
	var outer, inner Group
	outer.Go(func() error {
		inner.Start(buggy)
		return inner.Wait()
	})
	p, ok := recovered(outer.Join).(*Panic)
	if !ok || p.Value() != any(errBug) || !errors.Is(p, errBug) || !strings.Contains(p.Error(), "pipeline.buggy") {
		t.Errorf("recovered %v", p)
	}
	if err := outer.Wait(); !errors.Is(err, ErrPanicked) {
		t.Errorf("a second Wait gives %v", err)
	}
}

func TestPanicUnderTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := func() *Task[int] {
			return &Task[int]{Run: func(context.Context, int, Emit[int]) error { return nil }, Finish: buggy}
		}
		if err, _ := recovered(func() { _ = Run(t.Context(), Options{Threads: 3}, source, nil) }).(error); !errors.Is(err, errBug) {
			t.Errorf("recovered %v", err)
		}
	})
}

func endless(alloc memory.Allocator) func(context.Context, int, int, emitBatch) error {
	return func(_ context.Context, _, task int, emit emitBatch) (err error) {
		for err == nil {
			err = send(alloc, emit, task+1)
		}
		return err
	}
}

func TestReaderKeepsOnlyItsBatchOnceTheContextEnds(t *testing.T) {
	checked(t, func(t *testing.T, alloc memory.Allocator) {
		ctx, cancel := context.WithCancel(t.Context())
		r := CallersReader(ctx, schema, Batches(ctx, Options{Threads: 3, ReadAhead: 1 << 16}, 9, endless(alloc)))
		defer r.Release()
		r.Next()
		cancel()
		synctest.Wait()
		if held := alloc.(*memory.CheckedAllocator).CurrentAlloc(); held == 0 || held >= 2*8*batchRows || numberOf(r.RecordBatch()) != 1 {
			t.Errorf("it holds %d bytes", held)
		}
		first, second := r.Next(), r.Next()
		if first || second || !errors.Is(r.Err(), context.Canceled) {
			t.Errorf("it ends with %v", r.Err())
		}
	})
}

func TestReaderThatPanickedHasAnError(t *testing.T) {
	r := CallersReader(t.Context(), schema, Seq(func(emitBatch) error { buggy(); return nil }))
	defer r.Release()
	if recovered(func() { r.Next() }) == nil || r.Next() || r.Err() == nil {
		t.Errorf("it ends with %v", r.Err())
	}
}

// A reader that is exported to C is called on whichever threads C has.
func TestReaderMovesBetweenLockedThreads(t *testing.T) {
	r := CallersReader(t.Context(), schema, Batches(t.Context(), Options{Threads: 1}, 1, endless(memory.DefaultAllocator)))
	defer r.Release()
	for range 3 {
		var other Group
		other.Start(func() {
			runtime.LockOSThread()
			if !r.Next() {
				t.Error(r.Err())
			}
		})
		other.Join()
	}
}

package pipeline

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// A job shares eight threads with three others for its first tasks, and then has them all.
func TestWorkersFollowTheCrewsShare(t *testing.T) {
	const shared, tasks = 20, 60
	for name, run := range map[string]func(context.Context, func(int)) error{
		"Each": func(ctx context.Context, do func(int)) error {
			return Each(ctx, 8, tasks, func(_ context.Context, _, task int) error { do(task); return nil })
		},
		"Batches": func(ctx context.Context, do func(int)) error {
			for _, err := range Batches(ctx, Options{Threads: 8}, tasks, func(_ context.Context, _, task int, _ func(arrow.RecordBatch) error) error {
				do(task)
				return nil
			}) {
				return err
			}
			return nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			crew := NewCrew(8)
			for range 4 {
				crew.Enter()
			}
			var running atomic.Int64
			var atOnce [tasks]int64
			err := run(WithCrew(t.Context(), crew), func(task int) {
				running.Add(1)
				time.Sleep(time.Second)
				atOnce[task] = running.Load()
				time.Sleep(time.Second)
				running.Add(-1)
				for others := 3; task == shared-1 && others > 0; others-- {
					crew.Leave()
				}
			})
			if err != nil || atOnce[shared/2] != 2 || atOnce[(shared+tasks)/2] != 8 {
				t.Errorf("%s: %v, with these at once: %v", name, err, atOnce)
			}
		})
	}
}

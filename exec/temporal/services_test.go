package temporal

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestInterruptionsUseUpNoTries(t *testing.T) {
	// Each letter is one try of the second task: f fails, and i is interrupted. The next succeeds.
	for script, want := range map[string]string{
		"iiiiiii": "", "ffi": "", "ifiifii": "", "ifiifif": "task 2 of stage 1 failed 3 times", "ffif": "failed 3 times",
		strings.Repeat("i", mostTries): "interrupted over",
	} {
		c := newTestCluster(t, WorkerOptions{})
		var ran atomic.Int64
		c.around = func(_ context.Context, call taskCall, try int, run func() error) error {
			if call.Task != 1 {
				return run()
			}
			if ran.Add(1) != int64(try) {
				t.Errorf("%s: try %d is numbered %d", script, ran.Load(), try)
			}
			if try > len(script) {
				return run()
			}
			return map[byte]error{'f': errDisk, 'i': errInterrupted}[script[try-1]]
		}
		plan := c.open(c.store("in", numbers(300)), 3)
		if want != "" {
			wantError(t, c.failure(plan), nil, want)
		} else {
			c.agree(plan)
			if c.Stats().Retries != int64(len(script)) {
				t.Errorf("%s: counted %d retries", script, c.Stats().Retries)
			}
		}
	}
}

func TestAStoppingWorkerInterruptsItsTasks(t *testing.T) {
	w, stopping := newTestCluster(t, WorkerOptions{}).worker, make(chan struct{})
	w.grace = 0
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(discardLog())
	env := suite.NewTestActivityEnvironment().SetTestTimeout(time.Minute)
	env.SetWorkerStopChannel(stopping)
	env.RegisterActivityWithOptions(supervised(w, func(ctx context.Context, _ taskCall) (accepted, error) {
		close(stopping)
		<-ctx.Done()
		return accepted{}, ctx.Err()
	}), activity.RegisterOptions{Name: taskActivity})
	_, err := env.ExecuteActivity(taskActivity, taskCall{})
	if attempt, ok := interruptedAt(err); !ok || attempt != 1 {
		t.Errorf("got %v", err)
	}
}

// A queried client answers every query for progress at once.
type queried struct {
	client.Client
	converter.EncodedValue
	queries int
}

func (q *queried) QueryWorkflow(context.Context, string, string, string, ...any) (converter.EncodedValue, error) {
	q.queries++
	return q, nil
}

func (q *queried) Get(any) error { return nil }

func TestProgressIsSeldomQueried(t *testing.T) {
	for run, want := range map[time.Duration]int{time.Second: 0, time.Minute: 8, time.Hour: 126} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), run)
			defer cancel()
			asked := new(queried)
			err := (&server{client: asked, timeout: defaultTimeout}).watch(ctx, "id", watcher{advanced: func(progress) {}})
			if err != nil || asked.queries != want {
				t.Errorf("%d queries in %v, want %d: %v", asked.queries, run, want, err)
			}
		})
	}
}

// The sources, the scratch and the destination each demand something else, and the worker knows of none.
func TestRequestSettingsReachTheWorkers(t *testing.T) {
	store := s3test.NewFake(t)
	front := store.Front(t, func(n int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		demands := s3test.Demanding("", "")
		if strings.Contains(r.URL.Path, "/scratch/") {
			demands = s3test.Demanding(s3.SSES3, "")
		} else if strings.Contains(r.URL.Path, "/out/") {
			demands = s3test.Demanding(s3.SSEKMS, "key")
		}
		demands(n, w, r, store)
	})
	source, dest := front.With(s3.Options{RequesterPays: true}), front.With(s3.Options{RequesterPays: true, KMSKeyID: "key"})
	c := newTestCluster(t, WorkerOptions{FS: front.FS, Allow: []string{store.URL}})
	c.opts.FS, c.opts.Scratch = front.With(s3.Options{RequesterPays: true, Encryption: s3.SSES3}), store.URL+"/scratch"
	local := c.open(c.store("in", numbers(300)), 3)
	must(local.Write(t.Context(), store.URL+"/in", &hive.WriteOptions{FS: source}))
	plan := local.Runner().From(must(hive.Open(t.Context(), store.URL+"/in", &hive.Options{FS: source}))).Sort(exec.Asc("k"))
	if written, err := c.Write(t.Context(), plan, store.URL+"/out", &hive.WriteOptions{FS: dest}); err != nil || written.Rows != 300 {
		t.Errorf("wrote %d rows: %v", written.Rows, err)
	}
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dsscan/dsscan/internal/testing/s3test"
)

// A testbed is a real Temporal server with a database file, and an object store with some datasets.
type testbed struct {
	program, address, dir string
	server                *exec.Cmd
	store                 *s3test.Store
	endpoint              string
}

func newTestbed(t *testing.T) *testbed {
	b := &testbed{program: os.Getenv("DSSCAN_TEST_TEMPORAL")}
	if b.program == "" {
		t.Skip("set DSSCAN_TEST_TEMPORAL to the temporal program, or use .ci/run cluster")
	}
	b.address, b.dir, b.store = unusedAddress(t), workDir(t), s3test.New(t)
	b.endpoint = b.store.Front(t, nil).Endpoint
	must(t, b.startServer())
	t.Cleanup(func() { kill(b.server) })

	for name, rows := range map[string]int{"trades": 20_000, "quotes": 9_000} {
		text := []byte("id,symbol,ts,price\n")
		for i := range rows {
			text = fmt.Appendf(text, "%d,s%d,%d,%d\n", i, i*7919%211, i*104729%rows, i%97)
		}
		must(t, os.WriteFile(filepath.Join(b.dir, name+".csv"), text, 0o666))
		b.output(t, "write", name+".csv", b.url(name), "--file-rows", "2500", "--row-group-rows", "1000")
	}
	b.output(t, "write", "testdata/meter-readings.csv", b.url("readings"), "--partition-by", "period", "--row-group-rows", "50")
	return b
}

func (b *testbed) url(name string) string { return b.store.URL + "/" + name }

func (b *testbed) temporal(args ...string) *exec.Cmd {
	command := exec.Command(b.program, append(args, "--disable-config-file", "--disable-config-env")...)
	command.Env = []string{"HOME=" + b.dir, "TEMPORAL_VERSION_CHECK_DISABLED=1", "AWS_EC2_METADATA_DISABLED=true"}
	return command
}

func (b *testbed) startServer() error {
	host, port, _ := net.SplitHostPort(b.address)
	b.server = b.temporal("server", "start-dev", "--headless", "--ip", host, "--port", port, "--namespace", "tests",
		"--db-filename", filepath.Join(b.dir, "temporal.db"), "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	if err := b.server.Start(); err != nil {
		return err
	}
	for started := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		said, err := b.temporal("task-queue", "describe", "--address", b.address, "--namespace", "tests", "--task-queue", "any").CombinedOutput()
		if err == nil {
			return nil
		} else if time.Since(started) > time.Minute {
			return fmt.Errorf("the server did not start: %s", said)
		}
	}
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

func (b *testbed) command(endpoint string, args ...string) *exec.Cmd {
	command := exec.Command("dsscan", args...)
	command.Dir, command.Stderr = b.dir, new(bytes.Buffer)
	command.Env = slices.Concat(withoutTemporalSettings(), s3test.Env, []string{"AWS_ENDPOINT_URL=" + endpoint})
	return command
}

func (b *testbed) output(t *testing.T, args ...string) string {
	t.Helper()
	command := b.command(b.endpoint, args...)
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v: %s", args, err, command.Stderr)
	}
	return string(out)
}

// A crew is two worker processes, on a task queue of their own.
type crew struct {
	*testbed
	t       *testing.T
	flags   []string
	workers [2]*exec.Cmd
}

// An upload is a worker's request to store the output of one try, such as 0-5-try1.
type upload struct {
	worker      *exec.Cmd
	query, name string
	*http.Request
}

// crew starts the workers. The hook, if any, sees their uploads, and says whether the store gets them.
func (b *testbed) crew(t *testing.T, hook func(u upload, store func()) (refuse bool)) *crew {
	server := []string{"--cluster", b.address, "--namespace", "tests", "--task-queue", t.Name()}
	c := &crew{testbed: b, t: t, flags: slices.Concat(server, []string{"--scratch", b.url("scratch"), "--tasks", "8", "--cluster-timeout", "5s"})}
	var started sync.WaitGroup
	started.Add(1)
	defer started.Done()
	for i := range c.workers {
		front := b.store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
			started.Wait()
			u := upload{c.workers[i], path.Base(path.Dir(r.URL.Path)), path.Base(r.URL.Path), r}
			stored := false
			if hook != nil && r.Method == http.MethodPut && strings.Contains(u.name, "-try") && hook(u, func() {
				stored = true
				store.ServeHTTP(httptest.NewRecorder(), r)
			}) || stored {
				s3test.Refuse(w, r, http.StatusForbidden, "AccessDenied", "the test refuses "+u.name)
			} else {
				store.ServeHTTP(w, r)
			}
		})
		worker := b.command(front.Endpoint, slices.Concat([]string{"worker", "--threads", "1", "--allow", b.store.URL}, server)...)
		worker.Stderr = nil
		messages, err := worker.StderrPipe()
		must(t, err)
		must(t, worker.Start())
		t.Cleanup(func() { kill(worker) })
		c.workers[i] = worker
		said := make([]byte, 1000)
		if n, _ := messages.Read(said); !bytes.Contains(said, []byte("polls")) {
			t.Fatalf("the worker said %s", said[:n])
		}
	}
	return c
}

type clusterCounters struct {
	Retries int
	Workers []string
}

// agree runs a query both ways, and returns the cluster's counters.
func (c *crew) agree(args ...string) (counters clusterCounters) {
	c.t.Helper()
	want, got := c.output(c.t, args...), c.output(c.t, slices.Concat(args, c.flags, []string{"--stats-json", "stats.json"})...)
	if got != want || strings.Count(want, "\n") < 4 {
		c.t.Errorf("%q gives %d bytes, and %d without a cluster:\n%.300s\n%.300s", args, len(got), len(want), got, want)
	}
	text, err := os.ReadFile(filepath.Join(c.dir, "stats.json"))
	must(c.t, err)
	must(c.t, json.Unmarshal(text, &counters))
	return counters
}

func (c *crew) fails(status int, message string, command *exec.Cmd) {
	c.t.Helper()
	_ = command.Wait()
	if command.ProcessState.ExitCode() != status || !strings.Contains(fmt.Sprint(command.Stderr), message) {
		c.t.Errorf("%v: %s", command.ProcessState, command.Stderr)
	}
}

func (c *crew) start(args ...string) *exec.Cmd {
	command := c.command(c.endpoint, append(args, c.flags...)...)
	must(c.t, command.Start())
	return command
}

func TestCluster(t *testing.T) {
	b := newTestbed(t)
	join := []string{"query", b.url("trades"), "--join", b.url("quotes"), "--on", "ts"}
	sort := []string{"query", b.url("trades"), "--sort", "price DESC, symbol"}
	midStage := func(u upload) bool { return strings.HasPrefix(u.name, "1-3-") }

	t.Run("same-answers", func(t *testing.T) {
		c := b.crew(t, nil)
		c.agree("query", b.url("readings"), "--filter", "period <= '2026-04'", "--group-by", "subscriber, region", "--agg", "avg(m3) AS mean",
			"--then", "--filter", "mean > 10", "--group-by", "region", "--agg", "round(avg(mean), 6) AS average", "--sort", "average DESC", "--limit", "3")
		c.agree(sort...)
		c.agree("query", b.url("trades"), "--join", b.url("quotes"), "--on", "symbol", "--asof", "ts", "--within", "500")
		if counters := c.agree(join...); len(counters.Workers) != 2 || counters.Retries != 0 {
			t.Errorf("the counters are %+v", counters)
		}
		for _, mode := range []string{"error", "overwrite-partitions"} {
			write := []string{"write", b.url("trades"), "--derive", "price % 3 AS part", "--partition-by", "part", "--sort", "ts", "--mode", mode}
			b.output(t, append(write, b.url("local"))...)
			b.output(t, slices.Concat(write, []string{b.url("shared")}, c.flags)...)
			if b.output(t, "query", b.url("shared")) != b.output(t, "query", b.url("local")) {
				t.Errorf("the datasets differ after --mode %s", mode)
			}
		}
	})

	t.Run("worker-is-killed", func(t *testing.T) {
		var killed atomic.Bool
		c := b.crew(t, func(u upload, store func()) bool {
			if midStage(u) && !killed.Swap(true) {
				store() // its rows are all there, and must not count
				_ = u.worker.Process.Kill()
			}
			return false
		})
		if counters := c.agree(sort...); counters.Retries == 0 {
			t.Error("no task was repeated")
		}
		for _, worker := range c.workers {
			kill(worker)
		}
		c.fails(1, "no worker is polling", c.start(join...)) // though the server still lists both
	})

	t.Run("worker-is-stopped-in-the-last-try", func(t *testing.T) {
		stopped := make(chan *exec.Cmd, 1)
		c := b.crew(t, func(u upload, _ func()) bool {
			if u.name == "1-3-try3" {
				_, _ = new(bytes.Buffer).ReadFrom(u.Body)
				_ = u.worker.Process.Signal(syscall.SIGTERM)
				stopped <- u.worker
				<-u.Context().Done() // the worker hangs up when the task's grace ends
			}
			return midStage(u) && u.name != "1-3-try4"
		})
		if counters := c.agree(sort...); counters.Retries != 3 {
			t.Fatalf("there were %d retries", counters.Retries)
		}
		must(t, (<-stopped).Wait())
	})

	t.Run("server-restarts", func(t *testing.T) {
		var begun atomic.Bool
		restarted := make(chan error, 1)
		b.crew(t, func(u upload, _ func()) bool {
			if midStage(u) && !begun.Swap(true) {
				kill(b.server)
				restarted <- b.startServer()
			}
			return false
		}).agree(sort...)
		if !begun.Load() {
			t.Fatal("the server was not restarted")
		}
		must(t, <-restarted)
	})

	t.Run("first-tries-fail", func(t *testing.T) {
		var refused atomic.Int64
		c := b.crew(t, func(u upload, _ func()) bool {
			return strings.HasSuffix(u.name, "-try1") && crc32.ChecksumIEEE([]byte(u.name))%100 < 15 && refused.Add(1) > 0
		})
		if counters := c.agree(join...); counters.Retries == 0 || int64(counters.Retries) != refused.Load() {
			t.Errorf("%d retries after %d failures", counters.Retries, refused.Load())
		}
	})

	t.Run("task-fails-three-times", func(t *testing.T) {
		c, before := b.crew(t, func(u upload, _ func()) bool { return midStage(u) }), b.store.Keys(t)
		c.fails(1, "task 4 of stage 2 failed 3 times: worker", c.start("write", b.url("trades"), b.url("quotes"), "--sort", "ts", "--mode", "overwrite"))
		if after := b.store.Keys(t); !slices.Equal(after, before) {
			t.Errorf("the store has %q", after)
		}
	})

	t.Run("interrupt", func(t *testing.T) {
		reached := make(chan string, 3)
		c := b.crew(t, func(u upload, _ func()) bool {
			if midStage(u) {
				_, _ = new(bytes.Buffer).ReadFrom(u.Body)
				reached <- u.query
				<-u.Context().Done() // the worker hangs up once it hears of the cancellation
			}
			return midStage(u)
		})
		query := c.start(sort...)
		id := <-reached
		must(t, query.Process.Signal(os.Interrupt))
		c.fails(exitInterrupted, "interrupted", query)
		described, err := b.temporal("workflow", "describe", "--address", b.address, "--namespace", "tests", "--workflow-id", id, "--output", "json").Output()
		if err != nil || !bytes.Contains(described, []byte("WORKFLOW_EXECUTION_STATUS_CANCELED")) {
			t.Errorf("%v: %s", err, described)
		}
	})

	for _, key := range b.store.Keys(t) {
		if !strings.HasSuffix(key, ".parquet") && !strings.HasSuffix(key, "/") {
			t.Errorf("%s is left in the store", key)
		}
	}
}

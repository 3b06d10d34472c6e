package writers

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestAStoreThatCannotLockIsRefused(t *testing.T) {
	refuse := func(header string, status int, code string) s3test.Hook {
		return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodGet && r.Header.Get(header) != "" {
				s3test.Refuse(w, r, status, code, "no")
			} else {
				store.ServeHTTP(w, r)
			}
		}
	}
	for _, c := range []struct {
		hook s3test.Hook
		want string
	}{
		{s3test.Google, "ignores If-None-Match"},
		{s3test.IgnoreOnPuts("If-None-Match"), "ignores If-None-Match"},
		{s3test.IgnoreOnPuts("If-Match"), "ignores If-Match"},
		{refuse("If-None-Match", 501, "NotImplemented"), "must take conditional puts"},
		{refuse("If-Match", 501, "NotImplemented"), "does not implement conditional puts"},
		{refuse("If-Match", 412, "PreconditionFailed"), "refuses a put whose If-Match holds"},
	} {
		store := s3test.NewFake(t)
		must(t, put(t.Context(), store.Front(t, nil).FS, store.URL, hive.Append, "a1"))
		fsys := store.Front(t, c.hook).FS
		for range 2 {
			err := put(t.Context(), fsys, store.URL, hive.Overwrite, newRows)
			if keys := keysOf(t, store); err == nil || !strings.Contains(err.Error(), c.want) || keys != "k=a/part-0" || get(fsys, store.URL) != "a1" {
				t.Errorf("want %q; got %v, and the keys %s", c.want, err, keys)
			}
		}
	}
}

func TestWritesToOtherServices(t *testing.T) {
	for name, hook := range map[string]s3test.Hook{
		"Ceph": s3test.Ceph, "old MinIO": s3test.OldMinIO, "directory": s3test.Express, "SSE-KMS": s3test.OpaqueETags(),
	} {
		t.Run(name, func(t *testing.T) {
			store := s3test.NewFake(t)
			dest := store.URL
			if name == "directory" {
				dest = strings.Replace(dest, s3test.Bucket, s3test.DirectoryBucket, 1)
			}
			crashed(t, store, store.URL, hive.Append, nthPut(3))
			var puts atomic.Int64
			fsys := store.Front(t, func(n int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
				service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hook(n, w, r, inner) })
				if r.Method == http.MethodPut && puts.Add(1)%7 == 0 {
					s3test.LoseAnswer(w, r, service)
				} else {
					anHourLater(n, w, r, service)
				}
			}).With(s3.Options{})
			must(t, put(t.Context(), fsys, dest, hive.Append, "a1 b2"))
			must(t, put(t.Context(), fsys, dest, hive.OverwritePartitions, newRows))
			if rows, keys := get(fsys, dest), keysOf(t, store); rows != "a1 b3 c4" || keys != "k=a/part-0 k=b/part-1 k=c/part-0" {
				t.Errorf("the rows are %q, and the keys %s", rows, keys)
			}
		})
	}
}

// A spell is a time of throttling, which starts at the first request that its trigger picks.
type spell struct {
	length  time.Duration
	trigger func(*http.Request) bool
	began   atomic.Pointer[time.Time]
}

func (s *spell) covers(r *http.Request) bool {
	if s.trigger(r) {
		s.began.CompareAndSwap(nil, new(time.Now()))
	}
	return s.began.Load() != nil && time.Since(*s.began.Load()) < s.length
}

func TestAWriteOutlastsAMinuteOfThrottlingAtAnyRequest(t *testing.T) {
	eachRequest(t, func(t *testing.T, n int) bool {
		store := s3test.NewFake(t)
		fsys := store.Front(t, nil).FS
		must(t, put(t.Context(), fsys, store.URL, hive.Append, "a1"))
		var requests atomic.Int64
		throttling := &spell{length: time.Minute, trigger: func(*http.Request) bool { return requests.Add(1) == int64(n) }}
		synctest.Test(t, func(t *testing.T) {
			must(t, put(t.Context(), store.InMemory(s3test.Throttle(throttling.covers), s3.Options{}), store.URL, hive.Overwrite, newRows))
		})
		if rows, keys := get(fsys, store.URL), keysOf(t, store); rows != newRows || keys != "k=b/part-0 k=c/part-0" {
			t.Errorf("the rows are %q, and the keys %s", rows, keys)
		}
		return throttling.began.Load() != nil
	})
}

func isCopy(r *http.Request) bool { return r.Header.Get("X-Amz-Copy-Source") != "" }

func TestAWriteGivesUpOnEndlessThrottling(t *testing.T) {
	store := s3test.NewFake(t)
	synctest.Test(t, func(t *testing.T) {
		throttling := &spell{length: 24 * time.Hour, trigger: isCopy}
		fsys := store.InMemory(s3test.Throttle(throttling.covers), s3.Options{})
		err := put(t.Context(), fsys, store.URL, hive.Append, "a1 b1 c1 d1 e1 f1 g1 h1 i1 j1")
		if took := time.Since(*throttling.began.Load()); err == nil || !strings.Contains(err.Error(), "SlowDown") || took > 2*time.Minute {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

// When the throttling ends, the record has gone a minute without renewal, and either writer may be heard first.
func TestARivalDoesNotEvictAThrottledWriter(t *testing.T) {
	for round := range 9 {
		arrives := []time.Duration{time.Second, 30 * time.Second, time.Minute}[round%3]
		store := s3test.NewFake(t)
		synctest.Test(t, func(t *testing.T) {
			throttling := &spell{length: time.Minute, trigger: isCopy}
			var rival sync.WaitGroup
			defer rival.Wait()
			rival.Go(func() {
				time.Sleep(arrives)
				err := put(t.Context(), store.InMemory(s3test.Throttle(throttling.covers), s3.Options{}), store.URL, hive.Append, "a1")
				if err != nil && !errors.Is(err, hive.ErrBusy) {
					t.Error(err)
				}
			})
			must(t, put(t.Context(), store.InMemory(s3test.Throttle(throttling.covers), s3.Options{}), store.URL, hive.Append, newRows))
		})
	}
}

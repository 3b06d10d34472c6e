package writers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
	"github.com/dsscan/dsscan/scanner"
)

// put writes rows such as "a1": the key k is a, and the value v is 1.
func put(ctx context.Context, fsys afero.Fs, dest string, mode hive.WriteMode, rows string) error {
	return putWith(ctx, dest, rows, &hive.WriteOptions{FS: fsys, Mode: mode})
}

func putWith(ctx context.Context, dest, rows string, opts *hive.WriteOptions) error {
	text := arrow.BinaryTypes.String
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "v", Type: text}, {Name: "k", Type: text}}, nil)}
	for row := range strings.FieldsSeq(rows) {
		table.Rows = append(table.Rows, model.Row{row[1:], row[:1]})
	}
	opts.PartitionBy, opts.Parquet.Compression = []string{"k"}, "none"
	if strings.Contains(dest, "k=") {
		table, opts.PartitionBy = table.Select("v"), nil
	}
	reader := table.Reader(memory.DefaultAllocator, model.Rand(0), 10)
	defer reader.Release()
	_, err := hive.Write(ctx, dest, reader, opts)
	return err
}

func rowsOf(ds *hive.Dataset) (string, error) {
	table, err := model.Collect(scanner.New(ds, nil).Batches(context.Background()))
	if errors.Is(err, hive.ErrNoFiles) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range table.Rows {
		rows = append(rows, fmt.Sprint(row[1], row[0]))
	}
	return strings.Join(rows, " "), nil
}

// get returns a dataset's rows, or the text of the error.
func get(fsys afero.Fs, path string) (rows string) {
	ds, err := hive.Open(context.Background(), path, &hive.Options{FS: fsys})
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err == nil {
		rows, err = rowsOf(ds)
	}
	if err != nil {
		return err.Error()
	}
	return rows
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A change is the write of newRows in one mode.
type change struct {
	mode     hive.WriteMode
	old, new string
	keys     string // afterwards
	files    map[string][]byte
}

const newRows = "b3 c4"

func eachChange(t *testing.T, test func(*testing.T, change)) {
	store, files := s3test.New(t), map[string][]byte{"notes.txt": []byte("not data")}
	fsys := store.Front(t, nil).FS
	must(t, put(t.Context(), fsys, store.URL, hive.ErrorIfExists, "a1 b2"))
	for _, key := range store.Keys(t) {
		var err error
		files[key], err = afero.ReadFile(fsys, store.URL+"/"+key)
		must(t, err)
	}
	for _, c := range []change{
		{hive.ErrorIfExists, "", "b3 c4", "k=b/part-0 k=c/part-0", nil},
		{hive.Append, "a1 b2", "a1 b2 b3 c4", "k=a/part-0 k=b/part-0 k=b/part-1 k=c/part-0 notes.txt", files},
		{hive.OverwritePartitions, "a1 b2", "a1 b3 c4", "k=a/part-0 k=b/part-1 k=c/part-0 notes.txt", files},
		{hive.Overwrite, "a1 b2", "b3 c4", "k=b/part-1 k=c/part-0 notes.txt", files},
	} {
		t.Run(c.mode.String(), func(t *testing.T) { test(t, c) })
	}
}

func (c change) before(t *testing.T) *s3test.Store {
	store := s3test.New(t)
	for key, content := range c.files {
		store.Put(t, key, content)
	}
	return store
}

func keysOf(t *testing.T, store *s3test.Store) string {
	return strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(store.Keys(t))), " "), ".parquet", "")
}

// anHourLater makes every lock look lapsed.
func anHourLater(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
	s3test.Alter(w, r, store, func(answer *httptest.ResponseRecorder) {
		answer.Header().Set("Last-Modified", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
	})
}

// eachRequest runs a test for n = 1, 2... until it reports that there was no nth request.
func eachRequest(t *testing.T, test func(t *testing.T, n int) (reached bool)) {
	for n, reached := 1, true; reached && !t.Failed(); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) { reached = test(t, n) })
	}
}

// pastLogProbes shows a hook only the requests of the commit protocol, and numbers them. Those that
// look for a table's log are many and alike, and would multiply the cases.
func pastLogProbes(count *atomic.Int64, hook s3test.Hook) s3test.Hook {
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if slices.Contains([]string{"_delta_log", ".hoodie", "_spark_metadata", "metadata"}, path.Base(r.URL.Query().Get("prefix"))) {
			store.ServeHTTP(w, r)
		} else {
			hook(int(count.Add(1)), w, r, store)
		}
	}
}

func TestObjectsReadAsOldOrNewAfterEachRequest(t *testing.T) {
	eachChange(t, func(t *testing.T, c change) {
		store := c.before(t)
		reader := store.Front(t, nil).FS
		var mu sync.Mutex
		seen := []string{c.old}
		writer := store.Front(t, pastLogProbes(new(atomic.Int64), func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
			if r.Method == http.MethodGet || r.Method == http.MethodHead { // it changes nothing
				inner.ServeHTTP(w, r)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			s3test.Alter(w, r, inner, func(*httptest.ResponseRecorder) { seen = append(seen, get(reader, store.URL)) })
			part := get(reader, store.URL+"/k=b")
			if whole := seen[len(seen)-1]; !strings.Contains(whole, part) || strings.Count(whole, "b") != strings.Count(part, "b") {
				t.Errorf("the dataset is %q, and its partition %q", whole, part)
			}
		}))
		must(t, put(t.Context(), writer.FS, store.URL, c.mode, newRows))
		seen = slices.Compact(seen)
		if !slices.Equal(seen, []string{c.old, c.new}) || keysOf(t, store) != c.keys {
			t.Errorf("readers saw %q, and the keys are %s", seen, keysOf(t, store))
		}
	})
}

func TestObjectsWhenAnyRequestFails(t *testing.T) {
	faults := []string{"crashed", "answer lost and retried", "answer lost", "refused", "cancelled"}
	if s3test.New(t).Real {
		faults = faults[:2] // a real server is slow, and these two ask the most of it
	}
	if testing.Short() {
		faults = faults[:1]
	}
	var checked sync.Map
	for _, fault := range faults {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			eachChange(t, func(t *testing.T, c change) {
				eachRequest(t, func(t *testing.T, n int) bool { return failAt(t, c, fault, n, &checked) })
			})
		})
	}
}

var randomName = regexp.MustCompile(`[A-Z2-7]{26}(\.\d+ \d+)?`)

// failAt judges each outcome once: most faults leave the same objects, but for their random names.
func failAt(t *testing.T, c change, fault string, n int, checked *sync.Map) (reached bool) {
	store := c.before(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var serving sync.RWMutex
	var requests atomic.Int64
	writer := store.Front(t, pastLogProbes(&requests, func(i int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
		serving.RLock()
		defer serving.RUnlock()
		switch {
		case i == n && fault == "refused" || i >= n && fault == "crashed":
			s3test.Refuse(w, r, 500, "InternalError", "the fault")
		case i == n && fault == "cancelled":
			cancel()
			inner.ServeHTTP(w, r)
		case i == n:
			s3test.LoseAnswer(w, r, inner)
		default:
			inner.ServeHTTP(w, r)
		}
	}))
	fsys := writer.FS
	if fault == "answer lost and retried" {
		fsys = writer.With(s3.Options{})
	}
	err := put(ctx, fsys, store.URL, c.mode, newRows)
	serving.Lock()
	defer serving.Unlock()

	later, keys := store.Front(t, anHourLater).FS, keysOf(t, store)
	if err != nil && fault == "answer lost and retried" || fault == "cancelled" && strings.Contains(keys, commit.RecordName) {
		t.Fatalf("the write gave %v, and left %s", err, keys)
	}
	var record []byte
	if strings.Contains(keys, commit.RecordName) {
		record, _ = afero.ReadFile(later, store.URL+"/"+commit.RecordName) // there may be only a workspace's
	}
	if _, known := checked.LoadOrStore(randomName.ReplaceAllString(fmt.Sprint(c.mode, err == nil, keys, string(record)), ""), true); known {
		return int(requests.Load()) >= n
	}
	if rows := get(later, store.URL); err == nil && rows != c.new || err != nil && rows != c.old {
		t.Fatalf("the write gave %v, and the rows are %q", err, rows)
	}
	// The next write clears up, even if it is then refused.
	if err != nil {
		must(t, put(t.Context(), later, store.URL, c.mode, newRows))
	} else if err := put(t.Context(), later, store.URL, hive.ErrorIfExists, newRows); !errors.Is(err, hive.ErrExists) {
		t.Fatalf("the next write gave %v", err)
	}
	if keys := keysOf(t, store); keys != c.keys {
		t.Fatalf("after the next write, the keys are %s", keys)
	}
	return int(requests.Load()) >= n
}

// crashed runs a write that dies at the first request for which fatal is true.
func crashed(t *testing.T, store *s3test.Store, dest string, mode hive.WriteMode, fatal func(*http.Request) bool) {
	var dead atomic.Bool
	_ = put(t.Context(), store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
		dead.CompareAndSwap(false, fatal(r))
		if dead.Load() {
			s3test.Refuse(w, r, 500, "InternalError", "dead")
		} else {
			inner.ServeHTTP(w, r)
		}
	}).FS, dest, mode, newRows)
}

// nthPut is true of the nth put of a dataset's record: 1 locks, 2 lists the new files, and 3 commits.
func nthPut(n int64) func(*http.Request) bool {
	var puts atomic.Int64
	return func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, commit.RecordName) && !strings.Contains(r.URL.Path, "-work-") && puts.Add(1) == n
	}
}

func TestObjectsWhenAWriteFallsBetweenTwoRequestsOfAReader(t *testing.T) {
	eachChange(t, func(t *testing.T, c change) {
		for _, commits := range []bool{true, false} {
			eachRequest(t, func(t *testing.T, n int) bool {
				store := c.before(t)
				var mu sync.Mutex
				var served int
				var requests atomic.Int64
				reader := store.Front(t, pastLogProbes(&requests, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
					mu.Lock()
					defer mu.Unlock()
					served++
					if served == n && commits {
						crashed(t, store, store.URL, c.mode, func(*http.Request) bool { return false })
					} else if served == n {
						crashed(t, store, store.URL, c.mode, nthPut(3))
					}
					s3test.Alter(w, r, inner, func(*httptest.ResponseRecorder) {})
				}))
				rows := get(reader.FS, store.URL)
				// A reader that has begun on files that are then deleted is told so.
				told := strings.Contains(rows, fragment.ErrChanged.Error()) && c.mode >= hive.OverwritePartitions
				if rows != c.old && (!commits || rows != c.new && !told) {
					t.Errorf("read %q", rows)
				}
				return int(requests.Load()) >= n
			})
		}
	})
}

func TestObjectsAreListedAgainAfterAWrite(t *testing.T) {
	store := s3test.New(t)
	fsys := store.Front(t, nil).FS
	must(t, put(t.Context(), fsys, store.URL, hive.Append, "a1"))
	ds, err := hive.Open(t.Context(), store.URL, &hive.Options{FS: fsys})
	must(t, err)
	for _, want := range []string{"a1", "a1 a2", "a1 a2 a2"} {
		if rows, err := rowsOf(ds); rows != want {
			t.Fatalf("read %q, want %q: %v", rows, want, err)
		}
		must(t, put(t.Context(), fsys, store.URL, hive.Append, "a2"))
	}
}

func TestObjectWritersTakeTurns(t *testing.T) {
	store := s3test.New(t)
	var written atomic.Int64
	var writers sync.WaitGroup
	for i := range 5 {
		writers.Go(func() {
			if err := put(t.Context(), store.Front(t, nil).FS, store.URL, hive.Append, fmt.Sprint("a", i, " b", i)); err == nil {
				written.Add(2)
			} else {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if rows := get(store.Front(t, nil).FS, store.URL); written.Load() == 0 || len(strings.Fields(rows)) != int(written.Load()) {
		t.Errorf("wrote %d rows, and read %q", written.Load(), rows)
	}
}

func TestObjectLockHoldsWhileRenewedAndLapsesWhenNot(t *testing.T) {
	defer func(usual time.Duration) { commit.ObjectLease = usual }(commit.ObjectLease)
	commit.ObjectLease = 3 * time.Second
	store := s3test.New(t)
	fsys := store.Front(t, nil).FS
	holder, err := commit.BeginObjects(t.Context(), fsys, store.URL, commit.Options{})
	must(t, err)
	for _, dest := range []string{store.URL, store.URL + "/k=a"} {
		if err := putWith(t.Context(), dest, "a1", &hive.WriteOptions{FS: fsys, Mode: hive.Append, Wait: -1}); !errors.Is(err, hive.ErrBusy) {
			t.Errorf("a second write, to %s, gave %v", dest, err)
		}
	}
	must(t, holder.Close())

	crashed(t, store, store.URL, hive.Append, nthPut(3))
	must(t, put(t.Context(), fsys, store.URL, hive.Append, "a1"))
	if keys := keysOf(t, store); keys != "k=a/part-0" {
		t.Errorf("the keys are %s", keys)
	}
}

func TestAnObjectWriterTakenForDeadChangesNothing(t *testing.T) {
	for n := int64(2); n <= 3; n++ {
		store, stalls := s3test.New(t), nthPut(n)
		later := store.Front(t, anHourLater).FS
		slow := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
			if stalls(r) {
				if err := put(t.Context(), later, store.URL, hive.Overwrite, "b7"); err != nil {
					t.Error(err)
				}
			}
			inner.ServeHTTP(w, r)
		})
		err := put(t.Context(), slow.FS, store.URL, hive.Overwrite, newRows)
		if rows := get(later, store.URL); !errors.Is(err, hive.ErrBusy) || rows != "b7" || keysOf(t, store) != "k=b/part-0" {
			t.Errorf("put %d: %v; the rows are %q, and the keys %s", n, err, rows, keysOf(t, store))
		}
	}
}

func TestUnfinishedUploadsAreAborted(t *testing.T) {
	for _, dies := range []bool{false, true} {
		store := s3test.New(t)
		var dead atomic.Bool
		writer := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
			if last := r.URL.Query().Get("partNumber") == "2"; last || dead.Load() {
				dead.Store(dies)
				s3test.Refuse(w, r, 500, "InternalError", "the fault")
			} else {
				inner.ServeHTTP(w, r)
			}
		})
		err := put(t.Context(), writer.FS, store.URL, hive.Append, "a"+strings.Repeat("1", 9<<20))
		if keys := keysOf(t, store); err == nil || dies != strings.Contains(keys, "upload") || !dies && keys != "" {
			t.Fatalf("the write gave %v, and left %s", err, keys)
		}
		must(t, put(t.Context(), store.Front(t, anHourLater).FS, store.URL, hive.Append, "b1"))
		if keys := keysOf(t, store); keys != "k=b/part-0" {
			t.Errorf("the keys are %s", keys)
		}
	}
}

func TestACompactionOfObjectsThatDiesAtAnyRequest(t *testing.T) {
	compact := func(fsys afero.Fs, dest string) error {
		_, err := exec.Compact(t.Context(), dest, &exec.CompactOptions{WriteOptions: hive.WriteOptions{FS: fsys}})
		return err
	}
	first := s3test.New(t)
	fsys := first.Front(t, nil).FS
	must(t, put(t.Context(), fsys, first.URL, hive.ErrorIfExists, "a1"))
	content, err := afero.ReadFile(fsys, first.URL+"/k=a/part-0.parquet")
	must(t, err)
	c := change{files: map[string][]byte{"k=a/part-0.parquet": content, "k=a/part-1.parquet": content}}
	eachRequest(t, func(t *testing.T, n int) bool {
		store := c.before(t)
		var changes atomic.Int64
		_ = compact(store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
			if r.Method != http.MethodGet && r.Method != http.MethodHead {
				changes.Add(1)
			}
			if changes.Load() >= int64(n) {
				s3test.Refuse(w, r, 500, "InternalError", "dead")
			} else {
				inner.ServeHTTP(w, r)
			}
		}).FS, store.URL)
		later := store.Front(t, anHourLater).FS
		rows := get(later, store.URL)
		must(t, compact(later, store.URL))
		if keys := keysOf(t, store); rows != "a1 a1" || keys != "k=a/part-2" {
			t.Errorf("the rows were %q, and the next compaction left %s", rows, keys)
		}
		return changes.Load() >= int64(n)
	})
}

func TestObjectsAboveACrashedWrite(t *testing.T) {
	store := s3test.New(t)
	later := store.Front(t, anHourLater).FS
	must(t, put(t.Context(), later, store.URL, hive.Append, "a1"))
	crashed(t, store, store.URL+"/k=a", hive.Append, nthPut(3))
	if rows := get(later, store.URL); rows != "a1" || !strings.Contains(keysOf(t, store), "k=a/part-1") {
		t.Fatalf("the rows are %q, and the keys %s", rows, keysOf(t, store))
	}
	must(t, put(t.Context(), later, store.URL, hive.Append, "b2"))
	if keys := keysOf(t, store); keys != "k=a/part-0 k=b/part-0" {
		t.Errorf("the keys are %s", keys)
	}
}

// The record is spelled out, because every later release must understand it as it is here.
func TestObjectRecordsOfOtherReleases(t *testing.T) {
	const record = "dsscan commit %d\nOWNER.2 7\nfile \"k=b/part-0.parquet\"\ndir \"k=b\"\nend\n"
	for version := 1; version <= 2; version++ {
		store := s3test.New(t)
		later := store.Front(t, anHourLater).FS
		must(t, put(t.Context(), later, store.URL, hive.Append, "a1 b2"))
		store.Put(t, ".dsscan-commit", fmt.Appendf(nil, record, version))
		store.Put(t, ".dsscan-staging/OWNER/NAME.staged", []byte("data"))
		before, rows := keysOf(t, store), get(later, store.URL)
		err := put(t.Context(), later, store.URL, hive.Append, "c3")
		after := keysOf(t, store)
		if version == 1 && (rows != "a1" || err != nil || after != "k=a/part-0 k=c/part-0") ||
			version == 2 && (!strings.Contains(rows, "upgrade") || !errors.Is(err, format.ErrUnsupported) || after != before) {
			t.Errorf("version %d reads as %q; the next write gave %v, and left %s", version, rows, err, after)
		}
	}
}

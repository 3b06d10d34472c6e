package s3_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
	"github.com/dsscan/dsscan/scanner"
)

var seeds = flag.Int("seeds", 4, "how many random datasets to scan")

func encode(t testing.TB, batch arrow.RecordBatch, opts parquet.WriteOptions) []byte {
	defer batch.Release()
	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, batch.Schema(), &opts)
	must(t, err)
	must(t, errors.Join(w.Write(batch), w.Close()))
	return file.Bytes()
}

// numbers returns a file of 8 bytes a value: id, which counts from 0, and a, b and c, which are scattered.
func numbers(t testing.TB, rows int, opts parquet.WriteOptions) []byte {
	var fields []arrow.Field
	for _, name := range []string{"id", "a", "b", "c"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for column, factor := range []int64{1, 7919, 104729, 1299709} {
		for row := range int64(rows) {
			builder.Field(column).(*array.Int64Builder).Append(row * factor % 1_000_003)
		}
	}
	opts.Compression, opts.NoDictionary = "none", true
	return encode(t, builder.NewRecordBatch(), opts)
}

func scan(ctx context.Context, fsys afero.Fs, opts scanner.Options, paths ...string) (*model.Table, error) {
	ds, err := hive.OpenAll(ctx, paths, &hive.Options{FS: fsys})
	if err != nil {
		return nil, err
	}
	s := scanner.New(ds, &opts)
	schema, err := s.Schema(ctx)
	if err != nil {
		return nil, err
	}
	table := &model.Table{Schema: schema}
	for batch, err := range s.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		table.Append(batch)
	}
	return table, nil
}

// The twin of a scan of objects is the scan of the same files on a disk.
func TestScansAsLocalFilesDo(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		r, store, dir := model.Rand(seed), s3test.New(t), t.TempDir()
		table := model.RandomTable(r, 9000, &model.Options{Columns: 4, ID: true, Nested: seed%2 == 0})
		for i := range 3 {
			content := encode(t, table.Slice(3000*i, 3000).Batch(memory.DefaultAllocator), parquet.WriteOptions{
				Compression: "none", RowGroupRows: model.Pick[int64](r, 700, 3000), PageRows: model.Pick(r, 50, 1000),
				Bloom: []string{"id"}, NoDictionary: r.IntN(2) == 0})
			name := fmt.Sprintf("k=%d/f.parquet", i)
			store.Put(t, name, content)
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
			must(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
		}
		fsys := store.Front(t, func(n int, w http.ResponseWriter, r *http.Request, store http.Handler) {
			if n%97 == 0 {
				s3test.BreakBody(w, r, store)
			}
			store.ServeHTTP(w, r)
		}).With(s3.Options{})
		for range 8 {
			filter := model.Pick(r, "true", "id BETWEEN 2900 AND 3100", "id IN (5, 4000)", model.RandomFilter(r, table, nil).String())
			opts := scanner.Options{Filter: expr.MustParse(filter), Threads: 1 + r.IntN(4), ReadAhead: model.Pick[int64](r, 0, 1, 100_000),
				Limit: model.Pick[int64](r, 0, 0, 5, 5000), Offset: model.Pick[int64](r, 0, 0, 0, 3500), NoPushdown: r.IntN(8) == 0}
			want, err := scan(t.Context(), nil, opts, dir)
			must(t, err)
			paths := model.Pick(r, []string{store.URL}, []string{store.URL + "/*/*.parquet"},
				[]string{store.URL + "/k=0/", filepath.Join(dir, "k=1"), store.URL + "/k=2/f.parquet"})
			got, err := scan(t.Context(), fsys, opts, paths...)
			must(t, err)
			if model.Diff(want, got) != "" {
				t.Fatalf("seed %d, %q, %+v: %s", seed, paths, opts, model.Diff(want, got))
			}
		}
	}
}

// sums adds up each column of a scan of numbers.
func sums(t testing.TB, fsys afero.Fs, path string, opts scanner.Options) (totals [4]int64) {
	t.Helper()
	ds, err := hive.Open(t.Context(), path, &hive.Options{FS: fsys})
	must(t, err)
	for batch, err := range scanner.New(ds, &opts).Batches(t.Context()) {
		must(t, err)
		for i, column := range batch.Columns()[:min(4, batch.NumCols())] {
			for _, value := range column.(*array.Int64).Int64Values() {
				totals[i] += value
			}
		}
	}
	return totals
}

func TestFetchesOnlyWhatIsNeeded(t *testing.T) {
	store, content := s3test.New(t), numbers(t, 300_000, parquet.WriteOptions{RowGroupRows: 300_000, PageRows: 5000})
	local := filepath.Join(t.TempDir(), "f.parquet")
	must(t, os.WriteFile(local, content, 0o666))
	store.Put(t, "k=1/f.parquet", content)
	store.Put(t, "k=2/f.parquet", []byte("ruled out"))
	size := int64(len(content))
	for name, c := range map[string]struct {
		opts               scanner.Options
		filter             string
		mostBytes, mostGet int64
	}{
		"everything":      {scanner.Options{}, "true", size + size/20, 7},
		"in pieces":       {scanner.Options{Threads: 8, ReadAhead: 8 << 20}, "true", size + size/20, 7},
		"past the budget": {scanner.Options{Threads: 2, ReadAhead: 1 << 20}, "true", size + size/20, 170},
		"one column":      {scanner.Options{Columns: expr.Cols("b")}, "true", size * 3 / 10, 4},
		"some pages":      {scanner.Options{}, "id BETWEEN 200000 AND 200100", size / 10, 11},
		"first rows":      {scanner.Options{Limit: 5}, "true", size / 10, 7},
		"no columns":      {scanner.Options{Columns: []expr.Expr{}}, "true", size / 50, 1},
	} {
		c.opts.Filter = expr.MustParse(c.filter)
		want := sums(t, nil, local, c.opts)
		front := store.Front(t, nil)
		c.opts.Filter = expr.MustParse("k = 1 AND " + c.filter)
		got := sums(t, front.FS, store.URL, c.opts)
		gets, read := int64(len(front.Requests("GET", "f.parquet"))), front.FS.Stats().BytesRead
		if got != want || gets > c.mostGet || read > c.mostBytes || front.Requests("k=2") != nil {
			t.Errorf("%s: %v, want %v; %d bytes of %d, in %d requests, and %q", name, got, want, read, size, gets, front.Requests("k=2"))
		}
	}
}

func TestALimitOpensFewObjects(t *testing.T) {
	store, content := s3test.New(t), numbers(t, 1000, parquet.WriteOptions{})
	for i := range 20 {
		store.Put(t, fmt.Sprintf("f%d.parquet", i), content)
	}
	front := store.Front(t, nil)
	sums(t, front.FS, store.URL, scanner.Options{Limit: 5})
	if all, first := front.Requests(".parquet"), front.Requests("f0.parquet"); len(all) != len(first) {
		t.Errorf("made the requests %q", all)
	}
}

func TestOneThreadKeepsManyRequestsInFlight(t *testing.T) {
	const files, wanted = 40, 16
	store, content := s3test.New(t), numbers(t, 8000, parquet.WriteOptions{})
	for i := range files {
		store.Put(t, fmt.Sprintf("k=%d/f.parquet", i), content)
	}
	// Each kind of request is held back until many of it have arrived.
	var arrived [3]atomic.Int64
	var starved atomic.Bool
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		kind := slices.Index([]bool{strings.Contains(r.URL.Query().Get("prefix"), "k="),
			strings.HasPrefix(r.Header.Get("Range"), "bytes=4-"), r.Header.Get("Range") != ""}, true)
		if kind >= 0 && !strings.Contains(r.URL.Path, "k=0/") {
			arrived[kind].Add(1)
			for start := time.Now(); arrived[kind].Load() < wanted && !starved.Load(); time.Sleep(time.Millisecond) {
				starved.CompareAndSwap(false, time.Since(start) > 20*time.Second)
			}
		}
		store.ServeHTTP(w, r)
	})
	if got := sums(t, front.FS, store.URL, scanner.Options{Threads: 1}); got[0] != files*7999*8000/2 || starved.Load() || arrived[1].Load() != files-1 {
		t.Errorf("sums %v, after %d listings, %d reads of pages and %d of footers", got, arrived[0].Load(), arrived[1].Load(), arrived[2].Load())
	}
}

func TestFetchingAheadKeepsToItsBudget(t *testing.T) {
	const readAhead = 1 << 20
	store, content := s3test.New(t), numbers(t, 320_000, parquet.WriteOptions{RowGroupRows: 10_000})
	store.Put(t, "f.parquet", content)
	fsys := store.Front(t, nil).FS
	ds, err := hive.Open(t.Context(), store.URL, &hive.Options{FS: fsys})
	must(t, err)
	var consumed int64
	for batch, err := range scanner.New(ds, &scanner.Options{Threads: 1, ReadAhead: readAhead}).Batches(t.Context()) {
		must(t, err)
		if consumed == 0 {
			time.Sleep(300 * time.Millisecond) // in which a scan without bounds would fetch it all
		}
		consumed += 32 * batch.NumRows()
		if lead := fsys.Stats().BytesRead - consumed; lead > 4*readAhead {
			t.Fatalf("%d bytes are fetched ahead", lead)
		}
	}
}

func TestAScanOfAReplacedObjectStartsAgain(t *testing.T) {
	store, content := s3test.New(t), numbers(t, 10_000, parquet.WriteOptions{})
	other := numbers(t, 7000, parquet.WriteOptions{})
	for read := 1; read <= 2; read++ { // the footer, and the pages
		store.Put(t, "f.parquet", content)
		var reads atomic.Int64
		fsys := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
			if r.Header.Get("Range") != "" && reads.Add(1) == int64(read) {
				store.Put(t, "f.parquet", other)
			}
			inner.ServeHTTP(w, r)
		}).FS
		table, err := scan(t.Context(), fsys, scanner.Options{}, store.URL+"/f.parquet")
		must(t, err)
		if len(table.Rows) != 7000 {
			t.Errorf("replaced before read %d: got %d rows", read, len(table.Rows))
		}
	}
}

func TestAScanEndsWhenAnyRequestFailsOrHangs(t *testing.T) {
	store, content := s3test.New(t), numbers(t, 10_000, parquet.WriteOptions{RowGroupRows: 5000})
	store.Put(t, "k=1/f.parquet", content)
	store.Put(t, "k=2/f.parquet", content)
	for n, reached := 1, true; reached; n++ {
		for _, hangs := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			front := store.Front(t, func(i int, w http.ResponseWriter, r *http.Request, store http.Handler) {
				switch {
				case i != n:
					store.ServeHTTP(w, r)
				case hangs:
					cancel()
					<-r.Context().Done()
				default:
					s3test.Refuse(w, r, 500, "InternalError", "the fault")
				}
			})
			got, err := scan(ctx, front.FS, scanner.Options{}, store.URL)
			cancel()
			reached = len(front.Requests()) >= n
			switch {
			case err == nil && (len(got.Rows) != 20_000 || reached && hangs):
				t.Errorf("request %d: %d rows and no error", n, len(got.Rows))
			case err != nil && !errors.Is(err, context.Canceled) && !strings.Contains(err.Error(), "500"):
				t.Errorf("request %d: %v", n, err)
			}
		}
	}
}

func TestAPrefixThatIsListedButEmptyIsNoError(t *testing.T) {
	store := s3test.New(t)
	store.Put(t, "k=1/f.parquet", numbers(t, 10, parquet.WriteOptions{}))
	store.Put(t, "k=2/gone", nil)
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if strings.Contains(r.URL.Query().Get("prefix"), "k=2") {
			fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
		} else {
			store.ServeHTTP(w, r)
		}
	})
	if got := sums(t, front.FS, store.URL, scanner.Options{}); got[0] != 45 {
		t.Errorf("sums %v", got)
	}
}

func TestReadsTextInFewRequests(t *testing.T) {
	store, text := s3test.New(t), []byte("id,word\n")
	for i := range 100_000 {
		text = fmt.Appendf(text, "%d,word%d\n", i, i)
	}
	store.Put(t, "f.csv", text)
	front := store.Front(t, nil)
	got := sums(t, front.FS, store.URL, scanner.Options{Columns: expr.Cols("id")})
	if gets := front.Requests("GET", "f.csv"); got[0] != 99_999*100_000/2 || len(gets) > 8 {
		t.Errorf("sum %d, in %d requests", got[0], len(gets))
	}
}

func TestAURLNeedsAnObjectStore(t *testing.T) {
	if _, err := hive.Open(t.Context(), "s3://bucket/x", nil); err == nil || !strings.Contains(err.Error(), "fragment/s3") {
		t.Error(err)
	}
}

func BenchmarkScanByDelay(b *testing.B) {
	store, content := s3test.New(b), numbers(b, 500_000, parquet.WriteOptions{RowGroupRows: 250_000})
	for i := range 12 {
		store.Put(b, fmt.Sprintf("k=%d/f.parquet", i), content)
	}
	for _, delay := range []time.Duration{0, 30 * time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			fsys := store.Front(b, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
				time.Sleep(delay)
				store.ServeHTTP(w, r)
			}).FS
			b.SetBytes(12 * int64(len(content)))
			for b.Loop() {
				sums(b, fsys, store.URL, scanner.Options{})
			}
			b.ReportMetric(float64(fsys.Stats().Requests)/float64(b.N), "requests/op")
		})
	}
}

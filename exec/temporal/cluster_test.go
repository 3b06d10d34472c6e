package temporal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWriteInEveryMode(t *testing.T) {
	for _, mode := range []hive.WriteMode{hive.ErrorIfExists, hive.Append, hive.OverwritePartitions, hive.Overwrite} {
		for name, shape := range map[string]func(exec.Plan) exec.Plan{
			"sorted":  func(p exec.Plan) exec.Plan { return p.Filter(expr.MustParse("part < 2")).Sort(exec.Desc("k")) },
			"limited": func(p exec.Plan) exec.Plan { return p.Offset(250).Limit(300) },
			"empty":   func(p exec.Plan) exec.Plan { return p.Filter(expr.MustParse("id % 2 = 3")) },
			"narrower": func(p exec.Plan) exec.Plan {
				return p.Select(list("text, part, k::SMALLINT AS k, id")...)
			},
		} {
			t.Run(fmt.Sprint(mode, " ", name), func(t *testing.T) {
				c := newTestCluster(t, WorkerOptions{})
				plan := shape(c.open(c.store("in", numbers(1200)), 12))
				dests := [2]string{filepath.Join(c.root, "local"), filepath.Join(c.root, "cluster")}
				if mode != hive.ErrorIfExists {
					c.store("local", numbers(40), "part")
					c.store("cluster", numbers(40), "part")
				}
				opts := &hive.WriteOptions{Mode: mode, PartitionBy: []string{"part"}, Parquet: parquet.WriteOptions{Compression: "snappy"}}
				want, got := must(plan.Write(t.Context(), dests[0], opts)), must(c.Write(t.Context(), plan, dests[1], opts))
				if got.Rows != want.Rows || got.Partitions != want.Partitions || got.RemovedFiles != want.RemovedFiles {
					t.Errorf("got %+v, want %+v", got, want)
				}
				read := func(dir string) *model.Table {
					table := must(model.Collect(c.open(dir, 0).Batches(t.Context())))
					table.Schema = must(c.open(dir, 0).Schema(t.Context()))
					return table
				}
				if diff := model.Diff(read(dests[0]), read(dests[1])); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestWriteIsRefusedAsALocalOneIs(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	dir := c.store("in", numbers(800), "part")
	_, err := c.Write(t.Context(), c.open(dir, 4), dir, nil)
	wantError(t, err, hive.ErrExists)
	// No one task has too many.
	_, err = c.Write(t.Context(), c.open(dir, 4), dir+"2", &hive.WriteOptions{PartitionBy: []string{"part"}, MaxPartitions: 3})
	wantError(t, err, hive.ErrTooManyPartitions)
	// Only the workers see that the rows are of other partitions.
	_, err = c.Write(t.Context(), c.open(dir, 4), filepath.Join(dir, "part=1"), &hive.WriteOptions{Mode: hive.Append})
	wantError(t, err, hive.ErrMismatch)
}

func TestSourcesOfEveryKind(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	runner, ctx := exec.NewRunner(&exec.Options{Tasks: 3}), t.Context()
	defer runner.Close()
	// Only the second file shows that the days come first, and that n is no integer.
	for name, text := range map[string]string{"month=01/a.csv": "day|n\n03/04/2031|1\n", "month=02/b.csv": "day|n\n25/04/2031|1.5\n"} {
		path := filepath.Join(c.root, "text", name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(text), 0o666))
	}
	text := must(hive.Open(ctx, filepath.Join(c.root, "text"), &hive.Options{Formats: []format.Format{csv.Format{Nulls: []string{"1"}}}}))
	piped := must(hive.OpenReader(ctx, strings.NewReader(`{"n": 7, "tags": ["a"]}`), nil))
	defer piped.Close()
	long := "id,padding\n" + strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", store.SpoolInMemory/1000) // so it is read as it arrives
	typed := must(hive.OpenReader(ctx, strings.NewReader(long), &hive.Options{Schema: numbers(0).Select("id").Schema}))
	defer typed.Close()
	table := numbers(500)
	inMemory := fragment.FromBatches(table.Schema, table.Batch(nil))

	c.agree(runner.From(text))
	c.agree(runner.From(fragment.Union(text, piped, inMemory)).Sort(exec.Desc("n")))
	c.agree(runner.From(inMemory).Join(runner.From(text), &exec.JoinOptions{On: exec.On("part=month")}))
	c.agree(must(runner.From(inMemory).Index(ctx, "k")).Filter(expr.MustParse("k < 300")).GroupBy("k").Agg(expr.Count()).Sort(exec.Asc("k")))
	if n := must(c.Count(ctx, runner.From(typed))); n != store.SpoolInMemory/1000 {
		t.Errorf("counted %d rows of a stream with a schema", n)
	}
	t.Chdir(filepath.Join(c.root, "text", "month=01"))
	c.agree(runner.From(must(hive.Open(ctx, "../*/*.csv", &hive.Options{FileColumn: "file"}))))
}

// Arrow's reader makes a UUID of this column if, as here, that type is registered.
func TestExtensionMetadataStaysMetadata(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	field := arrow.Field{Name: "u", Type: &arrow.FixedSizeBinaryType{ByteWidth: 16}, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{
		"ARROW:extension:name": extensions.NewUUIDType().ExtensionName(), "ARROW:extension:metadata": "",
	})}
	table := model.RandomTable(model.Rand(1), 500, &model.Options{Fields: []arrow.Field{field, {Name: "s", Type: arrow.StructOf(field), Nullable: true}}})
	c.agree(c.open(c.store("in", table), 3).Sort(exec.Asc("u")))
	c.agree(exec.NewRunner(&exec.Options{Tasks: 3}).From(fragment.FromBatches(table.Schema, table.Batch(nil))).Sort(exec.Asc("u")))
}

type customFormat struct{ parquet.Format }

func (customFormat) Name() string { return "custom" }

func TestWhatWorkersLackIsRefusedBeforeDispatch(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	c.alter = func(*queryCall) { t.Error("a workflow was started") }
	dir, wrapped := c.store("in", numbers(10)), afero.NewBasePathFs(afero.NewOsFs(), c.root)
	wantError(t, c.failure(exec.From(must(hive.Open(ctx, "in", &hive.Options{FS: wrapped})))), ErrUnreachable, "file system")
	_, err := c.Write(ctx, c.open(dir, 0), "out", &hive.WriteOptions{FS: wrapped})
	wantError(t, err, ErrUnreachable, "file system")
	custom := exec.From(must(hive.Open(ctx, dir, &hive.Options{Format: customFormat{}})))
	wantError(t, c.failure(custom), ErrUnreachable, `"custom"`)
	wantError(t, c.failure(c.open(dir, 0).Select(expr.Col("nothing"))), nil, "nothing")

	newTestCluster(t, WorkerOptions{Formats: []format.Format{customFormat{}}, Allow: []string{dir}}).agree(custom)
}

func TestWorkerStaysUnderItsRoots(t *testing.T) {
	c, elsewhere := newTestCluster(t, WorkerOptions{}), newTestCluster(t, WorkerOptions{})
	inside, outside := c.store("in", numbers(10)), elsewhere.store("private", numbers(10))
	link := func(target, name string) string {
		path := filepath.Join(c.root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		if err := os.Symlink(target, path); err != nil {
			t.Skip(err)
		}
		return path
	}
	link(filepath.Join(outside, "part-0.parquet"), "mixed/part-0.parquet")
	highest, linked := c.countTries(), link(outside, "linked")
	for _, source := range []string{outside, c.root + "/" + must(filepath.Rel(c.root, outside)), linked, filepath.Join(c.root, "mixed")} {
		wantError(t, c.failure(c.open(source, 1)), ErrNotAllowed, "part-0.parquet")
	}
	for _, dest := range []string{outside, linked, filepath.Join(linked, "new")} {
		_, err := c.Write(t.Context(), c.open(inside, 1), dest, &hive.WriteOptions{Mode: hive.Append})
		wantError(t, err, ErrNotAllowed)
	}
	c.agree(c.open(link(inside, "alias"), 1))
	c.opts.Scratch = linked
	wantError(t, c.failure(c.open(inside, 1)), ErrNotAllowed)
	if files := filesUnder(outside); len(files) != 2 || highest.Load() != 1 {
		t.Errorf("after %d tries, outside the roots are %q", highest.Load(), files)
	}
	wantError(t, Work(t.Context(), &WorkerOptions{}), nil, "at least one root")
}

func TestSortAndJoinSplitEvenly(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	p := c.open(c.store("in", numbers(10_000)), 5)
	for _, plan := range []exec.Plan{p.Sort(exec.Desc("k")), p.Sort(exec.Asc("id")), p.Join(p, &exec.JoinOptions{On: exec.On("text")})} {
		var mu sync.Mutex
		var rows []int64
		last := len(must(c.prepare(t.Context(), plan)).job.Stages) - 1
		c.around = func(ctx context.Context, call taskCall, _ int, run func() error) error {
			if call.Stage == last {
				done, _ := c.worker.runTask(ctx, call)
				mu.Lock()
				rows = append(rows, done.Rows)
				mu.Unlock()
			}
			return run()
		}
		c.agree(plan)
		if len(rows) != 5 || slices.Max(rows) > 2600 {
			t.Errorf("the ranges have %v rows", rows)
		}
	}
}

func TestSizingAndCounters(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	var notices []string
	runner := exec.NewRunner(&exec.Options{Notify: func(n format.Notice) { notices = append(notices, n.String()) }})
	batch := numbers(10_000).Select("k").Batch(nil)
	for _, want := range []struct{ batches, tasks int }{{1, 1}, {6, 1}, {7, 2}, {20, 4}, {30, 8}, {2000, 16}, {100_000, 56}} {
		ds := fragment.FromBatches(batch.Schema(), slices.Repeat([]arrow.RecordBatch{batch}, want.batches)...)
		if got := len(must(c.prepare(ctx, runner.From(ds))).job.Stages[0].Tasks); got != want.tasks {
			t.Errorf("%d0,000 rows get %d tasks on four cores, want %d", want.batches, got, want.tasks)
		}
	}

	plan := runner.From(must(hive.Open(ctx, c.store("in", numbers(2000), "part"), nil))).Filter(expr.MustParse("part < 3 AND id >= 700"))
	c.agree(plan)
	check(t, runner.Census(ctx))
	check(t, c.Census(ctx))
	got, want := c.Stats(), runner.Stats()
	if got.Fragments != want.Fragments || got.RowGroups != want.RowGroups || got.Rows != want.Rows || got.Values != want.Values {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
	if got.Tasks != 1 || got.Items != 4 || got.RowsPerItem != 200 || got.ShuffledBytes == 0 || !slices.Equal(got.WorkerRows, []int64{800}) {
		t.Errorf("got %v", got)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "too small to gain from a cluster: it reads at most 800 rows") {
		t.Errorf("the notices are %q", notices)
	}
}

// redirected reads a dataset's last file in place of each of them.
type redirected struct{ fragment.Dataset }

func (r redirected) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	listing := *must(r.Dataset.Fragments(ctx, filter))
	listing.Fragments = slices.Clone(listing.Fragments)
	for i, f := range listing.Fragments {
		listing.Fragments[i] = new(*f)
		listing.Fragments[i].Open = listing.Fragments[len(listing.Fragments)-1].Open
	}
	return &listing, nil
}

func TestWorkersOpenOnlyFragmentsThatAreUnchanged(t *testing.T) {
	c, elsewhere := newTestCluster(t, WorkerOptions{}), newTestCluster(t, WorkerOptions{})
	c.agree(exec.From(redirected{must(hive.Open(t.Context(), c.store("in", numbers(400), "part"), nil))}))

	// A union copies a fragment to widen its keys. That the worker refuses it shows that it went as a file.
	outside := must(hive.Open(t.Context(), elsewhere.store("in", numbers(400), "part"), nil))
	floats := fragment.FromBatches(arrow.NewSchema([]arrow.Field{{Name: "part", Type: arrow.PrimitiveTypes.Float64}}, nil))
	wantError(t, c.failure(exec.From(fragment.Union(outside, floats))), ErrNotAllowed)
}

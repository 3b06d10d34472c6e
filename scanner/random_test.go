package scanner_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

var seeds = flag.Int("seeds", 15, "how many random datasets to try for each writer")

// A sample is a random dataset, and its rows in scan order.
type sample struct {
	fragment.Dataset
	rows      *model.Table
	fragments int
}

// randomDataset has up to two keys, and later files that may lack a column or hold it in a narrower type.
func randomDataset(r *rand.Rand, opts *model.Options, write func(*rand.Rand, *model.Table) []byte) sample {
	rows := model.RandomTable(r, model.Pick(r, 1, 30, 300, 1500), opts)
	small := make([]any, len(rows.Rows))
	for i := range small {
		small[i] = r.Int64N(200) - 100
	}
	rows = rows.With(arrow.Field{Name: "small", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, small)
	stored := rows.Names()
	keys := table("k:int64, s:string").Schema.Fields()[:r.IntN(3)]
	var names []string
	for i, key := range keys {
		choices := [][]any{{int64(-3), int64(2), int64(10), nil}, {"", "a/b", "North", nil}}[i]
		values := make([]any, len(rows.Rows))
		for row := range values {
			values[row] = model.Pick(r, choices...)
		}
		rows, names = rows.With(key, values), append(names, key.Name)
	}
	fs, s := afero.NewMemMapFs(), sample{rows: &model.Table{Schema: rows.Schema}}
	for _, partition := range rows.Groups(names...) {
		dir := "ds"
		for _, name := range names {
			text := "__HIVE_DEFAULT_PARTITION__"
			if value := partition.Column(name)[0]; value != nil {
				text = strings.ReplaceAll(fmt.Sprint(value), "/", "%2F")
			}
			dir += "/" + name + "=" + text
		}
		for n, start := 9, 0; start < len(partition.Rows); n++ {
			part := partition.Slice(start, 1+r.IntN(2*len(partition.Rows)))
			start += len(part.Rows)
			file := part.Select(stored...)
			switch r.IntN(8) {
			case 0:
				file = file.With(arrow.Field{Name: "small", Type: arrow.PrimitiveTypes.Int8, Nullable: true}, file.Column("small"))
			case 1:
				file = file.Select(stored[:len(stored)-1]...)
				part = part.With(part.Schema.Field(part.Index("small")), make([]any, len(part.Rows)))
			}
			save(fs, fmt.Sprintf("%s/part-%d.parquet", dir, n), write(r, file))
			s.rows.Rows = append(s.rows.Rows, part.Rows...)
			s.fragments++
		}
	}
	s.Dataset = must(hive.Open(ctx, "ds", &hive.Options{FS: fs, Partitioning: keys, Schema: rows.Select(stored...).Schema}))
	return s
}

func TestRandomScansMatchTheModel(t *testing.T) {
	for name, build := range map[string]func(*rand.Rand) sample{
		"arrow-go": func(r *rand.Rand) sample {
			return randomDataset(r, &model.Options{ID: true, Nested: r.IntN(3) == 0}, withArrowGo)
		},
		"parquet-go": func(r *rand.Rand) sample {
			return randomDataset(r, &model.Options{ID: true, Types: parquetGoTypes()}, withParquetGo)
		},
		"memory": func(r *rand.Rand) sample {
			rows := model.RandomTable(r, r.IntN(500), &model.Options{ID: true, Types: model.AllTypes(), Nested: coin(r)})
			batches := rows.Batches(nil, r, 200)
			half := len(batches) / 2
			both := fragment.Union(fragment.FromBatches(rows.Schema, batches[:half]...), fragment.FromBatches(rows.Schema, batches[half:]...))
			return sample{both, rows, len(batches)}
		},
	} {
		for seed := range model.Seeds(*seeds) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				r := model.Rand(seed)
				s := build(r)
				for range 8 {
					checkRandomScan(t, r, s)
				}
			})
		}
	}
}

func checkRandomScan(t *testing.T, r *rand.Rand, s sample) {
	filter := model.RandomFilter(r, s.rows, &model.ExprOptions{Plain: coin(r), MayFail: r.IntN(5) == 0})
	opts := scanner.Options{Filter: where(filter.String()), Allocator: watched(t), Threads: model.Pick(r, 1, 2, 5),
		BatchRows: model.Pick(r, 0, 13, 256), ReadAhead: model.Pick[int64](r, 0, 1, 20000)}
	want, failure := s.rows.Filter(filter)
	if failure == nil {
		names := slices.DeleteFunc(s.rows.Names(), func(string) bool { return r.IntN(3) == 0 })
		r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		opts.Columns = append([]expr.Expr{}, expr.Cols(names...)...)
		if r.IntN(3) == 0 {
			computed := model.RandomExpr(r, s.rows, nil)
			want, names = must(want.Derive("computed", computed)), append(names, "computed")
			opts.Columns = append(opts.Columns, where(computed.String()).As("computed"))
		}
		want = want.Select(names...)
		if r.IntN(3) == 0 {
			opts.Offset, opts.Limit = r.Int64N(int64(len(want.Rows))+2), 1+r.Int64N(100)
			want = want.Slice(int(opts.Offset), int(opts.Limit))
		}
	}
	for _, opts.NoPushdown = range []bool{false, true} {
		scan := scanner.New(s, &opts)
		got, err := model.Collect(scan.Batches(ctx))
		if errors.Is(failure, model.ErrFails) {
			if err == nil {
				t.Fatalf("%s does not fail, with NoPushdown %v", filter, opts.NoPushdown)
			}
			continue
		}
		if err != nil {
			t.Fatalf("%s, %v, NoPushdown %v: %v", filter, opts.Columns, opts.NoPushdown, err)
		}
		if diff := model.Diff(want, got, model.AnyTypes, model.AnyZero); diff != "" {
			t.Fatalf("%s, %v, NoPushdown %v, of %v:\n%s", filter, opts.Columns, opts.NoPushdown, s.rows.Schema, diff)
		}
		equal(t, "rows returned", checkTotals(t, scan, s.fragments, len(s.rows.Rows)).Rows.Returned, int64(len(want.Rows)))
		equal(t, "count of "+filter.String(), must(scan.Count(ctx)), int64(len(want.Rows)))
	}
}

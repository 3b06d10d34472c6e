package interrupt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
	"github.com/dsscan/dsscan/scanner/inspect"
)

// An action gives the same answer each time that it runs to its end.
type action struct {
	name      string
	anySource bool // it is tried on them all, and not on one and on S3
	run       func(context.Context, *caller) (string, error)
}

func onDataset(name string, run func(context.Context, *caller, fragment.Dataset) (string, error)) action {
	return action{name: name, run: func(ctx context.Context, c *caller) (string, error) {
		ds, err := c.dataset(ctx)
		if err != nil {
			return "", err
		}
		return run(ctx, c, ds)
	}}
}

func onScanner(name string, run func(context.Context, *caller, *scanner.Scanner) (string, error)) action {
	return onDataset("scanner."+name, func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		return run(ctx, c, c.scanner(ds, 0))
	})
}

func onPlan(name string, run func(context.Context, *caller, exec.Plan) (string, error)) action {
	return onDataset("exec."+name, func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		return run(ctx, c, c.runner.From(ds))
	})
}

// step reads the batches of a plan. If it must spill, it fails unless it does.
func step(name string, mustSpill bool, build func(exec.Plan) exec.Plan) action {
	return onPlan(name, func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		answer, err := c.sumBatches(build(p).Batches(ctx))
		if err == nil && mustSpill && c.runner.Stats().SpilledBytes == 0 {
			err = errors.New("it did not spill")
		}
		return answer, err
	})
}

func everywhere(a action) action {
	a.anySource = true
	return a
}

var actions = []action{
	everywhere(onScanner("Collect", func(ctx context.Context, _ *caller, s *scanner.Scanner) (string, error) {
		return sum(scanner.Collect[row](ctx, s))
	})),
	onScanner("Rows", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		return c.sumRows(scanner.Rows[row](ctx, s))
	}),
	everywhere(onScanner("Batches", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		return c.sumBatches(s.Batches(ctx))
	})),
	onScanner("Reader", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		return c.sumReader(s.Reader(ctx))
	}),
	onScanner("Table", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		return c.sumTable(s.Table(ctx))
	}),
	onScanner("Head", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		return c.sumTable(s.Head(ctx, fileRows))
	}),
	onScanner("Count", func(ctx context.Context, _ *caller, s *scanner.Scanner) (string, error) { return sum(s.Count(ctx)) }),
	everywhere(onScanner("Schema", func(ctx context.Context, _ *caller, s *scanner.Scanner) (string, error) {
		return sum(s.Schema(ctx))
	})),
	everywhere(onDataset("scanner.Census", func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		s := c.scanner(ds, 1)
		if _, err := s.Count(ctx); err != nil {
			return "", err
		}
		err := s.Census(ctx)
		return sum(s.Stats().Rows.Total, err)
	})),
	everywhere(onDataset("Refresh", func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		_, err := ds.Schema(ctx)
		if files, ok := ds.(*hive.Dataset); ok && err == nil {
			err = files.Refresh(ctx)
		}
		if err != nil {
			return "", err
		}
		return sum(c.scanner(ds, 0).Count(ctx))
	})),
	everywhere(onDataset("inspect", func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		report, err := inspect.Describe(ctx, ds, &inspect.Options{Verify: true, Threads: c.threads, Progress: func(_, _ int64) { c.call("progress") }})
		if err != nil {
			return "", err
		}
		return fmt.Sprint(report.Rows, len(report.Partitions), report.Problems), nil
	})),
	onDataset("union of datasets", func(ctx context.Context, c *caller, ds fragment.Dataset) (string, error) {
		return c.sumBatches(c.scanner(fragment.Union(ds, ds), 0).Batches(ctx))
	}),
	{name: "hive.OpenReader", run: func(ctx context.Context, c *caller) (string, error) {
		input := callersReader{bytes.NewReader(encode(c.t, "csv", rowsFrom(0, fileRows))), c}
		ds, err := hive.OpenReader(ctx, input, &hive.Options{TempDir: c.tempDir, Threads: c.threads})
		if err != nil {
			return "", err
		}
		defer ds.Close()
		return sum(scanner.Collect[row](ctx, scanner.New(ds, nil)))
	}},

	onPlan("Collect", func(ctx context.Context, _ *caller, p exec.Plan) (string, error) {
		return sum(exec.Collect[row](ctx, p))
	}),
	onPlan("Rows", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		return c.sumRows(exec.Rows[row](ctx, p))
	}),
	onPlan("Reader", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		return c.sumReader(p.Sort(exec.Asc("name")).Reader(ctx))
	}),
	onPlan("Table", func(ctx context.Context, c *caller, p exec.Plan) (string, error) { return c.sumTable(p.Table(ctx)) }),
	onPlan("Count", func(ctx context.Context, _ *caller, p exec.Plan) (string, error) { return sum(p.Count(ctx)) }),
	onPlan("Summarize", func(ctx context.Context, _ *caller, p exec.Plan) (string, error) {
		type figures struct { // estimates depend on each thread's share of the memory
			Rows, Nulls int64
			Min, Max    string
		}
		return sum(exec.Collect[figures](ctx, p.Summarize()))
	}),
	onPlan("Schema", func(ctx context.Context, _ *caller, p exec.Plan) (string, error) { return sum(p.Schema(ctx)) }),
	onPlan("Explain", func(ctx context.Context, _ *caller, p exec.Plan) (string, error) {
		_, err := p.Join(p, &exec.JoinOptions{On: exec.On("id")}).Explain(ctx) // its text depends on the threads
		return "", err
	}),
	onPlan("Census", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		if _, err := p.Filter(expr.MustParse("part = 1")).Count(ctx); err != nil {
			return "", err
		}
		return "", c.runner.Census(ctx)
	}),
	onPlan("Cache", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		cached, err := p.Cache(ctx)
		if err != nil {
			return "", err
		}
		defer c.runner.Close()
		return c.sumBatches(cached.Batches(ctx))
	}),
	onPlan("Index", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		indexed, err := p.Index(ctx, "name")
		if err != nil {
			return "", err
		}
		defer c.runner.Close()
		return c.sumBatches(indexed.Join(indexed, &exec.JoinOptions{On: exec.On("name")}).Batches(ctx))
	}),
	step("sort", true, func(p exec.Plan) exec.Plan { return p.Sort(exec.Asc("name")) }),
	step("top", false, func(p exec.Plan) exec.Plan { return p.Sort(exec.Desc("name")).Limit(10) }),
	step("group", true, func(p exec.Plan) exec.Plan { return p.GroupBy("name").Agg(expr.Sum("id")) }),
	step("group by key", false, func(p exec.Plan) exec.Plan { return p.GroupBy("part").Agg(expr.Sum("id")) }),
	step("distinct", true, exec.Plan.Distinct),
	step("join", true, func(p exec.Plan) exec.Plan {
		return p.Join(p, &exec.JoinOptions{On: exec.On("name"), How: exec.FullJoin})
	}),
	step("join by key", false, func(p exec.Plan) exec.Plan { return p.Join(p, &exec.JoinOptions{On: exec.On("part", "id")}) }),
	step("join a small side", false, func(p exec.Plan) exec.Plan {
		return p.Join(p.Filter(expr.MustParse("id < 50")), &exec.JoinOptions{On: exec.On("name")})
	}),
	step("as-of join", false, func(p exec.Plan) exec.Plan {
		return p.Join(p, &exec.JoinOptions{AsOf: &exec.AsOf{On: exec.On("id")[0], Strict: true}})
	}),
	step("window", true, func(p exec.Plan) exec.Plan {
		return p.Derive(expr.CountDistinct("name").Over(expr.OrderBy("id")).As("n"))
	}),
	step("best of each", false, func(p exec.Plan) exec.Plan {
		return p.Derive(expr.RowNumber().Over(expr.PartitionBy("part").OrderBy("name")).As("n")).Filter(expr.Col("n").Le(3))
	}),
	step("repartition", false, func(p exec.Plan) exec.Plan { return p.Repartition(4, "name") }),
	step("union", false, func(p exec.Plan) exec.Plan { return p.Union(p).Offset(10).Limit(5 * fileRows) }),

	everywhere(onPlan("Write", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			opts.PartitionBy = []string{"part"}
			return p.Write(ctx, dest, opts)
		})
	})),
	onScanner("Write", func(ctx context.Context, c *caller, s *scanner.Scanner) (string, error) {
		rows, err := s.Reader(ctx)
		if err != nil {
			return "", err
		}
		defer rows.Release()
		return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return hive.Write(ctx, dest, rows, opts)
		})
	}),
	onPlan("Upsert", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		return c.change(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return p.Select(expr.Cols("id", "name")...).Offset(2).Limit(100).Upsert(ctx, dest, &exec.UpsertOptions{Key: []string{"id"}, Latest: "name", WriteOptions: *opts})
		})
	}),
	onPlan("DeleteFrom", func(ctx context.Context, c *caller, p exec.Plan) (string, error) {
		return c.change(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return p.Offset(2).DeleteFrom(ctx, dest, exec.On("id"), opts)
		})
	}),
	{name: "hive.Delete", run: func(ctx context.Context, c *caller) (string, error) {
		return c.change(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return hive.Delete(ctx, dest, expr.Col("id").Gt(2), opts)
		})
	}},
	{name: "hive.WriteRows", run: func(ctx context.Context, c *caller) (string, error) {
		return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return hive.WriteRows(ctx, dest, rowsFrom(0, fileRows), opts)
		})
	}},
	{name: "exec.Compact", run: func(ctx context.Context, c *caller) (string, error) {
		return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			opts.Mode, opts.FileRows = 0, 0
			_, err := exec.Compact(ctx, dest, &exec.CompactOptions{Sort: []exec.SortKey{exec.Desc("id")}, WriteOptions: *opts})
			return hive.WriteResult{Rows: oldRows}, err
		})
	}},
	{name: "hive.WriteSeq", run: func(ctx context.Context, c *caller) (string, error) {
		return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
			return hive.WriteSeq(ctx, dest, func(yield func(row, error) bool) {
				for _, r := range rowsFrom(0, fileRows) {
					c.call("source")
					if !yield(r, nil) {
						return
					}
				}
			}, opts)
		})
	}},
}

type callersReader struct {
	io.Reader
	caller *caller
}

func (r callersReader) Read(p []byte) (int, error) {
	r.caller.call("input")
	return r.Reader.Read(p[:min(len(p), 4096)])
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func sum[T any](value T, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash(fmt.Sprint(value))), nil
}

func (c *caller) sumRows(rows iter.Seq2[row, error]) (string, error) {
	var all []row
	for r, err := range rows {
		if err != nil {
			return "", err
		}
		c.call("loop")
		all = append(all, r)
	}
	return sum(all, nil)
}

// sumBatches pays no heed to the order of the rows.
func (c *caller) sumBatches(batches iter.Seq2[arrow.RecordBatch, error]) (string, error) {
	var rows int64
	var total uint64
	for batch, err := range batches {
		if err != nil {
			return "", err
		}
		c.call("loop")
		rows += batch.NumRows()
		for _, column := range batch.Columns() {
			for i := range column.Len() {
				total += hash(column.ValueStr(i))
			}
		}
	}
	return fmt.Sprintf("%d rows, %x", rows, total), nil
}

func (c *caller) sumReader(reader array.RecordReader, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer reader.Release()
	return c.sumBatches(func(yield func(arrow.RecordBatch, error) bool) {
		for reader.Next() {
			yield(reader.RecordBatch(), nil)
		}
		if err := reader.Err(); err != nil {
			yield(nil, err)
		}
	})
}

func (c *caller) sumTable(table arrow.Table, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer table.Release()
	return c.sumReader(array.NewTableReader(table, batchRows), nil)
}

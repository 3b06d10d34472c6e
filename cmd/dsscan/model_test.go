package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/testing/model"
)

var seeds = flag.Int("seeds", 12, "how many random datasets to write and query")

// TestAgreesWithTheModel runs every package together on the recycling allocator, where a buffer
// that is used after its release, or trusted to be zeroed, gives a wrong answer.
func TestAgreesWithTheModel(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := model.Rand(seed)
			rows := 1 + r.IntN(model.Pick(r, 50, 3000))
			table := model.RandomTable(r, rows, &model.Options{ID: true, Nested: seed%3 == 0, Types: model.Pick(r, model.CommonTypes(), model.AllTypes())})
			keys := make([]any, rows)
			for i := range keys {
				keys[i] = model.Pick[any](r, nil, int64(-1), int64(2), int64(10))
			}
			table = table.With(arrow.Field{Name: "key", Type: arrow.PrimitiveTypes.Int16, Nullable: true}, keys)

			dataset := filepath.Join(t.TempDir(), "dataset")
			pipeThrough(t, toStream(t, r, table), "write", "-", dataset, "--partition-by", "key",
				"--row-group-rows", model.Pick(r, "100", "100000"), "--page-rows", model.Pick(r, "33", "20000"),
				"--compression", model.Pick(r, "zstd", "snappy", "none"))
			table = table.Sort(model.SortKey{Column: "key"})
			for range 4 {
				want, steps := randomSteps(t, r, table, dataset)
				args := append([]string{"query", dataset, "--format", "arrow", "--threads", model.Pick(r, "1", "4"),
					"--batch-rows", model.Pick(r, "50", "8192"), "--memory-limit", model.Pick(r, "64KiB", "1GiB")}, steps...)
				if diff := model.Diff(want, fromStream(t, pipeThrough(t, nil, args...)), model.AnyTypes); diff != "" {
					t.Fatalf("%q on %v\n%s", args[2:], table.Schema, diff)
				}
			}
		})
	}
}

// randomSteps returns flags for a dataset that holds table, and their result.
func randomSteps(t *testing.T, r *rand.Rand, table *model.Table, dataset string) (*model.Table, []string) {
	var flags []string
	if r.IntN(4) == 0 {
		flags = append(flags, "--join", dataset, "--on", "id", "--how", "semi")
		table = table.Sort(model.SortKey{Column: "id"})
	}
	derived := model.RandomExpr(r, table, nil)
	table, err := table.Derive("derived", derived)
	must(t, err)
	filter := model.RandomFilter(r, table.Select(table.Names()[:table.Index("derived")]...), nil)
	table, err = table.Filter(filter)
	must(t, err)
	flags = append(flags, "--derive", derived.String()+" AS derived", "--filter", filter.String())
	if by := model.Pick(r, table.Schema.Fields()...); r.IntN(2) == 0 && !arrow.IsNested(by.Type.ID()) {
		flags = append(flags, "--sort", by.Name+" DESC")
		table = table.Sort(model.SortKey{Column: by.Name, Desc: true})
	}
	if r.IntN(3) == 0 {
		offset, limit := r.IntN(20), r.IntN(200)
		flags = append(flags, "--offset", fmt.Sprint(offset), "--limit", fmt.Sprint(limit))
		table = table.Slice(offset, limit)
	}
	return table, flags
}

func pipeThrough(t *testing.T, input []byte, args ...string) []byte {
	t.Helper()
	var messages bytes.Buffer
	command := exec.Command("dsscan", args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &messages
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, &messages)
	}
	return output
}

func toStream(t *testing.T, r *rand.Rand, table *model.Table) []byte {
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(table.Schema))
	for rest := table; len(rest.Rows) > 0; {
		n := 1 + r.IntN(1000)
		must(t, w.Write(rest.Slice(0, n).Batch(nil)))
		rest = rest.Slice(n, -1)
	}
	must(t, w.Close())
	return stream.Bytes()
}

func fromStream(t *testing.T, stream []byte) *model.Table {
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	must(t, err)
	defer reader.Release()
	table := &model.Table{Schema: reader.Schema()}
	for reader.Next() {
		table.Append(reader.RecordBatch())
	}
	must(t, reader.Err())
	return table
}

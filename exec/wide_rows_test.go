package exec_test

import (
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestRepeatedLongRowsMakeShortBatches(t *testing.T) {
	runner, from := newJoinRunner(t, model.Rand(1), exec.Options{Threads: 1, MemoryLimit: 16 << 20})
	long := emptyTable(t, "k:int64, text:text")
	for i := range 100 {
		long.Rows = append(long.Rows, model.Row{int64(i % 2), strings.Repeat("x", 10_000)})
	}
	tens := keyedTable(20, func(i int) any { return int64(i % 2) }, nil)
	p := runner.From(fragment.FromBatches(long.Schema, long.Batch(nil))).Join(from(tens), &exec.JoinOptions{On: exec.On("k")})
	var rows int64
	for batch, err := range p.Unordered().Batches(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		rows += batch.NumRows()
		if column.Bytes(batch) > 2<<20 {
			t.Errorf("a batch has %d bytes", column.Bytes(batch))
		}
	}
	if rows != 1000 {
		t.Errorf("%d rows", rows)
	}
}

package exec_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

func TestAWriteKeepsWithinTheLimitOnOpenFiles(t *testing.T) {
	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 48, Max: limit.Max}))
	defer func() { must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	rows := make([]struct{ N, K int64 }, 300)
	for i := range rows {
		rows[i].N, rows[i].K = int64(i), int64(i%60)
	}
	// With one thread, the most files stay open between their row groups.
	for _, threads := range []int{1, 32} {
		runner, dest := exec.NewRunner(&exec.Options{Threads: threads}), filepath.Join(t.TempDir(), "out")
		opts := &hive.WriteOptions{PartitionBy: []string{"K"}, Parquet: parquet.WriteOptions{RowGroupRows: 4}}
		if _, err := runner.From(must(fragment.FromRows(rows))).Write(t.Context(), dest, opts); err != nil {
			t.Fatal(err)
		}
		if table := must(runner.From(must(hive.Open(t.Context(), dest, nil))).Table(t.Context())); table.NumRows() != 300 {
			t.Errorf("%d rows came back", table.NumRows())
		}
	}
}

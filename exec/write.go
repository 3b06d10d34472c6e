package exec

import (
	"cmp"
	"context"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// Write stores the result as a dataset, as [hive.Write] does. Where the options leave the threads,
// the temporary directory or Notify unset, the runner's apply; the writer gets half of its memory.
//
// If the plan reads dest, it reads what is there once the write has the lock.
func (p Plan) Write(ctx context.Context, dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
	r := p.Runner().engine()
	var half int64
	open := func(ctx context.Context) (*lineage.Rows, error) {
		prepared, err := run.Plan(p).Prepare(ctx)
		if err != nil {
			return nil, err
		}
		half = max(r.Available()/2, 1)
		return &lineage.Rows{RecordReader: pipeline.Reader(prepared.Schema, prepared.Batches(ctx, half)), Reads: prepared.Reads()}, nil
	}
	rows, err := open(ctx)
	if err != nil {
		return hive.WriteResult{}, err
	}
	defer rows.Release()
	rows.Again = open
	own, write := r.Options(), *cmp.Or(opts, &hive.WriteOptions{})
	write.Threads, write.TempDir, write.MemoryLimit = cmp.Or(write.Threads, own.Threads), cmp.Or(write.TempDir, own.TempDir), cmp.Or(write.MemoryLimit, half)
	if write.Notify == nil {
		write.Notify = own.Notify
	}
	result, err := hive.Write(ctx, dest, rows, &write)
	r.Counters().SpilledBytes.Add(result.SpilledBytes)
	return result, err
}

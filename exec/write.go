package exec

import (
	"cmp"
	"context"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// Write stores the result as a dataset, as [hive.Write] does. Where the options leave the threads,
// the temporary directory or Notify unset, the runner's apply; the writer gets half of its memory.
//
// If the plan reads dest, it reads what is there once the write has the lock.
func (p Plan) Write(ctx context.Context, dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
	var half int64
	open := func(ctx context.Context) (*lineage.Rows, error) {
		n, err := p.optimised(ctx)
		if err != nil {
			return nil, err
		}
		half = max(p.runner.available()/2, 1)
		return &lineage.Rows{RecordReader: pipeline.Reader(n.schema, p.runner.batches(ctx, n, half)), Reads: readsOf(n)}, nil
	}
	rows, err := open(ctx)
	if err != nil {
		return hive.WriteResult{}, err
	}
	defer rows.Release()
	rows.Again = open
	r, write := p.runner, hive.WriteOptions{}
	if opts != nil {
		write = *opts
	}
	write.Threads, write.TempDir = cmp.Or(write.Threads, r.opts.Threads), cmp.Or(write.TempDir, r.opts.TempDir)
	if write.MemoryLimit = cmp.Or(write.MemoryLimit, half); write.Notify == nil {
		write.Notify = r.opts.Notify
	}
	result, err := hive.Write(ctx, dest, rows, &write)
	r.counters.SpilledBytes.Add(result.SpilledBytes)
	return result, err
}

package exec

import (
	"cmp"
	"context"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/upkeep"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// Write stores the result as a dataset, as [hive.Write] does. Where the options leave the threads,
// the temporary directory or Notify unset, the runner's apply; the writer gets half of the action's memory.
//
// If the plan reads dest, it reads what is there once the write has the lock. Where the rows join
// a dataset, CSV and JSON are read in the types of the columns that they end up in.
func (p Plan) Write(ctx context.Context, dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return run.Again(run.Plan(p), func(p run.Plan) (hive.WriteResult, error) { return Plan(p).write(ctx, dest, opts) })
}

func (p Plan) write(ctx context.Context, dest string, opts *hive.WriteOptions) (_ hive.WriteResult, err error) {
	var prepared *run.Prepared
	prepare := run.Plan(p).AsInput(dest, write.OptionsOf(opts), func(ctx context.Context, typed run.Plan) (_ write.Input, err error) {
		if prepared, err = typed.Prepare(ctx); err != nil {
			return write.Input{}, err
		}
		return write.Input{Schema: prepared.Schema, Reads: prepared.Reads()}, nil
	})
	in, err := prepare(ctx)
	if err != nil {
		return hive.WriteResult{}, err
	}
	action := run.Plan(p).Start()
	defer action.End()
	defer func() { action.Fail(err) }()
	half, threads, err := action.Reserve(ctx, prepared)
	if err != nil {
		return hive.WriteResult{}, err
	}
	o, own := write.OptionsOf(opts), p.Runner().engine().Options()
	o.Threads, o.TempDir, o.MemoryLimit = cmp.Or(o.Threads, threads), cmp.Or(o.TempDir, own.TempDir), cmp.Or(o.MemoryLimit, half)
	if o.Notify == nil {
		o.Notify = own.Notify
	}
	w, err := write.Begin(ctx, dest, o, in, prepare)
	if err != nil {
		return hive.WriteResult{}, err
	}
	defer w.Close()
	w.Crew.Scan = upkeep.Scanner(run.Plan(p), upkeep.Within(action))
	prepared.AllowCodes()
	rows := pipeline.Reader(prepared.Schema, action.Batches(ctx, prepared))
	defer rows.Release()
	result, err := w.Store(ctx, rows)
	action.SpilledBytes.Add(result.SpilledBytes)
	return hive.WriteResult(result), err
}

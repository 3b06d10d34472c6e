package exec

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/upkeep"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/structs"
	"github.com/dsscan/dsscan/internal/write"
)

// ErrBadKey says that a row of an upsert has a null in its key, or that two have the same key and
// nothing says which is the latest.
var ErrBadKey = upkeep.ErrBadKey

// UpsertOptions says how rows are told apart. It needs a Key.
type UpsertOptions struct {
	// Key names the columns that tell rows apart, which may include partition keys. Values are
	// compared in the dataset's types; NaN equals NaN, and the two zeros are equal.
	Key []string
	// Latest, if set, names a column by which to choose among the rows of one key, the stored ones
	// included. The greatest value wins, and any value wins over null. On a tie the later row does.
	Latest string
	// WriteOptions tunes the new files. Its Mode and ReplaceWhere are left unset.
	hive.WriteOptions
}

// Upsert replaces the rows of dest that have the key of one of the plan's rows, in whichever
// partition they are, and adds the plan's other rows. Only the files that hold a replaced row are
// rewritten. Otherwise it is like [Plan.Write] under [hive.Append], and makes dest if need be.
func (p Plan) Upsert(ctx context.Context, dest string, opts *UpsertOptions) (hive.WriteResult, error) {
	return upsert(ctx, p.job(dest, opts.write()), opts)
}

// Upsert is [Plan.Upsert] for the rows of a reader, which it does not release.
func Upsert(ctx context.Context, dest string, rows array.RecordReader, opts *UpsertOptions) (hive.WriteResult, error) {
	return upsert(ctx, jobFor(upkeep.RowsOf(rows), dest, opts.write()), opts)
}

// UpsertRows is [Upsert] for Go structs, as [hive.WriteRows] takes them.
func UpsertRows[T any](ctx context.Context, dest string, rows []T, opts *UpsertOptions) (hive.WriteResult, error) {
	return UpsertSeq(ctx, dest, structs.Each(rows), opts)
}

// UpsertSeq is [UpsertRows] for rows that need not fit in memory, as [hive.WriteSeq] takes them.
func UpsertSeq[T any](ctx context.Context, dest string, rows iter.Seq2[T, error], opts *UpsertOptions) (hive.WriteResult, error) {
	storage, err := structs.StorageOf[T]()
	if err != nil {
		return hive.WriteResult{}, err
	}
	schema, batches, err := structs.Batches(func(yield func(T, error) bool) {
		for row, err := range rows {
			if !yield(row, cmp.Or(err, ctx.Err())) { // a slow source may take hours to fill a batch
				return
			}
		}
	})
	if err != nil {
		return hive.WriteResult{}, err
	}
	given := &upkeep.Rows{Input: write.Input{Schema: schema, Storage: storage}, Batches: batches}
	return upsert(ctx, jobFor(given, dest, opts.write()), opts)
}

func (o *UpsertOptions) write() *hive.WriteOptions {
	return &cmp.Or(o, new(UpsertOptions)).WriteOptions
}

func upsert(ctx context.Context, job *upkeep.Job, opts *UpsertOptions) (hive.WriteResult, error) {
	opts = cmp.Or(opts, new(UpsertOptions))
	result, err := job.Upsert(ctx, opts.Key, opts.Latest)
	return hive.WriteResult(result), err
}

// DeleteFrom removes the rows of dest that have a match among the plan's rows, as a [SemiJoin] with
// dest on its left finds them. Otherwise it is like [hive.Delete]. For a list in Go structs, start
// the plan with fragment.FromRows.
func (p Plan) DeleteFrom(ctx context.Context, dest string, on []JoinKey, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return deleteMatches(ctx, p.job(dest, opts), on)
}

// DeleteFrom is [Plan.DeleteFrom] for the rows of a reader, which it does not release.
func DeleteFrom(ctx context.Context, dest string, rows array.RecordReader, on []JoinKey, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return deleteMatches(ctx, jobFor(upkeep.RowsOf(rows), dest, opts), on)
}

func deleteMatches(ctx context.Context, job *upkeep.Job, on []JoinKey) (hive.WriteResult, error) {
	keys := make([]plan.JoinKey, len(on))
	for i, key := range on {
		keys[i] = plan.JoinKey(key)
	}
	result, err := job.DeleteMatches(ctx, keys)
	return hive.WriteResult(result), err
}

// Delete is [hive.Delete] with the runner's memory and threads, and counts its scan.
func (r *Runner) Delete(ctx context.Context, dest string, filter expr.Expr, opts *hive.WriteOptions) (hive.WriteResult, error) {
	result, err := r.From(nil).job(dest, opts).Delete(ctx, filter)
	return hive.WriteResult(result), err
}

func (p Plan) job(dest string, opts *hive.WriteOptions) *upkeep.Job {
	return &upkeep.Job{Plan: run.Plan(p), Dest: dest, Options: write.OptionsOf(opts)}
}

// jobFor returns the job of rows that no plan gives, on a runner that keeps within the write's limits.
func jobFor(rows *upkeep.Rows, dest string, opts *hive.WriteOptions) *upkeep.Job {
	o := write.OptionsOf(opts)
	runner := NewRunner(&Options{Threads: o.Threads, MemoryLimit: cmp.Or(o.MemoryLimit, write.DefaultMemoryLimit), TempDir: o.TempDir})
	o.MemoryLimit = min(o.MemoryLimit, 0) // the writer gets its part of the runner's
	return &upkeep.Job{Plan: run.Plan(runner.From(nil)), Given: rows, Dest: dest, Options: o}
}

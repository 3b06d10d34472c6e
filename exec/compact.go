package exec

import (
	"cmp"
	"context"

	"github.com/dsscan/dsscan/exec/internal/compact"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/write"
)

// CompactOptions tunes [Compact]. The zero value works.
type CompactOptions struct {
	// Filter chooses partitions, and may name only keys.
	Filter expr.Expr
	// Sort, if set, orders the rows of each partition. One that is in that order already is only merged.
	Sort []SortKey
	// Of WriteOptions, FileBytes is the size to aim at: 128 MiB by default. A file of under half that
	// is small. Those that would change the dataset's keys, columns or settings must be left unset.
	hive.WriteOptions
}

// Compact merges the small files of each partition of dest, and keeps the order of their rows.
// It is all or nothing, and does nothing to a dataset that it has just compacted. The options may be nil.
//
// It takes the dataset's lock only to publish. If another write has by then changed some of the
// files that it read, it does their partitions again. The result counts files, and no rows.
func Compact(ctx context.Context, dest string, opts *CompactOptions) (hive.WriteResult, error) {
	opts = cmp.Or(opts, new(CompactOptions))
	sort := compact.SortOf(run.Plan(From(nil).Sort(opts.Sort...)))
	result, err := sort.Compact(ctx, &write.Compaction{Dest: dest, Options: write.OptionsOf(&opts.WriteOptions), Filter: opts.Filter, Merge: sort.Merge})
	return hive.WriteResult(result), err
}

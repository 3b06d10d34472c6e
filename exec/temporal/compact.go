package temporal

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/compact"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/write"
)

// mergeTasksPerCore leaves room for tasks that take longer than their sizes say.
const mergeTasksPerCore = 4

// A mergeOrder is a compaction's work. Each task takes some of its partitions.
type mergeOrder struct {
	write.MergeOrder
	Tasks [][]int
	Sort  string
}

// Compact is [exec.Compact]. The workers merge the partitions, each within one task, and this process
// publishes the files. The workers go by their own memory and temporary directories. Progress is not called.
func (c *Cluster) Compact(ctx context.Context, dest string, opts *exec.CompactOptions) (hive.WriteResult, error) {
	opts = cmp.Or(opts, new(exec.CompactOptions))
	if err := ship.CheckFS(opts.FS, dest); err != nil {
		return hive.WriteResult{}, err
	}
	var keys []string
	for _, key := range opts.Sort {
		keys = append(keys, key.String())
	}
	sorted := exec.NewRunner(&exec.Options{Notify: opts.Notify}).From(nil).Sort(opts.Sort...)
	sort := compact.SortOf(run.Plan(sorted))
	result, err := sort.Compact(ctx, &write.Compaction{Dest: dest, Options: write.OptionsOf(&opts.WriteOptions), Filter: opts.Filter,
		Merge: func(ctx context.Context, order write.MergeOrder, o write.Options) ([]write.Merged, error) {
			q, err := c.newQuery(ctx, sorted)
			if err != nil {
				return nil, err
			}
			q.schema = cmp.Or(sort.Columns, arrow.NewSchema(nil, nil))
			return q.merge(ctx, &mergeOrder{MergeOrder: order, Sort: strings.Join(keys, ", ")}, o)
		}})
	return hive.WriteResult(result), err
}

func (q *query) merge(ctx context.Context, order *mergeOrder, o write.Options) (outcomes []write.Merged, err error) {
	sent := &writeOrder{Dir: order.Dir, Merge: order}
	if err := sent.settleDir(o); err != nil {
		return nil, err
	}
	order.Dir = sent.Dir
	order.Partitions = slices.Clone(order.Partitions)
	order.Tasks = make([][]int, min(len(order.Partitions), max(q.cores, 1)*mergeTasksPerCore))
	loads := make([]int64, len(order.Tasks))
	for i := range order.Partitions {
		p := &order.Partitions[i]
		if p.Dir, err = allow.Absolute(p.Dir); err != nil {
			return nil, err
		}
		task := slices.Index(loads, slices.Min(loads))
		order.Tasks[task], loads[task] = append(order.Tasks[task], i), loads[task]+p.Bytes()
	}
	stage := physical.Stage{Tasks: make([]physical.Task, len(order.Tasks)), Parts: 1, Consumer: -1, Enough: math.MaxInt64}
	q.job, q.isPart = &physical.Job{Version: physical.Version, Stages: []physical.Stage{stage}}, true
	outcomes = make([]write.Merged, len(order.Partitions))
	return outcomes, q.run(ctx, sent, func() error {
		for i := range outcomes {
			outcomes[i] = q.tallies[0].Merged[i]
		}
		return nil
	})
}

// mergeFiles is a task of a compaction.
func (t *try) mergeFiles(ctx context.Context, task int, work *tally) error {
	whole := t.manifest.Write.Merge
	order := whole.MergeOrder
	order.Partitions = nil
	for _, i := range whole.Tasks[task] {
		p := whole.Partitions[i]
		order.Partitions = append(order.Partitions, p)
		for _, f := range p.Files {
			if f.Name != filepath.Base(f.Name) {
				return fmt.Errorf("%s: %w", f.Name, ErrNotAllowed)
			}
			if _, err := t.dir.Find(store.Join(p.Dir, f.Name)); err != nil {
				return err
			}
		}
	}
	fsys, err := t.dir.Find(cmp.Or(order.Dir, order.Partitions[0].Dir))
	if err != nil {
		return err
	}
	var keys []exec.SortKey
	if whole.Sort != "" {
		if keys, err = exec.ParseSort(whole.Sort); err != nil {
			return err
		}
	}
	sort := compact.SortOf(run.Plan(exec.From(nil).Sort(keys...)))
	sort.Columns = t.manifest.Schema.Arrow
	outcomes, err := sort.Merge(ctx, order, write.Options{FS: fsys, Threads: 1, MemoryLimit: 2 * t.opts.MemoryLimit, TempDir: t.opts.TempDir})
	work.Merged = map[int]write.Merged{}
	for i, outcome := range outcomes {
		work.Merged[whole.Tasks[task][i]] = outcome
	}
	return err
}

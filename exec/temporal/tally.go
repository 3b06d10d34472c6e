package temporal

import (
	"maps"
	"slices"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/write"
	"github.com/dsscan/dsscan/scanner"
)

// work returns the tally of all the stages, with the scans' totals.
func (q *query) work() (work tally) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tallies == nil {
		work.Tasks, work.Retries = q.progress.Tasks, q.progress.Retries
	}
	var sent dispatched
	for i, stage := range q.job.Stages {
		ran := 0
		if q.tallies != nil {
			work.add(q.tallies[i])
			ran = int(q.tallies[i].Tasks)
		}
		sent.add(stage.Tasks, ran)
	}
	work.Scan = sent.merge(q.planner.Stats().Stats, work.Scan)
	work.Scan.Rows.Returned = q.returned.Load()
	return work
}

// dispatched counts what pruning left to the tasks.
type dispatched struct {
	groups, fragments, fragmentsReached scanner.Count
}

func (d *dispatched) add(tasks []physical.Task, ran int) {
	seen := map[[2]int]bool{}
	for i, task := range tasks {
		for _, group := range task.RowGroups {
			d.groups++
			if fragment := [2]int{task.Source, group.Fragment}; !seen[fragment] {
				seen[fragment], d.fragments = true, d.fragments+1
				if i < ran {
					d.fragmentsReached++
				}
			}
		}
	}
}

// merge takes the totals from the planner, to which every row group that it did not read itself is
// skipped by statistics, and from the workers what became of those that they were given.
func (d dispatched) merge(st, workers scanner.Stats) scanner.Stats {
	groups, theirs := &st.RowGroups.SkippedBy, workers.RowGroups.SkippedBy
	groups.BloomFilter, groups.Dictionary, groups.PageIndex, groups.Footer = theirs.BloomFilter, theirs.Dictionary, theirs.PageIndex, theirs.Footer
	groups.Statistics -= d.groups
	groups.Limit += d.groups - scanner.Count(workers.RowGroups.Read) - theirs.BloomFilter - theirs.Dictionary - theirs.PageIndex - theirs.Footer

	// Two tasks may share a fragment, and both then count it, and its footer.
	read := min(scanner.Count(workers.Fragments.Read), d.fragmentsReached)
	st.Fragments.SkippedBy.Limit += d.fragments - d.fragmentsReached
	st.Fragments.SkippedBy.Statistics -= d.fragments - d.fragmentsReached + read
	for counter, n := range map[*scanner.Counter]int64{
		&st.Fragments.Counter: int64(read), &st.RowGroups.Counter: workers.RowGroups.Read, &st.Rows.Counter: workers.Rows.Read,
		&st.Values: workers.Values.Read, &st.Bytes: workers.Bytes.Read,
	} {
		counter.Read += n
		if counter.Total != scanner.Unknown {
			counter.Read = min(counter.Read, int64(counter.Total))
			counter.Skipped = counter.Total - scanner.Count(counter.Read)
		}
	}
	st.Pages = workers.Pages
	st.FilesOpened += workers.FilesOpened
	return st
}

// count sets the tally of a task.
func (t *tally) count(st exec.Stats, worker string, blocks []scratch.Block) {
	t.Scan, t.SpilledBytes, t.IntermediateRows = st.Stats, st.SpilledBytes, st.IntermediateRows
	t.WorkerRows = map[string]int64{worker: st.WorkerRows[0]}
	for _, b := range blocks {
		t.ShuffledBytes += b.Size
	}
	for _, staged := range t.Staged {
		t.SpilledBytes += staged.SpilledBytes
	}
}

func (t *tally) add(more tally) {
	t.Scan, t.Staged = scanner.SumStats(t.Scan, more.Scan), append(t.Staged, more.Staged...)
	t.Tasks, t.Retries, t.Bundles = t.Tasks+more.Tasks, t.Retries+more.Retries, t.Bundles+more.Bundles
	t.ShuffledBytes, t.SpilledBytes = t.ShuffledBytes+more.ShuffledBytes, t.SpilledBytes+more.SpilledBytes
	t.IntermediateRows += more.IntermediateRows
	if t.Rewritten == nil {
		t.Rewritten, t.Merged = map[int64]write.Rewritten{}, map[int]write.Merged{}
	}
	maps.Copy(t.Rewritten, more.Rewritten)
	maps.Copy(t.Merged, more.Merged)
	if t.WorkerRows == nil {
		t.WorkerRows = map[string]int64{}
	}
	for name, rows := range more.WorkerRows {
		t.WorkerRows[name] += rows
	}
	for _, notice := range more.Notices {
		t.note(notice)
	}
}

// note keeps the first few notices, since each task of a stage may have its own wording of one.
func (t *tally) note(notice format.Notice) {
	const most = 3
	if len(t.Notices) < most && !slices.Contains(t.Notices, notice) {
		t.Notices = append(t.Notices, notice)
	}
}

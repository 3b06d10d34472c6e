package write

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/write/merge"
)

// A MergeOrder tells any machine which files to merge, and where to stage the result.
type MergeOrder struct {
	Dir        string // empty in a dry run
	FileBytes  int64
	Force      bool
	Partitions []Partition
}

// A Partition is the files of one directory, in the order of their rows.
type Partition struct {
	Dir   string
	Keys  []segment.Segment
	Files []PinnedFile
	Loose bool // nothing shows that they are of one table
}

// A PinnedFile is one content of a file.
type PinnedFile struct {
	Name string
	store.Pin
}

// Bytes returns the size of the files.
func (p Partition) Bytes() (bytes int64) {
	for _, f := range p.Files {
		bytes += f.Size
	}
	return bytes
}

// Merged is what came of a [Partition].
type Merged struct {
	Merges  []merge.Merge
	Changed bool // a file was gone, so nothing did
}

func (t *destination) partitionOf(d *directory) Partition {
	p := Partition{Dir: d.path, Keys: slices.Concat(t.outer, d.segments())}
	for _, f := range d.data {
		name := filepath.Base(f.Path)
		p.Files = append(p.Files, PinnedFile{name, f.Pin()})
		p.Loose = p.Loose || len(p.Keys) == 0 && !strings.HasPrefix(name, "part-")
	}
	return p
}

const (
	// remoteMerges is how many partitions of an object store are merged at once, however few the cores.
	remoteMerges = 16
	// leastMergeMemory keeps row groups from being cut short for the sake of another thread.
	leastMergeMemory = 64 << 20
)

// A SorterFor returns what sorts one partition, with so many threads and so much memory.
type SorterFor func(p Partition, threads int, memory int64) merge.Sorter

// Run merges the partitions side by side. sorterFor is nil if the rows keep their order.
func (m MergeOrder) Run(ctx context.Context, o Options, sorterFor SorterFor) ([]Merged, error) {
	if err := o.setDefaults(); err != nil {
		return nil, err
	}
	newOutput, err := outputsIn(ctx, commit.Staging{FS: o.FS, Dir: m.Dir})
	if err != nil {
		return nil, err
	}
	workers := 2 * o.Threads // so that the cores have work while files are synced
	if sorterFor != nil {
		workers = o.Threads
	} else if paths.IsURL(m.Partitions[0].Dir) {
		workers = max(workers, remoteMerges)
	}
	workers = max(1, min(store.Threads(workers), len(m.Partitions), int(o.MemoryLimit/leastMergeMemory)))
	var mu sync.Mutex
	var sofar Result
	report := func(update func()) {
		mu.Lock()
		defer mu.Unlock()
		update()
		if o.Progress != nil {
			o.Progress(sofar)
		}
	}
	// The largest go first, so that the cores finish together.
	queue, sizes := make([]int, len(m.Partitions)), make([]int64, len(m.Partitions))
	for i, p := range m.Partitions {
		queue[i], sizes[i] = i, p.Bytes()
	}
	slices.SortStableFunc(queue, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	fsys, outcomes := store.New(o.FS), make([]Merged, len(m.Partitions))
	return outcomes, pipeline.Each(ctx, workers, len(queue), func(ctx context.Context, _, turn int) error {
		p := m.Partitions[queue[turn]]
		config := merge.Config{
			FileBytes: m.FileBytes, MemoryLimit: o.MemoryLimit / int64(workers), Threads: o.Threads, NewOutput: newOutput,
			Force: m.Force, Loose: p.Loose && !m.Force, Merged: func() { report(func() { sofar.RemovedFiles++ }) },
		}
		if len(queue)-turn > workers {
			config.Threads = 1
		}
		if sorterFor != nil {
			config.MemoryLimit /= 2
			config.Sorter = sorterFor(p, config.Threads, config.MemoryLimit)
		}
		files := make([]*store.File, len(p.Files))
		for i, f := range p.Files {
			files[i] = &store.File{FS: fsys, Path: store.Join(p.Dir, f.Name), Stamp: f.Stamp()}
		}
		merges, err := merge.Partition(ctx, files, config)
		if errors.Is(err, fragment.ErrChanged) {
			outcomes[queue[turn]].Changed = true
			return nil
		} else if err != nil {
			return err
		}
		outcomes[queue[turn]].Merges = merges
		report(func() {
			sofar.Partitions += min(len(merges), 1)
			for _, done := range merges {
				sofar.Files, sofar.Bytes = sofar.Files+len(done.Staged), sofar.Bytes+done.Bytes
			}
		})
		return nil
	})
}

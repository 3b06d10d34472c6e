package delta

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/table"
)

// A file is a data file, less the rows of its deletion vector.
type file struct {
	uri            string
	size, modified int64
	vector         vector
}

// A fileAction adds a file or removes it.
type fileAction struct {
	file
	removes   bool
	partition []string      // the text of each key; empty is null
	stats     func() string // as JSON; empty if there are none
}

// An entry is what a replay remembers of an action. It is small, since most files of a lookup are not wanted.
type entry struct {
	path   xxh3.Uint128
	vector uint64 // a hash; 0 if there is none
	size   int64
	fate   fate
	listed *listedFile // if its fate is the one that is listed
	fault  error       // matters only if the file is part of the version
}

// A fate is what a filter makes of an action.
type fate uint8

const (
	kept fate = iota
	prunedByKeys
	prunedByStats
	removed
)

// newerActions knows which files later commits have added again or removed.
type newerActions struct {
	added   map[xxh3.Uint128]struct{}
	removed map[fileID]struct{}
}

type fileID struct {
	path   xxh3.Uint128
	vector uint64
}

func (n *newerActions) replace(e *entry) bool {
	_, added := n.added[e.path]
	_, removed := n.removed[fileID{e.path, e.vector}]
	return added || removed
}

func (n *newerActions) note(e *entry) {
	if e.fate == removed {
		n.removed[fileID{e.path, e.vector}] = struct{}{}
	} else {
		n.added[e.path] = struct{}{}
	}
}

// A tally is some of a version's files.
type tally struct {
	listed       []*listedFile
	files, bytes [removed]int64 // by fate
}

func (t *tally) add(e *entry) error {
	t.files[e.fate]++
	t.bytes[e.fate] += e.size
	if e.listed != nil {
		t.listed = append(t.listed, e.listed)
	}
	return e.fault
}

func (t *tally) include(other *tally) {
	t.listed = append(t.listed, other.listed...)
	for fate := range removed {
		t.files[fate] += other.files[fate]
		t.bytes[fate] += other.bytes[fate]
	}
}

// selectFiles is the table's [table.Selector].
func (t *Table) selectFiles(ctx context.Context, filter table.Filter) (table.Selection, error) {
	all, fragments, err := t.replay(ctx, &query{Table: t, filter: filter})
	if err != nil {
		return table.Selection{}, err
	}
	selected := table.Selection{Kept: fragments}
	if all.files[prunedByKeys]+all.files[prunedByStats] > 0 {
		selected.PrunedTotals = &fragment.PrunedTotals{
			ByKeys: all.files[prunedByKeys], ByStats: all.files[prunedByStats], Bytes: all.bytes[prunedByKeys] + all.bytes[prunedByStats],
		}
		selected.Pruned = func(ctx context.Context) ([]*fragment.Fragment, error) {
			_, pruned, err := t.replay(ctx, &query{Table: t, filter: filter, listsPruned: true})
			return pruned, err
		}
	}
	return selected, nil
}

// replay lists files in the order in which they were written, which no checkpoint changes.
func (t *Table) replay(ctx context.Context, q *query) (*tally, []*fragment.Fragment, error) {
	all := new(tally)
	newer, err := t.replayCommits(ctx, q, all)
	if err == nil {
		err = t.replayCheckpoint(ctx, q, newer, all)
	}
	if err != nil {
		return nil, nil, err
	}
	sum := func(byFate [removed]int64) int64 { return byFate[kept] + byFate[prunedByKeys] + byFate[prunedByStats] }
	if err := t.state.checksum.verify(sum(all.files), sum(all.bytes)); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(all.listed, func(a, b *listedFile) int {
		if a.modified != b.modified {
			return cmp.Compare(a.modified, b.modified)
		}
		return strings.Compare(a.Path, b.Path)
	})
	fragments := make([]*fragment.Fragment, len(all.listed))
	for i, f := range all.listed {
		if i > 0 && f.Path == fragments[i-1].Path {
			return nil, nil, table.Corruptf(t.log.path, "its checkpoint has %s twice", f.Path)
		}
		fragments[i] = f.Fragment
	}
	return all, fragments, nil
}

// replayCommits parses them all at once, and then goes from the newest action to the oldest.
func (t *Table) replayCommits(ctx context.Context, q *query, all *tally) (*newerActions, error) {
	pieces := cutJSON(t.state.commits)
	entries := make([][]entry, len(pieces))
	sieves := make([]*sieve, t.threads())
	err := pipeline.Each(ctx, len(sieves), len(pieces), func(ctx context.Context, worker, i int) error {
		if sieves[worker] == nil {
			sieves[worker] = newSieve(q)
		}
		return pieces[i].eachAction(ctx, t.schema, func(a *fileAction) error {
			e, name, err := t.entryOf(a)
			if err == nil && !a.removes {
				sieves[worker].judge(&e, a, name)
			}
			entries[i] = append(entries[i], e)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	actions := 0
	for _, some := range entries {
		actions += len(some)
	}
	newer := &newerActions{make(map[xxh3.Uint128]struct{}, actions), map[fileID]struct{}{}}
	for _, some := range slices.Backward(entries) {
		for _, e := range slices.Backward(some) {
			if e.fate != removed && !newer.replace(&e) {
				if err := all.add(&e); err != nil {
					return nil, err
				}
			}
			newer.note(&e)
		}
	}
	return newer, nil
}

func (t *Table) replayCheckpoint(ctx context.Context, q *query, newer *newerActions, all *tally) error {
	pieces := cutParquet(t.state.checkpoint, t.threads())
	tallies := make([]tally, len(pieces))
	err := pipeline.Each(ctx, t.threads(), len(pieces), func(ctx context.Context, _, i int) error {
		s := newSieve(q)
		return pieces[i].eachAction(ctx, t.schema, func(a *fileAction) error {
			e, name, err := t.entryOf(a)
			if err != nil || newer.replace(&e) {
				return err
			}
			s.judge(&e, a, name)
			return tallies[i].add(&e)
		})
	})
	for i := range tallies {
		all.include(&tallies[i])
	}
	return err
}

// threads is for tasks that each hold some of the log, and so are fewer than an object store could serve.
func (t *Table) threads() int {
	threads := cmp.Or(max(t.log.root.Threads, 0), runtime.GOMAXPROCS(0))
	return max(threads, min(t.log.root.Store.Requests(threads), store.RemoteRequests/8))
}

// entryOf also returns the file's [table.Root.Name].
func (t *Table) entryOf(a *fileAction) (e entry, name string, err error) {
	switch {
	case a.uri == "":
		return e, "", errors.New("it has no path")
	case a.size < 0 && !a.removes:
		return e, "", errors.New("it has no size")
	}
	name, e.fault = t.log.root.Name(a.uri)
	e.path, e.vector, e.size, e.fate = xxh3.HashString128(name), a.vector.hash(), a.size, removed
	return e, name, nil
}

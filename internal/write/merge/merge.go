// Package merge turns the small files of a partition into few large ones, in a staging area.
// It knows nothing of locks, nor of how the files are published.
//
//	a partition's files ─▶ runs of small ones ─▶ stretches that one schema holds ─▶ output files
//
// Every output but the last of its stretch is too large to count as small, so nothing is merged twice.
package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// Config describes how to merge one partition.
type Config struct {
	// FileBytes is the size to aim at. A file of under half as much is small.
	FileBytes   int64
	MemoryLimit int64
	Threads     int
	NewOutput   func() stage.Output
	// Sorter is nil if the rows are to keep their order.
	Sorter Sorter
	// Force lets a sort lose what only separate files can hold.
	Force bool
	// Loose says that files of other columns may be other tables.
	Loose bool
	// Merged is told of each file that has been taken in.
	Merged func()
}

// A Sorter orders the rows of one partition.
type Sorter interface {
	InOrder(context.Context, *fragment.Listing) (bool, error)
	Sort(context.Context, *fragment.Listing, func(arrow.RecordBatch) error) error
}

// A Merge is staged files that hold the rows of the files [From, To) of a partition.
type Merge struct {
	From, To int
	Staged   []string
	Bytes    int64
}

// ErrUnsafe says that merging some files would lose something.
var ErrUnsafe = errors.New("refused, since data might be lost")

// IsSmall reports whether a file is worth merging with its neighbours.
func IsSmall(size, fileBytes int64) bool { return size < fileBytes/2 }

// Partition merges what it should of one directory's files, which are in the order of their rows.
func Partition(ctx context.Context, files []*store.File, c Config) (merges []Merge, err error) {
	if c.Sorter != nil {
		if sorted, err := c.sort(ctx, files); sorted != nil || err != nil {
			return sorted, err
		}
	}
	isLarge := func(f *store.File) bool { return !IsSmall(f.Size, c.FileBytes) }
	for from := 0; from < len(files); {
		n := slices.IndexFunc(files[from:], isLarge)
		if n < 0 {
			n = len(files) - from
		}
		if n > 1 {
			more, err := c.mergeRun(ctx, files, from, from+n, false)
			if err != nil {
				return nil, err
			}
			merges = append(merges, more...)
		}
		from += n + 1
	}
	return merges, nil
}

func (c *Config) mergeRun(ctx context.Context, files []*store.File, from, to int, onlyLike bool) (merges []Merge, err error) {
	in := c.newInput(files[from:to])
	defer in.release()
	stretches, err := c.stretchesOf(ctx, in, onlyLike)
	if err != nil {
		return nil, err
	}
	for _, s := range stretches {
		if s.to-s.from < 2 {
			continue
		}
		var more []Merge
		switch err = s.checkExact(ctx, in); {
		case errors.Is(err, column.ErrLossy): // only files that are alike pass an INT96's nanoseconds on
			more, err = c.mergeRun(ctx, files, from+s.from, from+s.to, true)
		case err == nil:
			more = []Merge{{From: from + s.from, To: from + s.to}}
			err = c.concatenate(ctx, in, s, &more[0])
		}
		if err != nil {
			return nil, err
		}
		merges = append(merges, more...)
	}
	return merges, nil
}

// sort returns nil if the rows are in order already.
func (c *Config) sort(ctx context.Context, files []*store.File) ([]Merge, error) {
	in := &input{files: files, requests: files[0].FS.Requests(c.Threads)}
	stretches, err := c.stretchesOf(ctx, in, false)
	if err != nil {
		return nil, err
	}
	s := stretches[0]
	if len(stretches) > 1 {
		return nil, fmt.Errorf("%s and %s cannot be sorted together, since no one type reads a column of both as it reads now; "+
			"first rewrite the dataset with %w", files[s.to-1].Path, files[s.to].Path, remedy.New("hive.Options.Types", "", ""))
	}
	listing := s.listing(files...)
	if inOrder, err := c.Sorter.InOrder(ctx, listing); inOrder || err != nil {
		return nil, err
	}
	s.alike = false
	if err := s.checkExact(ctx, in); errors.Is(err, column.ErrLossy) && !c.Force {
		return nil, fmt.Errorf("%w: %w; compact it without a sort, or drop them with %w", ErrUnsafe, err, remedy.New("hive.WriteOptions.Force", "true", ""))
	} else if err != nil && !errors.Is(err, column.ErrLossy) {
		return nil, err
	}
	merges := []Merge{{To: len(files)}}
	out := &output{Config: c, stretch: s, merge: &merges[0]}
	defer out.abandon()
	if err := c.Sorter.Sort(ctx, listing, out.write); err != nil {
		return nil, err
	}
	for range files {
		c.Merged()
	}
	return merges, out.finish()
}

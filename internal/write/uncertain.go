package write

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// An Uncertain is the error of a write that failed in the middle of its commit. Once the disk
// answers again, it can usually tell how that ended.
type Uncertain struct {
	error
	root string
	opts Options
	dirs []*directory      // that were to get files, as they were before
	sums map[string]uint32 // of the new files, by their paths
}

func (u *Uncertain) Unwrap() error { return u.error }

// An Outcome is what became of an [Uncertain] write.
type Outcome int

const (
	Unknowable Outcome = iota // its files are not there, but a later write may have merged them into others
	Published
	NotPublished
)

// withEvidence returns any other error of a commit as it is.
func (w *Write) withEvidence(err error, change *changeSet, shares []Share) error {
	if !errors.Is(err, commit.ErrUncertain) {
		return err
	}
	u := &Uncertain{err, w.root, w.opts, change.added, map[string]uint32{}}
	for _, move := range change.Add {
		for _, share := range shares {
			if sum, ok := share.Sums[move.Staged]; ok {
				u.sums[store.Join(w.root, move.Path)] = sum
			}
		}
	}
	return u
}

// Resolve takes the lock, which finishes or undoes the commit, and looks for the write's files.
func (u *Uncertain) Resolve(ctx context.Context) (Outcome, error) {
	lock, err := beginTransaction(ctx, u.root, &u.opts, false)
	if err != nil {
		return Unknowable, err
	}
	defer clearUp(lock, u.root, &u.opts)
	fsys, outcome := store.New(u.opts.FS), NotPublished
	for _, d := range u.dirs {
		dir := store.Join(u.root, d.below)
		entries, err := fsys.List(ctx, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Unknowable, err
		}
		for _, entry := range entries {
			f := &store.File{FS: fsys, Path: store.Join(dir, entry.Name), Stamp: entry.Stamp}
			if entry.Kind != store.Regular || dataset.IsHidden(entry) {
				continue
			}
			if !d.had(f) {
				outcome = Unknowable
			}
			if want, ok := u.sums[f.Path]; ok { // another append may have taken the name since
				if sum, err := checksum(ctx, f); err != nil {
					return Unknowable, err
				} else if sum == want {
					return Published, nil
				}
			}
		}
	}
	return outcome, nil
}

// had reports whether a file was listed, or is older than one that was, since a sample leaves some out.
// A file that holds the write's rows would have been made after them all.
func (d *directory) had(f *store.File) bool {
	return slices.ContainsFunc(d.files, func(old *store.File) bool {
		return filepath.Base(old.Path) == filepath.Base(f.Path) && old.Pin() == f.Pin() || f.Pin().Modified < old.Pin().Modified
	})
}

func checksum(ctx context.Context, f *store.File) (uint32, error) {
	h, err := f.Open(ctx)
	if err != nil {
		return 0, err
	}
	defer h.Close()
	sum := crc32.NewIEEE()
	_, err = io.CopyBuffer(sum, io.NewSectionReader(h, 0, h.Size()), make([]byte, 1<<20))
	return sum.Sum32(), err
}

// checksums follows what is written to staged files.
type checksums struct {
	mu      sync.Mutex
	outputs []*summedOutput
}

type summedOutput struct {
	stage.Output
	sum uint32
}

func (o *summedOutput) Write(p []byte) (int, error) {
	o.sum = crc32.Update(o.sum, crc32.IEEETable, p)
	return o.Output.Write(p)
}

func (c *checksums) follow(newOutput func() stage.Output) func() stage.Output {
	return func() stage.Output {
		output := &summedOutput{Output: newOutput()}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.outputs = append(c.outputs, output)
		return output
	}
}

// byName is for when the files are finished.
func (c *checksums) byName() map[string]uint32 {
	sums := make(map[string]uint32, len(c.outputs))
	for _, output := range c.outputs {
		sums[output.Name()] = output.sum
	}
	return sums
}

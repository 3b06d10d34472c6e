package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// A new dataset among the partitions of another is read as a part of that one, whose layout it breaks.

const (
	// enclosingListings bounds the directories that are listed to find such a dataset, above and then below.
	enclosingListings = 8
	// enclosingNames of each are enough, and are one request to an object store.
	enclosingNames = 1000
)

// checkNotEnclosed refuses a destination that would be the first thing but partitions in a directory, or lie among a partition's files.
// Whatever else lies there, or cannot be listed, gives it the benefit of the doubt.
func (t *destination) checkNotEnclosed(ctx context.Context) error {
	own := t.fs.Real(t.root)
	for range dataset.KeysEnding(t.fs, own) {
		own = paths.Dir(own)
	}
	look := &enclosingSearch{destination: t, listings: enclosingListings}
	for ; paths.Dir(own) != own; own = paths.Dir(own) {
		dir, name := paths.Dir(own), filepath.Base(own)
		_, isKey := segment.Parse(name)
		if isKey || dataset.IsHidden(store.Entry{Name: name, Kind: store.Directory}) || t.fs.IsShared(dir) {
			break
		}
		entries, listed := look.names(ctx, dir)
		if _, inKey := segment.Parse(filepath.Base(dir)); inKey && slices.ContainsFunc(entries, look.isParquet) {
			return t.enclosed("the partition " + dir + ", whose dataset would read its files as its own")
		}
		partition, mixed := look.partitionIn(ctx, dir, entries, name)
		if !listed || mixed || partition != "" && !look.holdsParquet(ctx, store.Join(dir, partition)) {
			break
		}
		if partition != "" {
			return t.enclosed(fmt.Sprintf("the dataset %s, beside the partition %s, and break its layout", dir, partition))
		}
	}
	return ctx.Err()
}

func (t *destination) enclosed(within string) error {
	return enclosedError{fmt.Errorf("%s would lie within %s; write elsewhere, or use %w", t.root, within, remedy.New("hive.WriteOptions.Force", "true", ""))}
}

// An enclosedError is an [ErrUnsafe] in other words, since nothing would be deleted.
type enclosedError struct{ error }

func (e enclosedError) Unwrap() []error { return []error{e.error, ErrUnsafe} }

type enclosingSearch struct {
	*destination
	listings int // that are left
}

func (s *enclosingSearch) names(ctx context.Context, dir string) (entries []store.Entry, ok bool) {
	if s.listings--; s.listings < 0 {
		return nil, false
	}
	entries, err := s.fs.FirstNames(ctx, dir, enclosingNames)
	return entries, err == nil || errors.Is(err, fs.ErrNotExist)
}

// partitionIn returns the first key=value directory beside one name, if there is any. The directory
// is mixed if it has others that are not empty, or Parquet files of its own, and so is no partitioned dataset.
func (s *enclosingSearch) partitionIn(ctx context.Context, dir string, entries []store.Entry, own string) (first string, mixed bool) {
	for _, entry := range entries {
		_, isKey := segment.Parse(entry.Name)
		switch {
		case entry.Name == own || dataset.IsHidden(entry):
		case s.isParquet(entry) || entry.Kind == store.Directory && !isKey && !s.isEmpty(ctx, store.Join(dir, entry.Name)):
			return "", true
		case entry.Kind == store.Directory && isKey && (first == "" || entry.Name < first):
			first = entry.Name
		}
	}
	return first, false
}

func (s *enclosingSearch) isEmpty(ctx context.Context, dir string) bool {
	entries, ok := s.names(ctx, dir)
	return ok && len(entries) == 0
}

// holdsParquet reports whether it finds a Parquet file in a partition, or in those below it.
func (s *enclosingSearch) holdsParquet(ctx context.Context, dir string) bool {
	entries, _ := s.names(ctx, dir)
	return slices.ContainsFunc(entries, s.isParquet) || slices.ContainsFunc(entries, func(entry store.Entry) bool {
		_, isKey := segment.Parse(entry.Name)
		return isKey && entry.Kind == store.Directory && s.holdsParquet(ctx, store.Join(dir, entry.Name))
	})
}

func (s *enclosingSearch) isParquet(entry store.Entry) bool {
	return entry.Kind == store.Regular && !dataset.IsHidden(entry) && dataset.IsParquet(s.rules.FormatOf(entry.Name))
}

package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// What a write has read, held against what its destination holds under the lock.

// A readFile is a fragment, as far as it can be told from others.
type readFile struct {
	path string
	store.Pin
}

func readFileOf(f *fragment.Fragment) readFile {
	if f.Location() != nil {
		return readFile{f.Path, store.PinOf(f.Location())}
	}
	return readFile{f.Path, store.Pin{Size: f.Bytes}}
}

// A locator finds a source's files in the destination, however their paths are spelled.
type locator struct {
	fs       *store.FS
	root     string
	realDirs map[string]string
	files    map[string]located // by real path
	contents map[readFile]bool  // by name alone
}

type located struct {
	*store.File
	in *directory
}

func (t *destination) newLocator() *locator {
	fsys := t.fs
	l := &locator{fsys, fsys.Real(t.root), map[string]string{}, map[string]located{}, map[readFile]bool{}}
	for _, d := range t.leaves {
		dir := paths.Join(l.root, d.below)
		if d.linked {
			dir = fsys.Real(d.path)
		}
		l.realDirs[d.path] = dir
		for _, f := range d.data {
			name := filepath.Base(f.Path)
			l.files[store.Join(dir, name)], l.contents[readFile{name, f.Pin()}] = located{f, d}, true
		}
	}
	return l
}

func (l *locator) real(path string) string {
	dir := paths.Dir(path)
	if l.realDirs[dir] == "" {
		l.realDirs[dir] = l.fs.Real(dir)
	}
	return store.Join(l.realDirs[dir], filepath.Base(path))
}

// find compares contents too, since the source may be on another file system with the same paths.
func (l *locator) find(f *fragment.Fragment) (found located, ok bool) {
	found, ok = l.files[l.real(f.Path)]
	read := readFileOf(f)
	return found, ok && found.Size == read.Size && (f.Location() == nil || found.Pin() == read.Pin)
}

// concerns errs towards yes: a mount or a wrapped file system gives a file another path, but not another time.
func (l *locator) concerns(f readFile) bool {
	real := l.real(f.path)
	_, isData := l.files[real]
	return isData || paths.Within(l.root, real) || l.contents[readFile{filepath.Base(f.path), f.Pin}]
}

// checkReads fails with [fragment.ErrChanged] if a source would now list other files of the destination
// than it did. Nothing there can change from now until the commit.
func (t *destination) checkReads(ctx context.Context, reads []scan.Read, o *Options) error {
	for _, read := range reads {
		if read.Cached && (o.Force || o.Mode == Append) { // the caller chose to keep those rows
			continue
		}
		listed := t.locator.concerning(read.Listing)
		if len(t.leaves) == 0 && len(listed) == 0 {
			continue
		}
		if same, err := t.listsAgain(ctx, read, listed); err != nil {
			return err
		} else if !same {
			return t.errChanged(reads)
		}
	}
	return nil
}

// errChanged is final if running the query again would give the same rows, or none.
func (t *destination) errChanged(reads []scan.Read) error {
	err := fmt.Errorf("%s: %w", t.root, fragment.ErrChanged)
	if slices.ContainsFunc(reads, func(read scan.Read) bool { return read.Cached || scan.ReadsOnce(read.Listing) }) {
		return scan.Final(err)
	}
	return err
}

func (l *locator) concerning(listing *fragment.Listing) map[readFile]bool {
	files := map[readFile]bool{}
	for _, f := range listing.Fragments {
		if read := readFileOf(f); l.concerns(read) {
			files[read] = true
		}
	}
	return files
}

func (t *destination) listsAgain(ctx context.Context, read scan.Read, listed map[readFile]bool) (bool, error) {
	draft, err := fragment.DraftOf(ctx, read.Dataset, read.Filter)
	// One footer nearly always settles what the filter keeps.
	for _, need := range []fragment.Need{{Fragments: 1}, {}} {
		var now *fragment.Listing
		if err == nil {
			now, err = draft(ctx, need)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, dataset.ErrNoFiles) {
			return len(listed) == 0, nil
		} else if err != nil {
			return false, err
		}
		if maps.Equal(listed, t.locator.concerning(now)) {
			return true, nil
		}
	}
	return false, nil
}

// checkSomeInput keeps a pipe from a program that failed, or a download of nothing, from emptying a dataset.
func (t *destination) checkSomeInput(ctx context.Context, reads []scan.Read) error {
	var empty string
	for _, read := range reads {
		if read.Lookup {
			continue
		}
		if len(read.Listing.Fragments) > 0 || read.Listing.Pruned != nil {
			return nil
		}
		empty = cmp.Or(empty, read.Listing.EmptySource)
	}
	if empty == "" {
		return nil
	}
	if some, err := holdRows(ctx, t.dataFiles()); !some {
		return err
	}
	return fmt.Errorf("%s: %w: %s has no bytes; %w", t.root, ErrUnsafe, empty,
		remedy.New("hive.WriteOptions.Force", "true", "replaces the rows by none"))
}

// checkKnownTypes keeps a header alone from emptying a dataset, and making text of all its columns.
func (t *destination) checkKnownTypes(ctx context.Context, reads []scan.Read) error {
	header, _ := onlyHeaders(ctx, reads)
	if header == "" {
		return nil
	}
	if some, err := holdRows(ctx, t.dataFiles()); !some {
		return err
	}
	return fmt.Errorf("%s: %w: %s has no rows, and so no types; %w", t.root, ErrUnsafe, header,
		remedy.New("hive.WriteOptions.Force", "true", "replaces the rows by none"))
}

// onlyHeaders returns the path of a text file that gave names but no types, if the sources have no rows at all.
// It says whether they have none, whatever their format.
func onlyHeaders(ctx context.Context, reads []scan.Read) (header string, empty bool) {
	for _, read := range reads {
		if read.Lookup {
			continue
		}
		for _, f := range read.Listing.Fragments {
			at := f.Location()
			if at == nil || at.Family == nil || !isEmpty(ctx, f) { // a stream cannot be read twice
				return "", false
			}
			if dataset.Infers(at.Family.Format) && at.Family.Schema == nil && len(at.Family.Types) < read.Listing.Schema.NumFields() && read.Listing.Pruned == nil {
				header = f.Path
			}
		}
	}
	return header, len(reads) > 0
}

func isEmpty(ctx context.Context, f *fragment.Fragment) bool {
	opened, err := f.Open(ctx)
	if err != nil {
		return false
	}
	request := &format.Request{Schema: arrow.NewSchema(nil, nil), BatchRows: 1, Allocator: mem.Recycler}
	for i, group := range opened.RowGroups() {
		if group.Rows > 0 {
			return false
		}
		_, err := opened.Read(ctx, i, request, func(batch arrow.RecordBatch) error {
			if batch.NumRows() > 0 {
				return errFoundData
			}
			return nil
		})
		if err != nil {
			return false
		}
	}
	return true
}

// holdRows takes a damaged file to have some.
func holdRows(ctx context.Context, files []*store.File) (bool, error) {
	for _, f := range files {
		opened, err := openStored(ctx, f)
		if errors.Is(err, format.ErrCorrupt) || err == nil && hasRows(opened) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// inPlace reports whether any of the rows were read from the destination.
func (t *destination) inPlace(reads []scan.Read) bool {
	return slices.ContainsFunc(reads, func(read scan.Read) bool { return len(t.locator.concerning(read.Listing)) > 0 })
}

// checkAllRead is for a source that covers only some of the destination's files, as a glob, a list of
// files or one partition does. The files that a filter rules out count as read where the user asked
// to replace them: under Overwrite, or when they are only looked up in. Otherwise rows whose keys
// were changed would replace a partition that the filter was meant to leave alone.
func (t *destination) checkAllRead(ctx context.Context, reads []scan.Read, replaced []*directory, mode Mode) error {
	var unread []*store.File
	for _, d := range replaced {
		unread = append(unread, d.data...)
	}
	covered := map[*store.File]bool{}
	cover := func(fragments []*fragment.Fragment) {
		for _, f := range fragments {
			if found, ok := t.locator.find(f); ok {
				covered[found.File] = true
			}
		}
		unread = slices.DeleteFunc(unread, func(f *store.File) bool { return covered[f] })
	}
	for _, read := range reads {
		if len(unread) > 0 {
			cover(read.Listing.Fragments)
		}
	}
	if len(covered) == 0 && !slices.ContainsFunc(reads, func(read scan.Read) bool { return len(read.Listing.Fragments) == 0 }) {
		return nil
	}
	for _, read := range reads {
		if len(unread) > 0 && read.Listing.Pruned != nil && (mode == Overwrite || read.Lookup) {
			pruned, err := prunedNow(ctx, read)
			if err != nil {
				return err
			}
			cover(pruned)
		}
	}
	if len(covered) == 0 {
		return nil
	}
	for _, f := range unread {
		if some, err := holdRows(ctx, []*store.File{f}); err != nil {
			return err
		} else if some {
			return fmt.Errorf("%s: %w: the source has some of its files, but not %s, which would be deleted unread; read all of it, or use %w to delete it",
				t.root, ErrUnsafe, f.Path, remedy.New("hive.WriteOptions.Force", "true", ""))
		}
	}
	return nil
}

// prunedNow lists anew, since the filter rules out what has been added to those partitions too.
func prunedNow(ctx context.Context, read scan.Read) ([]*fragment.Fragment, error) {
	draft, err := fragment.DraftOf(ctx, read.Dataset, read.Filter)
	if err != nil {
		return nil, err
	}
	now, err := draft(ctx, fragment.Need{Fragments: 1})
	if err != nil || now.Pruned == nil {
		return nil, err
	}
	return now.Pruned(ctx)
}

// checkNoneEmptied is for a rewrite in place that replaces only the partitions that receive rows.
// One whose rows were all dropped would keep them, though the user may have meant to delete them.
func (t *destination) checkNoneEmptied(ctx context.Context, reads []scan.Read, layout *columnLayout, kept []*directory) error {
	stays := map[*directory]bool{}
	for _, d := range kept {
		stays[d] = true
	}
	for _, read := range reads {
		moves := slices.ContainsFunc(layout.keys, func(key outputColumn) bool { return !slices.Contains(read.Unchanged, key.Name) })
		if moves || read.Lookup || !read.Sifted {
			continue
		}
		filter, _ := expr.BindFilter(read.Kept, read.Listing.Schema) // without it, the listing decides
		for _, f := range read.Listing.Fragments {
			found, ok := t.locator.find(f)
			if !ok || !stays[found.in] {
				continue
			}
			if verdict, _ := binding.GivenKeys(filter, f.Keys); verdict == expr.Never {
				continue
			}
			if some, err := holdRows(ctx, []*store.File{found.File}); err != nil {
				return err
			} else if some {
				return fmt.Errorf("%s: %w: no row of %s is left, and overwrite-partitions would keep them all; "+
					"to keep them, rule out the partition by its keys; to remove them, use delete", t.root, ErrUnsafe, found.in.path)
			}
		}
	}
	return nil
}

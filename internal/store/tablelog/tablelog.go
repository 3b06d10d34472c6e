// Package tablelog recognises tables in which a log, and not the directories, says which files count.
package tablelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// ErrTable is the kind of every refusal.
var ErrTable = errors.New("its files may hold deleted and replaced rows")

// A Table is a directory, and the subdirectory that gives it away.
type Table struct{ Root, Log, Kind string }

func (t *Table) String() string { return fmt.Sprintf("%s is %s (it has %s)", t.Root, t.Kind, t.Log) }

// Package names the one that reads the table, if any does.
func (t *Table) Package() string {
	return map[string]string{"_delta_log": "fragment/delta", icebergLog: "fragment/iceberg"}[t.Log]
}

// HasPartitionsAbove reports whether Root may be only one partition of the table.
func (t *Table) HasPartitionsAbove() bool { return t.Kind == hiveACID }

const (
	icebergLog = "metadata"
	hiveACID   = "a Hive ACID table"
)

var kindsByLog = map[string]string{
	"_delta_log":      "a Delta Lake table",
	".hoodie":         "a Hudi table",
	"_spark_metadata": "a Spark streaming sink",
	icebergLog:        "an Iceberg table",
}

var (
	icebergFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(v?\d+|\d+-.*|[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$|^version-hint\.text$`)
	})
	// Hive pads its write ids to seven digits, which tells them from dates.
	acidDir = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(base_\d{7}|delta_\d{7}_\d{7}(_\d{4})?|delete_delta_\d{7,}_\d{7,}(_\d{4})?)(_v\d+)?$`)
	})
)

func isACID(name string) bool {
	return (strings.HasPrefix(name, "base_") || strings.Contains(name, "delta_")) && acidDir().MatchString(name)
}

// Among returns the table that a directory with these entries is, or nil.
func Among(ctx context.Context, fsys *store.FS, dir string, entries []store.Entry) (*Table, error) {
	for _, entry := range entries {
		switch {
		case entry.Kind != store.Directory:
		case isACID(entry.Name):
			return &Table{dir, entry.Name, hiveACID}, nil
		case entry.Name == icebergLog:
			if table, err := probe(ctx, fsys, dir, icebergLog); table != nil || err != nil {
				return table, err
			}
		case kindsByLog[entry.Name] != "":
			return &Table{dir, entry.Name, kindsByLog[entry.Name]}, nil
		}
	}
	return nil, nil
}

// probe looks for one kind of log, in one request. What may not be seen counts as absent.
func probe(ctx context.Context, fsys *store.FS, dir, log string) (*Table, error) {
	path := store.Join(dir, log)
	var found bool
	var err error
	if log == icebergLog || paths.IsURL(dir) {
		var entries []store.Entry
		entries, err = fsys.List(ctx, path)
		found = slices.ContainsFunc(entries, func(e store.Entry) bool { return log != icebergLog || icebergFile().MatchString(e.Name) })
	} else {
		var entry store.Entry
		entry, err = fsys.Stat(ctx, path)
		found = entry.Kind == store.Directory
	}
	switch {
	case found:
		return &Table{dir, log, kindsByLog[log]}, nil
	case IsAbsent(err), errors.Is(err, fs.ErrPermission):
		return nil, nil
	case err != nil && log == icebergLog && !paths.IsURL(dir):
		// File systems have many ways to say that a file is not a directory.
		if entry, statErr := fsys.Stat(ctx, path); statErr == nil && entry.Kind != store.Directory {
			return nil, nil
		}
	}
	return nil, err
}

// IsAbsent reports whether an error in listing a directory says that there is none.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL)
}

// A Finder looks above paths, and remembers where there was no log. It is safe for concurrent use.
type Finder struct {
	FS *store.FS

	everywhere bool     // Iceberg's log is looked for even where that takes a request
	absent     sync.Map // of place
}

// A place is where a log may be.
type place struct{ dir, log string }

// Above returns the table that a file or directory lies within, as it is spelled or behind links, or nil.
func (f *Finder) Above(ctx context.Context, path string) (*Table, error) {
	var places []place
	for _, path := range f.FS.Spellings(path) {
		for dir := paths.Dir(path); dir != path; path, dir = dir, paths.Dir(dir) {
			name := filepath.Base(path)
			if isACID(name) {
				return &Table{dir, name, hiveACID}, nil
			}
			for log := range kindsByLog {
				unlikely := log == icebergLog && paths.IsURL(dir) && name != "data" && name != icebergLog
				_, absent := f.absent.Load(place{dir, log})
				if !absent && (f.everywhere || !unlikely) && !slices.Contains(places, place{dir, log}) {
					places = append(places, place{dir, log})
				}
			}
		}
	}
	tables := make([]*Table, len(places))
	err := pipeline.Each(ctx, f.FS.Requests(1), len(places), func(ctx context.Context, _, i int) error {
		table, err := probe(ctx, f.FS, places[i].dir, places[i].log)
		if table != nil && !f.FS.IsShared(table.Root) {
			tables[i] = table
		} else if err == nil {
			f.absent.Store(places[i], true)
		}
		return err
	})
	return cmp.Or(tables...), err
}

// CheckWrite fails if the file would lie within a table.
func CheckWrite(ctx context.Context, fsys *store.FS, file string) error {
	table, err := (&Finder{FS: fsys, everywhere: true}).Above(ctx, paths.Clean(file))
	if table == nil && !paths.IsURL(file) {
		table = besideDeltas(fsys, fsys.Real(file))
	}
	if table != nil {
		return table.RefuseWrite()
	}
	return err
}

// besideDeltas looks for Hive's directories in the nearest one that exists above a file. Their names
// vary, so only a listing finds them.
func besideDeltas(fsys *store.FS, file string) *Table {
	for dir := filepath.Dir(file); dir != file; file, dir = dir, filepath.Dir(dir) {
		opened, err := fsys.Afero.Open(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil
		}
		defer opened.Close()
		names, _ := opened.Readdirnames(-1) // what may not be seen counts as absent
		if i := slices.IndexFunc(names, isACID); i >= 0 && !fsys.IsShared(dir) {
			return &Table{dir, names[i], hiveACID}
		}
		break
	}
	return nil
}

// RefuseWrite returns the error for a write within the table.
func (t *Table) RefuseWrite() error { return writeError{t} }

type writeError struct{ table *Table }

func (e writeError) Error() string {
	return e.table.String() + ", and a write there would leave its log out of date; write elsewhere"
}

func (writeError) Unwrap() error { return ErrTable }

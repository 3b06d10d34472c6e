package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
	"github.com/dsscan/dsscan/internal/table"
)

// LogName is the directory that makes its parent a Delta table.
const LogName = "_delta_log"

// A logDir is one listing of the log. The listing shows all that _last_checkpoint could, so that is not read.
type logDir struct {
	root *table.Root
	path string

	commits, checksums map[int64]logFile
	compactions        map[int64][]logFile // by their first versions
	checkpoints        map[int64][]logFile // the parts of one that is complete
	latest             int64
}

// A logFile is a file in the log's directory.
type logFile struct {
	path    string
	size    int64 // -1 if unknown
	version int64 // the last that it covers
}

// A segment is the files that make up a version.
type segment struct {
	checkpoint int64 // its version, or -1
	parquet    []logFile
	json       []logFile // the oldest first
}

// listLog lists again if it finds a gap, since a listing may miss a commit that is made meanwhile and show the next.
func listLog(ctx context.Context, root *table.Root) (l *logDir, err error) {
	for range 2 {
		l = &logDir{root: root, path: root.Join(LogName)}
		if err = l.list(ctx); err != nil {
			return nil, err
		}
		if _, gap := l.segmentAt(l.latest); gap == nil {
			break
		}
	}
	return l, nil
}

func (l *logDir) list(ctx context.Context) error {
	entries, err := l.root.Store.Names(ctx, l.path, math.MaxInt)
	if errors.Is(err, fs.ErrPermission) && !l.isThere(ctx) {
		return fmt.Errorf("%w, or %w", err, table.ErrNoTable) // plain files may be readable all the same
	} else if tablelog.IsAbsent(err) || err == nil && len(entries) == 0 && paths.IsURL(l.path) {
		return fmt.Errorf("%s is not a Delta table: %w", l.root.Path, table.ErrNoTable)
	} else if err != nil {
		return err
	}
	l.commits, l.checksums, l.latest = map[int64]logFile{}, map[int64]logFile{}, -1
	l.compactions, l.checkpoints = map[int64][]logFile{}, map[int64][]logFile{}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	parts := map[[2]int64][]logFile{} // by the version and the number of parts
	for _, entry := range entries {
		words := strings.Split(entry.Name, ".")
		version := number(words[0], 20)
		if version < 0 || len(words) < 2 || entry.Kind == store.Directory {
			continue
		}
		file := logFile{store.Join(l.path, entry.Name), entry.Size, version}
		switch kind, ending := words[1], words[len(words)-1]; {
		case len(words) == 2 && kind == "json":
			l.commits[version], l.latest = file, max(l.latest, version)
		case len(words) == 2 && kind == "crc":
			l.checksums[version] = file
		case len(words) == 4 && words[2] == "compacted" && ending == "json" && number(kind, 20) > version:
			file.version = number(kind, 20)
			l.compactions[version], l.latest = append(l.compactions[version], file), max(l.latest, file.version)
		case kind != "checkpoint" || l.isEmpty(ctx, file):
		case len(words) == 3 && ending == "parquet", len(words) == 4 && len(words[2]) == 36 && (ending == "parquet" || ending == "json"):
			l.checkpoints[version], l.latest = []logFile{file}, max(l.latest, version)
		case len(words) == 5 && ending == "parquet":
			part, of := number(words[2], 10), number(words[3], 10)
			if part < 1 || part > of {
				continue
			}
			key := [2]int64{version, of}
			parts[key] = append(parts[key], file)
			if int64(len(parts[key])) == of {
				l.checkpoints[version], l.latest = parts[key], max(l.latest, version)
			}
		}
	}
	if l.latest < 0 {
		return table.Corruptf(l.path, "the Delta table's log has no commit")
	}
	return nil
}

func (l *logDir) isThere(ctx context.Context) bool {
	_, err := l.root.Store.Stat(ctx, l.path)
	return err == nil
}

// isEmpty tells a checkpoint that a writer has only begun.
func (l *logDir) isEmpty(ctx context.Context, file logFile) bool {
	if file.size >= 0 {
		return file.size == 0
	}
	entry, err := l.root.Store.Stat(ctx, file.path)
	return err == nil && entry.Size == 0
}

// number returns what so many digits spell, or -1.
func number(text string, digits int) int64 {
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil || len(text) != digits {
		return -1
	}
	return int64(n)
}

func (l *logDir) segmentAt(version int64) (segment, error) {
	if version < 0 || version > l.latest {
		return segment{}, l.lacks(version)
	}
	seg := segment{checkpoint: -1}
	for at := range l.checkpoints {
		if at <= version {
			seg.checkpoint = max(seg.checkpoint, at)
		}
	}
	seg.parquet = l.checkpoints[seg.checkpoint]
	if len(seg.parquet) == 1 && strings.HasSuffix(seg.parquet[0].path, ".json") {
		seg.parquet, seg.json = nil, slices.Clone(seg.parquet)
	}
	for next := seg.checkpoint + 1; next <= version; {
		file, found := l.commits[next]
		for _, compacted := range l.compactions[next] { // the longest comes last
			if compacted.version <= version {
				file, found = compacted, true
			}
		}
		switch {
		case found:
			seg.json, next = append(seg.json, file), file.version+1
		case version < l.earliest():
			return segment{}, l.lacks(version)
		default:
			return segment{}, table.Corruptf(l.path, "the log has a gap: it lacks version %d, %020[1]d.json", next)
		}
	}
	return seg, nil
}

// earliest returns the first version that has not been cleaned up.
func (l *logDir) earliest() int64 {
	if _, ok := l.commits[0]; ok || len(l.checkpoints) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(l.checkpoints)))
}

func (l *logDir) lacks(version int64) error {
	return fmt.Errorf("%s: %w: %d; its log has the versions %d to %d", l.root.Path, table.ErrNoVersion, version, l.earliest(), l.latest)
}

// commitsBetween returns those that the log has, in order.
func (l *logDir) commitsBetween(first, last int64) []logFile {
	files := slices.SortedFunc(maps.Values(l.commits), func(a, b logFile) int { return cmp.Compare(a.version, b.version) })
	return slices.DeleteFunc(files, func(f logFile) bool { return f.version < first || f.version > last })
}

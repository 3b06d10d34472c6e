package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/tablelog"
	"github.com/dsscan/dsscan/internal/table"
)

// ErrAmbiguous says that a table's files do not tell which metadata file is the current one.
var ErrAmbiguous = errors.New("cannot tell which metadata file is the current one")

const (
	metadataDir = "metadata"
	hintFile    = "version-hint.text"
)

var metadataEndings = [...]string{".gz.metadata.json", ".metadata.json", ".metadata.json.gz"}

// IsMetadataFile reports whether a path is named as a table's metadata file is.
func IsMetadataFile(path string) bool {
	_, ok := stemOf(path)
	return ok
}

func stemOf(name string) (string, bool) {
	for _, ending := range metadataEndings {
		if stem, ok := strings.CutSuffix(name, ending); ok {
			return stem, true
		}
	}
	return "", false
}

// findMetadata reads the current metadata file of a root. For one that is no table's, it makes one request.
func findMetadata(ctx context.Context, root *table.Root) (*metadata, error) {
	entries, err := root.Store.Names(ctx, root.Join(metadataDir), math.MaxInt)
	if errors.Is(err, fs.ErrPermission) { // whoever may read only plain files there must still get them
		return nil, fmt.Errorf("%w, or cannot be seen: %w", notATable(root.Path), err)
	} else if err != nil && !tablelog.IsAbsent(err) {
		return nil, err
	}
	files := metadataFiles(entries)
	if slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Name == hintFile }) {
		content, err := root.ReadFile(ctx, root.Join(metadataDir, hintFile), -1)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a writer replaces it in steps
			return nil, err
		}
		if hint := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")); hint != "" {
			return hintedMetadata(ctx, root, files, hint)
		}
	}
	if len(files) == 0 {
		return nil, notATable(root.Path)
	}
	return newestMetadata(ctx, root, files)
}

// hintedMetadata takes a version, or a file's name with or without its ending.
func hintedMetadata(ctx context.Context, root *table.Root, files []metadataFile, hint string) (*metadata, error) {
	var names []string
	version, notNumber := strconv.ParseUint(hint, 10, 63)
	for _, f := range files {
		if f.name == hint || f.stem == hint || f.stem == "v"+hint || notNumber == nil && f.version == int64(version) {
			names = append(names, f.name)
		}
	}
	// The hint is written after the commit, or not at all.
	later := slices.DeleteFunc(slices.Clone(files), func(f metadataFile) bool { return !f.committed || f.version < int64(version) })
	if notNumber == nil && len(later) > 0 {
		names = newest(later)
	}
	if len(names) == 0 { // it may be of a commit since the listing
		names = []string{fmt.Sprintf("v%d.metadata.json", version)}
		if _, err := root.Stat(ctx, root.Join(metadataDir, names[0])); err != nil || notNumber != nil {
			return nil, table.Corruptf(root.Join(metadataDir, hintFile), "it names %.80q, but there is no such metadata file", hint)
		}
	}
	if len(names) > 1 {
		return nil, ambiguous(root, names)
	}
	return readMetadata(ctx, root, root.Join(metadataDir, names[0]))
}

type metadataFile struct {
	name, stem string
	version    int64 // -1 if its name has none
	// committed says that it is named vN, which only a commit can be. Files named N-uuid are written first, and
	// then a catalog takes them or not.
	committed bool
}

// parseName takes a name that [IsMetadataFile].
func parseName(name string) metadataFile {
	stem, _ := stemOf(name)
	f := metadataFile{name: name, stem: stem, version: -1}
	rest, hasV := strings.CutPrefix(stem, "v")
	digits := cell.LeadingDigits(rest)
	if n, err := strconv.ParseInt(rest[:digits], 10, 64); err == nil && !isUUID(stem) && (digits == len(rest) || rest[digits] == '-') {
		f.version, f.committed = n, hasV && digits == len(rest)
	}
	return f
}

// metadataFiles returns those of a directory, by their versions.
func metadataFiles(entries []store.Entry) (files []metadataFile) {
	for _, entry := range entries {
		if IsMetadataFile(entry.Name) && !strings.HasPrefix(entry.Name, ".") {
			files = append(files, parseName(entry.Name))
		}
	}
	if slices.ContainsFunc(files, func(f metadataFile) bool { return f.committed }) {
		files = slices.DeleteFunc(files, func(f metadataFile) bool { return isUUID(f.stem) }) // each was to be renamed
	}
	slices.SortFunc(files, func(a, b metadataFile) int {
		return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.name, b.name))
	})
	return files
}

// isUsual reports whether the file is named as writers name theirs.
func (f metadataFile) isUsual() bool { return f.version >= 0 || isUUID(f.stem) }

func isUUID(stem string) bool { return uuid.Validate(stem) == nil }

// newest returns the names of those that have the highest version.
func newest(files []metadataFile) (names []string) {
	for _, f := range files {
		if f.version == files[len(files)-1].version {
			names = append(names, f.name)
		}
	}
	return names
}

// newestMetadata reads the file of the highest version, if no other can be the current one.
func newestMetadata(ctx context.Context, root *table.Root, files []metadataFile) (*metadata, error) {
	names := newest(files)
	m, err := readMetadata(ctx, root, root.Join(metadataDir, names[0]))
	if len(names) > 1 && !errors.Is(err, table.ErrNoTable) {
		return nil, ambiguous(root, names)
	} else if err != nil {
		return nil, err
	}
	for _, f := range strays(files, m) {
		// A table that was dropped and made again in one place has lower versions, but later times.
		other, err := readMetadata(ctx, root, root.Join(metadataDir, f.name))
		if err != nil && !errors.Is(err, format.ErrCorrupt) && !errors.Is(err, fs.ErrNotExist) { // what was not written whole was not committed
			return nil, err
		}
		if err == nil && (f.version < 0 || other.LastUpdated > m.LastUpdated) {
			names = append(names, f.name)
		}
	}
	if len(names) > 1 {
		return nil, ambiguous(root, names)
	}
	return m, nil
}

// strays returns the files that are neither known to have come before the last one, m, nor in a plain run of versions.
func strays(files []metadataFile, m *metadata) (found []metadataFile) {
	before := map[string]bool{}
	for _, entry := range m.MetadataLog {
		before[path.Base(entry.File)] = true
	}
	for i, f := range files[:len(files)-1] {
		inRun := f.version >= 0 && files[i+1].version == f.version+1 && (i == 0 || files[i-1].version != f.version)
		if !inRun && !before[f.name] {
			found = append(found, f)
		}
	}
	return found
}

func ambiguous(root *table.Root, names []string) error {
	const mostListed = 20
	listed := fmt.Sprintf("%q", names[:min(len(names), mostListed)])
	listed = strings.ReplaceAll(listed[1:len(listed)-1], `" "`, `", "`)
	if len(names) > mostListed {
		listed += fmt.Sprintf(" and %d more", len(names)-mostListed)
	}
	return fmt.Errorf("%s: %w, of %s; name that file, or ask the table's catalog", root.Join(metadataDir), ErrAmbiguous, listed)
}

func notATable(path string) error {
	return fmt.Errorf("%s: it is not an Iceberg table: %w", path, table.ErrNoTable)
}

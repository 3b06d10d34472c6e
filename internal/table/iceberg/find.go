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
	"github.com/dsscan/dsscan/internal/pipeline"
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

// findMetadata reads the current metadata file of a root.
func findMetadata(ctx context.Context, root *table.Root) (*metadata, error) {
	content, err := root.ReadFile(ctx, root.Join(metadataDir, hintFile), -1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	hint := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if hint == "" { // a writer replaces it in steps
		return newestMetadata(ctx, root)
	}
	names, err := hinted(ctx, root, hint)
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, table.Corruptf(root.Join(metadataDir, hintFile), "it names %.80q, but there is no such metadata file", hint)
	case len(names) > 1:
		return nil, ambiguous(root, names)
	}
	return readMetadata(ctx, root, root.Join(metadataDir, names[0]))
}

// hinted returns the files that a hint may mean. It is a version, or a file's name with or without its ending.
func hinted(ctx context.Context, root *table.Root, hint string) (names []string, err error) {
	if len(hint) > 200 || strings.ContainsAny(hint, "/\\\x00") {
		return nil, nil
	}
	version, notNumber := strconv.ParseUint(hint, 10, 63)
	// To make vN is to commit, and the hint is written after that, or not at all.
	for n := version; notNumber == nil; n++ {
		next, err := namesOf(ctx, root, fmt.Sprint("v", n))
		if err != nil {
			return nil, err
		} else if len(next) == 0 {
			break
		}
		names = next
	}
	if names != nil {
		return names, nil
	}
	files, err := listMetadata(ctx, root)
	if notNumber == nil && slices.ContainsFunc(files, func(f metadataFile) bool { return f.committed && f.version > int64(version) }) {
		return newest(files), err // the hint's own has been cleaned up
	}
	for _, f := range files {
		if f.name == hint || f.stem == hint || f.stem == "v"+hint || notNumber == nil && f.version == int64(version) {
			names = append(names, f.name)
		}
	}
	return names, err
}

// namesOf returns the metadata files that have a stem. It does not list a directory that has all the manifests too.
func namesOf(ctx context.Context, root *table.Root, stem string) (names []string, err error) {
	found := make([]bool, len(metadataEndings))
	err = pipeline.Each(ctx, root.Store.Requests(1), len(found), func(ctx context.Context, _, i int) error {
		_, err := root.Stat(ctx, root.Join(metadataDir, stem+metadataEndings[i]))
		found[i] = err == nil
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	for i, ending := range metadataEndings {
		if found[i] {
			names = append(names, stem+ending)
		}
	}
	return names, err
}

type metadataFile struct {
	name, stem string
	version    int64 // -1 if its name has none
	// committed says that it is named vN, which only a commit can be. Files named N-uuid are written first, and
	// then a catalog takes them or not.
	committed bool
}

func listMetadata(ctx context.Context, root *table.Root) (files []metadataFile, err error) {
	entries, err := root.Store.Names(ctx, root.Join(metadataDir), math.MaxInt)
	for _, entry := range entries {
		stem, ok := stemOf(entry.Name)
		if !ok || strings.HasPrefix(stem, ".") {
			continue
		}
		f := metadataFile{name: entry.Name, stem: stem, version: -1}
		rest, hasV := strings.CutPrefix(stem, "v")
		digits := cell.LeadingDigits(rest)
		if n, err := strconv.ParseInt(rest[:digits], 10, 64); err == nil && !isUUID(stem) && (digits == len(rest) || rest[digits] == '-') {
			f.version, f.committed = n, hasV && digits == len(rest)
		}
		files = append(files, f)
	}
	if slices.ContainsFunc(files, func(f metadataFile) bool { return f.committed }) {
		files = slices.DeleteFunc(files, func(f metadataFile) bool { return isUUID(f.stem) }) // each was to be renamed
	}
	slices.SortFunc(files, func(a, b metadataFile) int {
		return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.name, b.name))
	})
	return files, err
}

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
func newestMetadata(ctx context.Context, root *table.Root) (*metadata, error) {
	files, err := listMetadata(ctx, root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := newest(files)
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: it is not an Iceberg table, as it has no %s/*.metadata.json: %w", root.Path, metadataDir, fs.ErrNotExist)
	} else if len(names) > 1 {
		return nil, ambiguous(root, names)
	}
	m, err := readMetadata(ctx, root, root.Join(metadataDir, names[0]))
	if err != nil {
		return nil, err
	}
	for _, f := range strays(files, m) {
		// A table that was dropped and made again in one place has lower versions, but later times.
		other, err := readMetadata(ctx, root, root.Join(metadataDir, f.name))
		if err != nil && !errors.Is(err, format.ErrCorrupt) { // what was not written whole was not committed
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

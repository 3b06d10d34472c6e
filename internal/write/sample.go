package write

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// An append must cost the same however large its dataset is, so it lists only a sample: the first
// and last partitions and those that get its rows, and the first and last files of each. That is
// enough for rows that are like the sample. For any others it lists everything, and decides again.

// errSampled says that a decision needs more than a sample.
var errSampled = errors.New("only some of the dataset's files were listed")

const (
	// So many names are listed, in directories of so many subdirectories, before any is left out.
	sampleNames = 256
	sampleDirs  = 16
	// glanceNames, in the order of the disk, are enough of a directory to go by without the lock.
	glanceNames = 512
	// endFiles are kept at each end of a directory.
	endFiles = 4
)

// A sampling is the state of a walk that leaves things out.
type sampling struct {
	wanted map[string]keyValues // by key
	names  int                  // so far
}

// keyValues are the values of a key that get rows.
type keyValues struct {
	of     arrow.DataType
	values map[any]bool
}

// samplingFor returns a sampling that has the partitions of some staged files.
func samplingFor(keys []arrow.Field, shares []Share) *sampling {
	s := &sampling{wanted: map[string]keyValues{}}
	for _, key := range keys {
		s.wanted[key.Name] = keyValues{key.Type, map[any]bool{}}
	}
	for _, share := range shares {
		for _, f := range share.Files {
			for name := range strings.SplitSeq(f.Dir, "/") {
				if key, ok := segment.Parse(name); ok && s.wanted[key.Key].of != nil {
					value, _ := segment.Value(key, s.wanted[key.Key].of)
					s.wanted[key.Key].values[value] = true
				}
			}
		}
	}
	return s
}

// wants errs towards yes, so that a name that does not belong is met and refused.
func (s *sampling) wants(name string) bool {
	if s.wanted == nil {
		return false
	}
	key, _ := segment.Parse(name)
	wanted, isKey := s.wanted[key.Key]
	if !isKey {
		return true
	}
	value, err := segment.Value(key, wanted.of)
	number, _ := value.(float64)
	return err != nil || wanted.values[value] || math.IsNaN(number)
}

// namesIn lists a directory for a sample. Only under the lock must that have the very first and last names.
func (t *destination) namesIn(ctx context.Context, dir string) ([]store.Entry, error) {
	if !t.unlocked || paths.IsURL(dir) {
		return t.fs.Names(ctx, dir, math.MaxInt)
	}
	entries, err := t.fs.Names(ctx, dir, glanceNames)
	if err == nil && len(entries) >= glanceNames {
		t.partial, err = true, t.noteUnpublished(ctx, dir)
	}
	return entries, err
}

// sample returns the entries of a directory to go on with, all described, and the subdirectories
// among them that may yet be left out.
func (t *destination) sample(ctx context.Context, dir string, entries []store.Entry) (kept []store.Entry, spare map[string]bool, err error) {
	s := t.sampling
	if s == nil {
		return entries, nil, nil
	}
	s.names += len(entries)
	var dirs, files ends
	dirs.most, files.most = 1, endFiles
	for _, entry := range entries {
		if entry.Kind == store.Directory && !dataset.IsHidden(entry) {
			dirs.add(entry.Name)
		} else if isUsualData(entry) {
			files.add(entry.Name)
		}
	}
	spare, shapes := map[string]bool{}, map[nameShape]bool{}
	for _, entry := range entries {
		switch {
		case dataset.IsHidden(entry):
			continue
		case entry.Kind == store.Directory:
			shape := shapeOf(entry.Name)
			needed := !shapes[shape] || dirs.has(entry.Name) || s.wants(entry.Name)
			if !needed && dirs.seen > sampleDirs {
				t.partial = true
				continue
			}
			shapes[shape], spare[entry.Name] = true, !needed
		case s.names > sampleNames && files.seen > 0 && !files.has(entry.Name):
			t.partial = true
			continue
		case entry.Size < 0:
			name := entry.Name
			if entry, err = t.fs.Stat(ctx, store.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, nil, err
			}
		}
		kept = append(kept, entry)
	}
	return kept, spare, nil
}

func isUsualData(entry store.Entry) bool {
	return entry.Kind == store.Regular && filepath.Ext(entry.Name) == ".parquet" && !dataset.IsHidden(entry)
}

// ends keeps the first and the last few of some names, without sorting them all.
type ends struct {
	names      []string
	most, seen int
}

func (e *ends) add(name string) {
	e.seen++
	full := len(e.names) == 2*e.most
	if full && dataset.CompareNames(name, e.names[e.most-1]) > 0 && dataset.CompareNames(name, e.names[e.most]) < 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(e.names, name, dataset.CompareNames)
	e.names = slices.Insert(e.names, at, name)
	if full {
		e.names = slices.Delete(e.names, e.most, e.most+1)
	}
}

func (e *ends) has(name string) bool { return slices.Contains(e.names, name) }

// A nameShape is what a directory's name may show of how the dataset spells its keys.
// A sample has a name of each shape.
type nameShape struct{ notKey, escapes, escapedSpace, space, high, leadingZero, fraction bool }

func shapeOf(name string) (shape nameShape) {
	_, value, isKey := strings.Cut(name, "=")
	shape.notKey, shape.leadingZero = !isKey, len(value) > 1 && value[0] == '0'
	for i := range len(value) {
		switch c := value[i]; {
		case c == '%' && strings.HasPrefix(value[i:], "%20"):
			shape.escapedSpace = true
		case c == '%' && value[i+1:] >= "8":
			shape.escapes = true
		case c == ' ':
			shape.space = true
		case c == '.':
			shape.fraction = strings.HasSuffix(value, "0")
		case c >= 0x80:
			shape.high = true
		}
	}
	return shape
}

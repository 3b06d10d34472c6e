package dataset

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

func TestScanOrder(t *testing.T) {
	names := []string{"a", "a-b", "a0", "a01", "a1", "a1b", "a2", "a10", "a99999999999999999999", "a100000000000000000000", "b"}
	values := []any{math.Inf(-1), -1.0, 2.0, math.NaN(), nil}
	for i := range names {
		for j := range names {
			if got := CompareNames(names[i], names[j]); got != cmp.Compare(i, j) {
				t.Errorf("CompareNames(%q, %q) = %d", names[i], names[j], got)
			}
			if max(i, j) < len(values) && compareValues(values[i], values[j]) != cmp.Compare(i, j) {
				t.Errorf("%v and %v are out of order", values[i], values[j])
			}
		}
	}
}

// FuzzPath takes the names of a path apart. An inferred key must print back as it was written,
// and the names must have one order.
func FuzzPath(f *testing.F) {
	for _, path := range []string{"k=1/k=-20/k=0", "k=007/k=7/a01b", "d=2031-03-01/d=0000-01-01", "b=true/b=" + segment.Null, "a%3D=%zz/=/x=%C3", "ds/**/[!a]?"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		names, seen := strings.Split(path, "/"), KeyTexts{}
		var keys []segment.Segment
		for _, name := range names {
			if key, ok := segment.Parse(name); ok {
				if again, _ := segment.Parse(segment.Format(key.Key, key.Value, key.Null)); again != key {
					t.Fatalf("%+v became %+v", key, again)
				}
				keys = append(keys, key)
			}
		}
		seen.Add(keys)
		for _, key := range keys {
			field := new(Dataset).keyField(key.Key, seen[key.Key], nil, nil)
			value, err := segment.Value(key, field.Type)
			if err != nil {
				t.Fatalf("%q is not of its own type: %v", key.Value, err)
			}
			if value == nil || field.Type.ID() == arrow.TIMESTAMP || field.Type.ID() == arrow.FLOAT64 { // which each writer spells its own way
				continue
			}
			if text := string(cell.Formatter(column.Constant(memory.DefaultAllocator, field.Type, value, 1))(nil, 0)); text != key.Value {
				t.Fatalf("%q as %s prints as %s", key.Value, field.Type, strconv.Quote(text))
			}
		}
		names = names[:min(len(names), 20)]
		slices.SortFunc(names, CompareNames)
		for i, a := range names {
			for _, b := range names[i+1:] {
				if got := CompareNames(a, b); got != -CompareNames(b, a) || got > 0 || got == 0 && a != b {
					t.Fatalf("%q and %q have no order", a, b)
				}
			}
		}
		empty := &Dataset{fs: store.New(afero.NewMemMapFs())}
		if hasWildcard(path) && filepath.VolumeName(path) == "" {
			if dir, _, err := empty.splitGlob(t.Context(), path); err == nil && hasWildcard(dir) {
				t.Fatalf("%q starts at %q", path, dir)
			}
		}
	})
}

package scratch

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/testing/model"
)

// everyToEvery has a piece of each task for each part. Like those of ranges, neighbours overlap.
func everyToEvery(tasks, parts int, size func() int64) *Routes {
	r := &Routes{Files: make([]File, tasks), Parts: make([][]Piece, parts)}
	for task := range tasks {
		var at int64
		for part := range parts {
			p := Piece{task, at, size()}
			r.Parts[part], at = append(r.Parts[part], p), at+p.Size*4/5
			r.Files[task].Name, r.Files[task].Size = fmt.Sprint(task), max(r.Files[task].Size, p.end())
		}
	}
	return r
}

const bundleBytes = 64 << 20

func named(bundle int) string { return fmt.Sprint("bundle", bundle) }

func TestBundlesCutTheRequests(t *testing.T) {
	for _, c := range []struct {
		tasks, parts, readers int
		pieceBytes            int64
		most                  int
	}{
		{8, 8, 1, 1000, 64},
		{64, 64, 1, 2 << 20, 4096},
		{100, 100, 1, 1000, 250},
		{1152, 1, 1152, 100, 2400},
		{200, 200, 1, 70_000, 4500},
	} {
		r := everyToEvery(c.tasks, c.parts, func() int64 { return c.pieceBytes })
		bundles, requests := r.Bundle(c.readers, bundleBytes, named), 0
		for _, b := range bundles {
			requests += len(b.spans()) + bundleRequests
		}
		for _, part := range r.Parts {
			requests += len(part) * c.readers
		}
		t.Logf("%+v: %d requests, with %d bundles", c, requests, len(bundles))
		if requests > c.most || slices.ContainsFunc(r.Files[c.tasks:], func(f File) bool { return f.Size > bundleBytes }) {
			t.Error("that is too many, or a bundle is too large")
		}
	}
}

func TestPartsHaveTheSameBytesOnceBundled(t *testing.T) {
	random, fsys := model.Rand(1), afero.NewMemMapFs()
	dir, large := Dir{"scratch", func(string) (afero.Fs, error) { return fsys, nil }}, 0
	r := everyToEvery(60, 50, func() int64 {
		large++
		if large%1000 == 500 {
			return pieceBytes
		}
		return 1 + random.Int64N(50)
	})
	for _, f := range r.Files {
		content := make([]byte, f.Size)
		for i := range content {
			content[i] = byte(random.Uint32())
		}
		if err := afero.WriteFile(fsys, "scratch/"+f.Name, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	read := func() (parts [][]byte) {
		for _, pieces := range r.Parts {
			var all []byte
			for _, p := range pieces {
				all = append(all, make([]byte, p.Size)...)
				if err := dir.readAt(t.Context(), r.Files[p.File], all[len(all)-int(p.Size):], p.Offset); err != nil {
					t.Fatal(err)
				}
			}
			parts = append(parts, all)
		}
		return parts
	}
	want, bundles := read(), r.Bundle(1, bundleBytes, named)
	for i, b := range bundles {
		if err := dir.WriteBundle(t.Context(), named(i), b); err != nil {
			t.Fatal(err)
		}
	}
	if len(bundles) == 0 || !slices.EqualFunc(want, read(), bytes.Equal) {
		t.Errorf("the parts differ after %d bundles", len(bundles))
	}
}

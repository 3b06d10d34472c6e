package scratch

import (
	"bufio"
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// A Bundle is a file that has the blocks of a few dozen tasks for a few dozen parts, part by part.
//
// Each task has a piece for each part, so reading them takes tasks × parts requests. Making a bundle
// takes one for each of its tasks, and reading it one for each of its parts.
//
//	         parts ─▶
//	tasks   ┌─────────┬─────────┐
//	  │     │ bundle  │ bundle  │
//	  ▼     ├─────────┼─────────┤
//	        │ bundle  │ bundle  │
//	        └─────────┴─────────┘
type Bundle struct {
	Files  map[int]File
	Pieces []Piece // in their new order
}

const (
	// Bundling moves the bytes once more, and is a round of tasks. It must save so many requests, and all but a third.
	leastSaved = 2000
	leastGain  = 3
	// bundleRequests is what a bundle costs besides its reads: its order is stored, found and read, and it is stored.
	bundleRequests = 4
)

// Bundle moves small pieces to bundles, if that pays when so many tasks read each part. It returns those to make.
// Each has at most that many bytes, or a few pieces, and its task holds them all.
func (r *Routes) Bundle(readers int, bundleBytes int64, name func(bundle int) string) []Bundle {
	var pieces, bytes int64
	for _, part := range r.Parts {
		for _, p := range part {
			pieces, bytes = pieces+1, bytes+p.Size
		}
	}
	before := pieces * int64(readers)
	if before < leastSaved {
		return nil
	}
	// The requests are fewest where a bundle has as many tasks as readers.
	bundleBytes = max(bundleBytes, 4*pieceBytes)
	cells := float64(bundleBytes) / (float64(bytes) / float64(len(r.Files)*len(r.Parts)))
	tasks := int(min(max(math.Sqrt(cells*float64(readers)), cells/float64(len(r.Parts)), 1), float64(len(r.Files))))
	b := bundler{files: r.Files, rest: slices.Clone(r.Parts), parts: make([][]Piece, len(r.Parts))}
	for first := 0; first < len(r.Files); first += tasks {
		b.addTasks(first+tasks, bundleBytes)
	}
	var after int64
	for _, part := range b.parts {
		after += int64(len(part) * readers)
	}
	for _, bundle := range b.bundles {
		after += int64(len(bundle.spans()) + bundleRequests)
	}
	if after*leastGain > before || before-after < leastSaved {
		return nil
	}
	r.Parts = b.parts
	for i, size := range b.sizes {
		r.Files = append(r.Files, File{name(i), store.Pin{Size: size}})
	}
	return b.bundles
}

type bundler struct {
	files       []File
	rest, parts [][]Piece // of each part: those still to place, and those placed
	bundles     []Bundle
	sizes       []int64
}

// addTasks places the pieces of the files before end, in bundles of their own.
func (b *bundler) addTasks(end int, bundleBytes int64) {
	room := int64(0)
	for part := range b.rest {
		for ; len(b.rest[part]) > 0 && b.rest[part][0].File < end; b.rest[part] = b.rest[part][1:] {
			p := b.rest[part][0]
			if p.Size >= pieceBytes {
				b.parts[part] = append(b.parts[part], p)
				continue
			}
			if p.Size > room {
				b.bundles, b.sizes, room = append(b.bundles, Bundle{Files: map[int]File{}}), append(b.sizes, 0), bundleBytes
			}
			last := len(b.bundles) - 1
			bundle := &b.bundles[last]
			bundle.Files[p.File], bundle.Pieces = b.files[p.File], append(bundle.Pieces, p)
			b.parts[part] = extend(b.parts[part], Piece{len(b.files) + last, b.sizes[last], p.Size})
			b.sizes[last], room = b.sizes[last]+p.Size, room-p.Size
		}
	}
}

func comparePieces(a, b Piece) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Offset, b.Offset))
}

// spans joins the pieces that touch, or that overlap since a block reaches into two ranges.
func (b Bundle) spans() (spans []Piece) {
	for _, p := range slices.SortedFunc(slices.Values(b.Pieces), comparePieces) {
		if last := len(spans) - 1; last >= 0 && spans[last].File == p.File && p.Offset <= spans[last].end() {
			spans[last].Size = max(spans[last].end(), p.end()) - spans[last].Offset
		} else {
			spans = append(spans, p)
		}
	}
	return spans
}

// WriteBundle copies the blocks as they are.
func (d Dir) WriteBundle(ctx context.Context, name string, b Bundle) error {
	spans := b.spans()
	contents := make([][]byte, len(spans))
	defer func() {
		for _, content := range contents {
			mem.Put(content)
		}
	}()
	err := pipeline.Each(ctx, d.Requests(1), len(spans), func(ctx context.Context, _, i int) error {
		contents[i] = mem.Get[byte](int(spans[i].Size))
		return d.readAt(ctx, b.Files[spans[i].File], contents[i], spans[i].Offset)
	})
	if err != nil {
		return err
	}
	upload, err := d.Create(ctx, name)
	if err != nil {
		return err
	}
	defer upload.Abort()
	out := bufio.NewWriterSize(upload, pieceBytes)
	for _, p := range b.Pieces {
		i := sort.Search(len(spans), func(i int) bool { return comparePieces(spans[i], p) > 0 }) - 1
		_, _ = out.Write(contents[i][p.Offset-spans[i].Offset:][:p.Size]) // Flush returns the error
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return upload.Commit()
}

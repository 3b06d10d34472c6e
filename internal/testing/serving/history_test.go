package serving

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of histories")

// A history changes a dataset at random, by writes and as other tools do.
type history struct {
	*testing.T
	r      *rand.Rand
	root   string // a link
	days   int
	nextID int64
}

type (
	usual struct {
		ID    int64    `parquet:"id"`
		Score *float64 `parquet:"score"`
	}
	narrow struct {
		ID int32 `parquet:"id"`
	}
	wide struct {
		ID   int64  `parquet:"ID"`
		Note string `parquet:"note"`
	}
	keyed struct {
		usual
		Day int64 `parquet:"day"`
	}
)

func (h *history) row() usual {
	h.nextID += 1 + h.r.Int64N(2)
	return usual{h.nextID, model.Pick(h.r, nil, new(float64(h.nextID%7)))}
}

func (h *history) content() []byte {
	opts := &parquet.WriteOptions{RowGroupRows: 2, Threads: 1, Compression: parquet.Uncompressed, Bloom: []string{"id"}}
	switch h.r.IntN(12) {
	case 0:
		return encode(h, []narrow{{int32(h.row().ID)}}, opts)
	case 1:
		return encode(h, []wide{{h.row().ID, "noted"}}, nil)
	}
	return encode(h, []usual{h.row(), h.row(), h.row()}[:h.r.IntN(4)], opts)
}

func (h *history) day() string { return filepath.Join(h.root, fmt.Sprint("day=", h.r.IntN(h.days+2))) }

func (h *history) newPath() string {
	return filepath.Join(h.day(), fmt.Sprint("other-", h.nextID, ".parquet"))
}

func (h *history) oldPath() string {
	return model.Pick(h.r, must(filepath.Glob(filepath.Join(h.root, "day=*", "*.parquet")))...)
}

// fill makes a new directory, and leads the root to it.
func (h *history) fill() {
	dir := h.TempDir()
	for day := range h.days {
		save(filepath.Join(dir, fmt.Sprint("day=", day), "first.parquet"), h.content())
	}
	check(os.Symlink(dir, h.root+".new"))
	check(os.Rename(h.root+".new", h.root))
}

// change returns what it did. A write may be refused, for the columns that other tools have added.
func (h *history) change() string {
	ctx := h.Context()
	switch h.r.IntN(10) {
	case 0, 1:
		mode := model.Pick(h.r, hive.Append, hive.OverwritePartitions)
		_, err := hive.WriteRows(ctx, h.root, []keyed{{h.row(), h.r.Int64N(int64(h.days + 2))}}, &hive.WriteOptions{PartitionBy: []string{"day"}, Mode: mode, Evolve: true})
		return fmt.Sprint("a write in mode ", mode, ": ", err)
	case 2:
		_, err := hive.WriteRows(ctx, h.day(), []usual{h.row()}, &hive.WriteOptions{Mode: hive.Overwrite})
		return fmt.Sprint("a write to one directory: ", err)
	case 3:
		save(h.newPath(), h.content())
		return "a new file"
	case 4:
		awaitTick(h.T)
		save(h.oldPath(), h.content())
		return "a change in place"
	case 5:
		awaitTick(h.T)
		save(h.root+".file", h.content())
		check(os.Rename(h.root+".file", h.oldPath()))
		return "a file in another's place"
	case 6:
		check(os.Remove(h.oldPath()))
		save(h.newPath(), h.content())
		return "a file less, and one more"
	case 7:
		dir := filepath.Dir(h.oldPath())
		check(os.Rename(dir, filepath.Join(h.TempDir(), "moved")))
		save(filepath.Join(dir, "first.parquet"), h.content())
		return "a directory in another's place"
	case 8:
		dir := filepath.Dir(h.oldPath())
		check(os.RemoveAll(dir))
		save(filepath.Join(dir, "first.parquet"), h.content())
		return "a directory made anew"
	}
	h.fill()
	return "a link that leads elsewhere"
}

func (h *history) filter() expr.Expr {
	id := h.nextID - h.r.Int64N(model.Pick(h.r, 6, h.nextID))
	conditions := []string{
		fmt.Sprint("id = ", id), fmt.Sprint("id > ", id), fmt.Sprintf("id IN (%d, %d)", id, id/2), fmt.Sprint("id * 2 < ", id),
		"score IS NULL", "score >= 5", "note = 'noted'", "note IS NULL",
		fmt.Sprint("day = ", h.r.IntN(h.days+2)), fmt.Sprint("day >= ", h.r.IntN(h.days+2)), fmt.Sprint("day % 5 = ", h.r.IntN(5)),
	}
	text := model.Pick(h.r, conditions...)
	if h.r.IntN(2) == 0 {
		text += model.Pick(h.r, " AND ", " AND ", " OR ") + model.Pick(h.r, conditions...)
	}
	return expr.MustParse(text)
}

// answer spells a query's schema, rows and totals, or its error.
func (h *history) answer(ds *hive.Dataset, filter expr.Expr, limit int64, planned bool) string {
	s := scanner.New(ds, &scanner.Options{Filter: filter, Limit: limit})
	batches, census, stats := s.Batches(h.Context()), s.Census, s.Stats
	if planned {
		p := exec.From(ds).Filter(filter)
		if limit > 0 {
			p = p.Limit(limit)
		}
		batches, census, stats = p.Batches(h.Context()), p.Runner().Census, func() scanner.Stats { return p.Runner().Stats().Stats }
	}
	var text strings.Builder
	for batch, err := range batches {
		if err != nil {
			return err.Error()
		}
		if text.Len() == 0 {
			fmt.Fprintln(&text, batch.Schema())
		}
		for row := range int(batch.NumRows()) {
			for _, column := range batch.Columns() {
				text.WriteString(column.ValueStr(row) + " ")
			}
		}
	}
	if limit == 0 && planned {
		check(census(h.Context()))
		st := stats()
		fmt.Fprintf(&text, "\n%+v %+v %+v %+v %v", st.Fragments, st.RowGroups, st.Rows, st.Values, st.Bytes.Total)
	}
	return text.String()
}

func TestWarmAnswersAreThoseOfAFreshDataset(t *testing.T) {
	for seed := range model.Seeds(4 * *seedScale) {
		h := &history{T: t, r: model.Rand(seed), root: filepath.Join(t.TempDir(), "root"), days: []int{140, 9}[seed%2]} // the first is watched
		if err := os.Symlink(".", h.root); err != nil {
			t.Skip(err)
		}
		h.fill()
		warm := must(hive.Open(t.Context(), h.root, &hive.Options{CacheBytes: model.Pick[int64](h.r, 0, 0, 40<<10)}))
		for changes := []string{}; len(changes) < 12; changes = append(changes, h.change()) {
			for range 3 {
				filter, limit, planned := h.filter(), model.Pick[int64](h.r, 0, 0, 1, 4), h.r.IntN(2) == 0
				fresh := must(hive.Open(t.Context(), h.root, &hive.Options{CacheBytes: -1}))
				if got, want := h.answer(warm, filter, limit, planned), h.answer(fresh, filter, limit, planned); got != want {
					t.Fatalf("seed %d, after %q, where %s limit %d:\ngot  %s\nwant %s", seed, changes, filter, limit, got, want)
				}
			}
		}
	}
}

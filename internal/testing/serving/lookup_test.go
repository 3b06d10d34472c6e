package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

// opensDuring returns the data files that do opens.
func opensDuring(fs *testfs.FS, do func()) (paths []string) {
	before := fs.Calls()
	do()
	for _, call := range fs.Log()[before:] {
		if call.Op == testfs.Open && strings.HasSuffix(call.Path, ".parquet") {
			paths = append(paths, call.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func TestAWarmLookupOpensOnlyItsFile(t *testing.T) {
	l := layout{20, 5, 1000}
	root := l.write(t)
	for name, c := range map[string]struct {
		filter     func(int64) expr.Expr
		limit      int64
		cacheBytes int64
	}{
		"by bounds":                {filter: byID},
		"by bloom filters":         {filter: byToken},
		"under a limit":            {filter: byID, limit: 1},
		"with room for one footer": {filter: byID, cacheBytes: 32 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			fs := testfs.New(afero.NewOsFs())
			ds := must(hive.Open(t.Context(), root, &hive.Options{FS: fs, CacheBytes: c.cacheBytes}))
			for _, find := range []lookup{throughScanner(t, ds, c.limit), throughPlan(t, ds)} {
				find(l.rows()-1, c.filter(l.rows()-1))
				for _, id := range []int64{0, 7777, 19_000} {
					var st scanner.Stats
					opened := opensDuring(fs, func() { st = find(id, c.filter(id)) })
					if want := l.pathOf(root, id/l.rowsPerFile); !slices.Equal(opened, []string{want}) || st.FilesOpened != 1 {
						t.Errorf("event %d: opened %v, and counted %d", id, opened, st.FilesOpened)
					}
				}
			}
		})
	}
}

func TestAWarmLookupReadsNoIndexAgain(t *testing.T) {
	l, fs := layout{1, 1, 5000}, testfs.New(afero.NewOsFs())
	find := throughScanner(t, must(hive.Open(t.Context(), l.write(t), &hive.Options{FS: fs})), 0)
	find(1, byID(1))
	cold := fs.Count(testfs.Read)
	find(1, byID(1))
	// The footer, the column index of id, and an offset index for each of three columns.
	if warm := fs.Count(testfs.Read) - cold; warm != cold-5 {
		t.Errorf("%d reads at first, and then %d", cold, warm)
	}
}

func TestAfterAWriteOnlyNewFilesAreRead(t *testing.T) {
	type dated struct {
		event
		Day int64 `parquet:"day"`
	}
	l := layout{20, 5, 10}
	root := l.write(t)
	for _, cacheBytes := range []int64{0, 64 << 10} {
		fs, id := testfs.New(afero.NewOsFs()), 1000+cacheBytes
		find := throughPlan(t, must(hive.Open(t.Context(), root, &hive.Options{FS: fs, CacheBytes: cacheBytes})))
		find(0, byID(0))
		must(hive.WriteRows(t.Context(), root, []dated{{eventOf(id), 2}}, &hive.WriteOptions{PartitionBy: []string{"day"}, Mode: hive.Append}))
		if opened := opensDuring(fs, func() { find(id, byID(id)) }); len(opened) != 1 {
			t.Errorf("with %d bytes, it opened %v", cacheBytes, opened)
		}
	}
}

// Only the time of its last change tells that such a file has changed.
func TestAFileThatKeepsItsSizeAndTime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux is asked for that time")
	}
	plain := &parquet.WriteOptions{Compression: parquet.Uncompressed}
	for _, files := range []int{2, 300} { // too few to watch, and enough
		root, content := t.TempDir(), encode(t, events(1000, 10), plain)
		path, elsewhere := filepath.Join(root, "a.parquet"), filepath.Join(t.TempDir(), "link")
		for i := range files {
			save(filepath.Join(root, strings.Repeat("b", 1+i/2)+string(rune('c'+i%2))+".parquet"), content)
		}
		save(path, encode(t, events(2000, 10), plain))
		check(os.Link(path, elsewhere))
		ds := must(hive.Open(t.Context(), root, nil))
		find := throughScanner(t, ds, 0)
		for range 6 {
			find(2000, byID(2000))
		}
		rewrite := func(path string, first int64) {
			before := must(os.Stat(path))
			awaitTick(t)
			save(path, encode(t, events(first, 10), plain))
			check(os.Chtimes(path, before.ModTime(), before.ModTime()))
		}
		rewrite(path, 3000)
		find(3000, byID(3000))
		rewrite(elsewhere, 4000)
		check(ds.Refresh(t.Context()))
		find(4000, byID(4000))
	}
}

func TestAFileThatNeverStopsGrowingFailsNoQuery(t *testing.T) {
	l := layout{3, 1, 10}
	root := l.write(t)
	for i := range 300 { // enough to watch
		save(filepath.Join(root, fmt.Sprint("_", i)), nil)
	}
	log := must(os.Create(filepath.Join(root, "export.log")))
	defer log.Close()
	find := throughScanner(t, must(hive.Open(t.Context(), root, nil)), 0)
	var done atomic.Bool
	var tool sync.WaitGroup
	defer tool.Wait()
	defer done.Store(true)
	tool.Go(func() {
		for !done.Load() {
			must(log.WriteString("."))
		}
	})
	for id := range int64(10) {
		find(id, byID(id))
	}
}

// awaitTick returns once the file system's clock has moved on.
func awaitTick(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	save(path, nil)
	for first := must(os.Stat(path)).ModTime(); must(os.Stat(path)).ModTime().Equal(first); {
		save(path, []byte{0})
	}
}

func TestWhatIsRememberedIsBounded(t *testing.T) {
	const cacheBytes = 128 << 10
	l := layout{100, 100, 1000} // their bloom filters and footers take several times as much
	root := l.write(t)
	held := func(cacheBytes int64) int64 {
		find := throughScanner(t, must(hive.Open(t.Context(), root, &hive.Options{CacheBytes: cacheBytes})), 0)
		for id := int64(0); id < l.rows(); id += l.rows() / 4 {
			find(id, byToken(id))
		}
		with := liveHeap()
		runtime.KeepAlive(find)
		return with - liveHeap()
	}
	listing := held(1)
	if bounded, free := held(cacheBytes)-listing, held(0)-listing; bounded > cacheBytes || free < 2*cacheBytes {
		t.Errorf("it holds %d bytes within a bound of %d, and %d by default", bounded, cacheBytes, free)
	}
}

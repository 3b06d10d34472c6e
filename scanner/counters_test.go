package scanner_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

func TestPrunedFileIsNeverOpened(t *testing.T) {
	fs := testfs.New(afero.NewMemMapFs())
	save(fs, "ds/subset=a/part-0.parquet", []byte("garbage"))
	save(fs, "ds/subset=b/part-0.parquet", encode(numbers(0, 2), nil))
	for _, plain := range []bool{false, true} {
		s := scanner.New(open(fs), &scanner.Options{Filter: where(`subset != "a"`), Columns: columns("id, subset"), NoPushdown: plain})
		expect(t, s, table("id:int64, subset:string", model.Row{0, "b"}, model.Row{1, "b"}))
		equal(t, "opens of the file", fs.Opens("ds/subset=a/part-0.parquet"), 0)
		equal(t, "opens of its directory", fs.Opens("ds/subset=a"), 0)
	}

	s := scanner.New(open(fs), &scanner.Options{Filter: where("subset = 'b'")})
	must(s.Count(ctx))
	check(s.Census(ctx))
	st := s.Stats()
	equal(t, "fragments", st.Fragments.Total, 2)
	equal(t, "rows, with an unreadable footer", st.Rows.Total, scanner.Unknown)
}

func TestLimitReadsNoMoreThanItMust(t *testing.T) {
	fs, heavy := meters(), where("type = 'residential' AND m3 > 30")
	for _, threads := range []int{1, 2, 3, 8, 64} {
		s := scanner.New(open(fs), &scanner.Options{Filter: heavy, Columns: columns("subscriber"), Limit: 5, Threads: threads})
		expect(t, s, table("subscriber:string", model.Row{"A013"}, model.Row{"A019"}, model.Row{"A023"}, model.Row{"A024"}, model.Row{"A030"}))
		st := checkTotals(t, s, 11, 2200)
		equal(t, "limit 5", [...]int64{st.Fragments.Read, st.Rows.Read, st.Rows.Returned, st.FilesOpened, st.CensusFooters}, [...]int64{1, 200, 5, 1, 10})
		equal(t, "skipped by the limit", st.Fragments.SkippedBy.Limit, 10)

		s = scanner.New(open(fs), &scanner.Options{Filter: heavy, Threads: threads})
		head := must(s.Head(ctx, 100))
		st = checkTotals(t, s, 11, 2200)
		equal(t, "limit 100", [...]int64{st.Fragments.Read, st.Rows.Read, head.NumRows()}, [...]int64{3, 600, 100})
		head.Release()

		count := must(s.Count(ctx))
		st = checkTotals(t, s, 11, 2200)
		equal(t, "count", [...]int64{st.Fragments.Read, st.Rows.Read, count}, [...]int64{11, 2200, 449})
	}
}

func TestStatisticsSkipFragments(t *testing.T) {
	fs := meters()
	s := scanner.New(open(fs), &scanner.Options{Filter: where("m3 > 49")})
	equal(t, "count", must(s.Count(ctx)), 0)
	equal(t, "reasons", checkTotals(t, s, 11, 2200).Fragments.SkippedBy, scanner.FragmentReasons{Statistics: 11})

	s = scanner.New(open(fs), &scanner.Options{Filter: where("m3 <= 49")})
	equal(t, "count", must(s.Count(ctx)), 2200)
	st := checkTotals(t, s, 11, 2200)
	equal(t, "rows read for a count that footers decide", st.Rows.Read, 0)
	equal(t, "row groups counted from footers", st.RowGroups.SkippedBy.Footer, 11)

	s = scanner.New(open(fs), &scanner.Options{Filter: where("m3 > 49"), NoPushdown: true})
	equal(t, "count", must(s.Count(ctx)), 0)
	equal(t, "rows read on the plain path", s.Stats().Rows.Read, 2200)
}

func TestCensus(t *testing.T) {
	s := scanner.New(open(meters()), &scanner.Options{Filter: where("period = '2026-03' AND m3 > 30"), Columns: columns("subscriber, m3")})
	equal(t, "rows", len(must(model.Collect(s.Batches(ctx))).Rows), 82)
	before := must(json.Marshal(s.Stats()))
	for _, want := range []string{`"values":{"total":null,"read":400,"skipped":null}`, `"files_opened":1,"census_footers":0`} {
		if !strings.Contains(string(before), want) {
			t.Errorf("%s lacks %s", before, want)
		}
	}
	var parsed scanner.Stats
	check(json.Unmarshal(before, &parsed))
	equal(t, "after JSON", parsed, s.Stats())

	st := checkTotals(t, s, 11, 2200)
	equal(t, "values", st.Values, scanner.Counter{Total: 13200, Read: 400, Skipped: 12800})
	equal(t, "reasons", st.Fragments.SkippedBy, scanner.FragmentReasons{Partition: 10})
	equal(t, "files", [...]int64{st.FilesOpened, st.CensusFooters}, [...]int64{1, 10})
	equal(t, "bytes read, which a census leaves alone", st.Bytes.Read, parsed.Bytes.Read)
	equal(t, "a sum", scanner.SumStats(st, st).Values, scanner.Counter{Total: 26400, Read: 800, Skipped: 25600})
	equal(t, "a sum with an unknown", scanner.SumStats(st, parsed).Values, scanner.Counter{Total: scanner.Unknown, Read: 800, Skipped: scanner.Unknown})
}

func TestOffsetJumpsByFooters(t *testing.T) {
	fs := afero.NewMemMapFs()
	for i := range 4 {
		save(fs, fmt.Sprintf("ds/%d.parquet", i), encode(numbers(i*1000, 1000), &parquet.WriteOptions{RowGroupRows: 250}))
	}
	s := scanner.New(open(fs), &scanner.Options{Offset: 2600, Limit: 20, Threads: 4})
	expect(t, s, numbers(2600, 20))
	st := checkTotals(t, s, 4, 4000)
	equal(t, "row groups read", st.RowGroups.Read, 1)
	equal(t, "fragments skipped", st.Fragments.SkippedBy.Limit, 3)
}

func TestBytesAreThoseRead(t *testing.T) {
	fs := testfs.New(afero.NewMemMapFs())
	rows := model.RandomTable(model.Rand(1), 60000, &model.Options{ID: true, Fields: table("a:float64, b:float64").Schema.Fields()})
	content := encode(rows, &parquet.WriteOptions{Compression: "none", NoDictionary: true})
	save(fs, "ds/p.parquet", content)
	ds := open(fs)
	var first int64
	for run := range 2 { // the second takes its footer from the dataset's memory
		s := scanner.New(ds, &scanner.Options{Columns: columns("id"), Threads: 1})
		must(model.Collect(s.Batches(ctx)))
		st := checkTotals(t, s, 1, 60000)
		if run == 0 {
			first = st.Bytes.Read
			if first < 8*60000 || first > fs.BytesRead() || first >= int64(len(content)) {
				t.Errorf("counted %d bytes; the file system served %d of %d", first, fs.BytesRead(), len(content))
			}
		}
		equal(t, "bytes", st.Bytes, scanner.Counter{Total: scanner.Count(len(content)), Read: first, Skipped: scanner.Count(int64(len(content)) - first)})
	}
}

func TestCountersOfText(t *testing.T) {
	s := scanner.New(must(hive.OpenReader(ctx, strings.NewReader("a,b\n1,x\n2,y\n3,z\n"), nil)), &scanner.Options{Filter: where("a > 1"), Columns: columns("a")})
	expect(t, s, table("a:int64", model.Row{2}, model.Row{3}))
	st := checkTotals(t, s, 1, 3)
	equal(t, "rows", [...]int64{st.Rows.Read, st.Rows.Returned, st.Bytes.Read}, [...]int64{3, 2, 16})
}

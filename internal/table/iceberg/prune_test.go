package iceberg

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/spf13/afero"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/table"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestHashesAreTheSpecifications(t *testing.T) {
	for _, c := range []struct {
		of, text string
		hash     int32
	}{
		{"int", "34", 2017239379}, {"long", "34", 2017239379}, {"decimal(9,2)", "14.20", -500754589}, {"date", "2017-11-16", -653330422},
		{"time", "22:31:08", -662762989}, {"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810}, {"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340}, {"fixed[4]", "00010203", -188683207},
	} {
		f := must(primitive(c.of))
		value, _ := parseFlat(c.text, f)
		if got, want := parseTransform("bucket[2147483647]", f.Type).bucketOf(value), int64(c.hash&math.MaxInt32); got != want {
			t.Errorf("the %s %s has the bucket %d, not %d", c.of, c.text, got, want)
		}
	}
}

// plainTransform returns a partition's value, as Avro has it.
func plainTransform(spelled string, value any, of arrow.DataType) any {
	t := parseTransform(spelled, of)
	n, isWhole := value.(int64)
	at := time.UnixMicro(n).UTC()
	if stamp, ok := of.(*arrow.TimestampType); !ok {
		at = time.Unix(n*86400, 0).UTC()
	} else if stamp.Unit == arrow.Nanosecond {
		at = time.Unix(0, n).UTC()
	}
	switch {
	case value == nil || t.kind == void:
		return nil
	case t.kind == bucket:
		return int32(t.bucketOf(value))
	case t.kind == year:
		return int32(at.Year() - 1970)
	case t.kind == month:
		return int32((at.Year()-1970)*12 + int(at.Month()) - 1)
	case t.kind == day:
		return int32(math.Floor(float64(at.Unix()) / 86400))
	case t.kind == hour:
		return int32(math.Floor(float64(at.Unix()) / 3600))
	case t.kind == truncate:
		switch v := value.(type) {
		case int64:
			n -= (n%t.width + t.width) % t.width
		case decimal128.Num:
			return v.Sub(decimal128.FromBigInt(new(big.Int).Mod(v.BigInt(), big.NewInt(t.width))))
		case string:
			if of.ID() == arrow.BINARY {
				return v[:min(len(v), int(t.width))]
			}
			return string([]rune(v)[:min(len([]rune(v)), int(t.width))])
		}
	}
	switch {
	case isWhole && of.(arrow.FixedWidthDataType).BitWidth() == 32:
		return int32(n)
	case isWhole:
		return n
	}
	return value
}

func TestEachTransformPrunes(t *testing.T) {
	for _, c := range []struct{ of, transform, kept, other, filter string }{
		{"string", "identity", "a", "b", "upper(n) = 'A'"},
		{"long", "bucket[16]", "34", "35", "n = 34"},
		{"string", "bucket[16]", "iceberg", "b", "n IN ('iceberg', 'c') AND x > 0 OR n = 'iceberg' AND x IS NULL"},
		{"decimal(9,2)", "bucket[7]", "-1.28", "1", "n = -1.28"},
		{"int", "truncate[10]", "-1", "0", "n < 0"},
		{"decimal(9,2)", "truncate[50]", "10.99", "10.49", "n >= 10.5"},
		{"string", "truncate[2]", "éèz", "éf", "n LIKE 'éèz%'"},
		{"binary", "truncate[1]", "62ff", "60", "n > 'b'"},
		{"date", "year", "2031-12-31", "2030-12-31", "n > '2030-12-31'"},
		{"timestamp", "month", "1960-02-29", "1960-04-01", "n < '1960-03-01'"},
		{"timestamptz", "day", "2031-03-04T23:59:59.999999Z", "2031-03-05T00:00:00Z", "n < '2031-03-05T00:00:00Z'"},
		{"timestamp_ns", "hour", "2031-03-04T05:00:00", "2031-03-04T04:59:59.999999999", "n >= '2031-03-04 05:00:00'"},
		{"long", "bucket[1]", "", "1", "n IS NULL"},
	} {
		log, of := newLog(it.Field(1, "n", c.of), it.Field(2, "x", "int")), must(primitive(c.of))
		log.SetSpec(it.Partitioner{Source: 1, Transform: c.transform})
		file := func(text string) *it.File {
			value, ok := parseFlat(text, of)
			if !ok {
				value = nil
			}
			f := log.Data(it.Rows("n:"+cell.TypeName(of.Type), []int{1}, row{value}), plainTransform(c.transform, value, of.Type))
			f.Fields["lower_bounds"], f.Fields["upper_bounds"], f.Fields["null_value_counts"] = nil, nil, nil
			return f
		}
		log.Commit(file(c.kept), file(c.other))
		log.Commit(file(c.other))
		for _, name := range []string{"data/2.parquet", "data/3.parquet", "metadata/m1.avro"} {
			must(0, log.FS.Remove("/t/"+name))
		}
		s := scanOf(must(open(log, table.Options{})), c.filter, false)
		count, err := s.Count(t.Context())
		if files := s.Stats().Fragments; count != 1 || files.Total != 3 || files.SkippedBy.Partition != 2 {
			t.Errorf("%+v: %d rows, %+v, %v", c, count, files, err)
		}
	}
}

func TestUnknownTransformsAndWrappedNumbersPruneNothing(t *testing.T) {
	log := newLog(it.Field(1, "n", "int"))
	rows := it.Rows("n:int32", []int{1}, row{int64(math.MinInt32)})
	log.SetSpec(it.Partitioner{Source: 1, Transform: "zorder"}, it.Partitioner{Source: 1, Transform: "truncate[10]"})
	log.Commit(log.Data(rows, "anything", plainTransform("truncate[10]", rows.Rows[0][0], arrow.PrimitiveTypes.Int32)))
	expect(t, log, "n < 0", "[[-2147483648]]")
}

func TestCountersOfALargeManifest(t *testing.T) {
	log := manyFiles(3000, nil)
	s := scanOf(must(open(log, table.Options{Threads: 3})), "n = 2001", false)
	listed := must(must(open(log, table.Options{Threads: 3})).Fragments(t.Context(), expr.MustParse("n > 9")))
	if len(listed.Fragments) != 2990 || !slices.IsSortedFunc(listed.Fragments, func(a, b *fragment.Fragment) int {
		return model.Compare(a.Stats.Columns[0].Facts.Min, b.Stats.Columns[0].Facts.Min)
	}) {
		t.Errorf("%d files are listed, or not in order", len(listed.Fragments))
	}
	must(s.Count(t.Context()))
	for range 2 {
		if st := s.Stats(); st.Fragments.Total != 3000 || st.Fragments.SkippedBy.Statistics < 2999 || st.FilesOpened != 1 {
			t.Errorf("the counters are\n%v", st)
		}
		must(0, s.Census(t.Context()))
	}
}

// manyFiles returns a table whose manifest has one file many times, as if each had another number.
func manyFiles(n int, opts []ocf.WriterOpt) *it.Table {
	log := newLog()
	log.Avro = opts
	one := log.Data(numbers(0))
	files := make([]*it.File, n)
	for i := range files {
		files[i] = new(*one)
		files[i].Fields = maps.Clone(one.Fields)
		bounds := []it.Object{{"key": 1, "value": it.Bytes(int64(i), arrow.PrimitiveTypes.Int64)}}
		files[i].Fields["lower_bounds"], files[i].Fields["upper_bounds"] = bounds, bounds
	}
	log.Commit(files...)
	return log
}

// BenchmarkManifest compares a lookup with the library's own reader, on one block for each record as pyiceberg writes them.
func BenchmarkManifest(b *testing.B) {
	log := manyFiles(2000, []ocf.WriterOpt{ocf.WithCodec(ocf.DeflateCodec(6)), ocf.WithBlockCount(1)})
	b.Run("lookup", func(b *testing.B) {
		t := must(open(log, table.Options{Threads: 1}))
		for b.Loop() {
			must(t.Fragments(b.Context(), expr.MustParse("n = 7")))
		}
	})
	b.Run("ocf", func(b *testing.B) {
		content := must(afero.ReadFile(log.FS, "/t/metadata/m0.avro"))
		for b.Loop() {
			r := must(ocf.NewReader(bytes.NewReader(content), ocf.WithDecodeOpts(avro.SkipUnknown())))
			for r.Decode(new(struct{})) == nil {
			}
		}
	})
}

// A history makes random commits, and keeps the rows that they leave.
type history struct {
	*rand.Rand
	log   *it.Table
	pool  *model.Table // of rows to add
	specs [][]it.Partitioner
	files []*liveFile
}

type liveFile struct {
	*it.File
	rows      []row
	deleted   map[int]bool
	positions []uint64 // of those that are deleted by their position
	hasVector bool
}

var randomTypes = []string{"int", "long", "double", "decimal(12,2)", "date", "timestamp", "timestamptz_ns", "string", "binary", "boolean"}

func newHistory(r *rand.Rand) *history {
	var fields []it.Object
	var columns []string
	for i := range 3 {
		of := model.Pick(r, randomTypes...)
		fields, columns = append(fields, it.Field(i+1, fmt.Sprint("c", i), of)), append(columns, fmt.Sprint("c", i, ":", cell.TypeName(must(primitive(of)).Type)))
	}
	schema := it.Rows(strings.Join(columns, ", "), []int{1, 2, 3}).Schema
	pool := model.RandomTable(r, 12, &model.Options{Fields: schema.Fields(), Tame: r.IntN(2) == 0})
	return &history{Rand: r, log: newLog(fields...), pool: &model.Table{Schema: schema, Rows: pool.Rows}, specs: [][]it.Partitioner{nil}}
}

func (h *history) evolve() {
	var spec []it.Partitioner
	for want := h.IntN(3); len(spec) < want; {
		p := it.Partitioner{Source: 1 + h.IntN(3), Transform: model.Pick(h.Rand, "identity", "bucket[3]", "truncate[2]", "truncate[10]", "year", "month", "day", "hour")}
		if kind := parseTransform(p.Transform, h.pool.Schema.Field(p.Source-1).Type).kind; kind != unknownTransform {
			spec = append(spec, p)
		}
	}
	h.log.SetSpec(spec...)
	h.specs = append(h.specs, spec)
}

func (h *history) add() (files []*it.File) {
	byPartition := map[string]*liveFile{}
	var order []*liveFile
	for range 1 + h.IntN(8) {
		r := model.Pick(h.Rand, h.pool.Rows...)
		var partition []any
		for _, p := range h.specs[len(h.specs)-1] {
			partition = append(partition, plainTransform(p.Transform, r[p.Source-1], h.pool.Schema.Field(p.Source-1).Type))
		}
		key := fmt.Sprintf("%#v", partition)
		if byPartition[key] == nil {
			byPartition[key] = &liveFile{File: &it.File{Partition: partition}, deleted: map[int]bool{}}
			order = append(order, byPartition[key])
		}
		byPartition[key].rows = append(byPartition[key].rows, r)
	}
	for _, f := range order {
		f.File = h.log.Data(&model.Table{Schema: h.pool.Schema, Rows: f.rows}, f.Partition...)
		files, h.files = append(files, f.File), append(h.files, f)
	}
	return files
}

func (h *history) remove() (deletes *it.File) {
	from := model.Pick(h.Rand, h.files...)
	at, column := h.IntN(len(from.rows)), h.IntN(3)
	if how := h.IntN(3); how > 0 && !from.hasVector {
		from.deleted[at], from.hasVector = true, how == 1
		if !slices.Contains(from.positions, uint64(at)) {
			from.positions = append(from.positions, uint64(at))
		}
		if from.hasVector {
			return h.log.Vector(from.File, from.positions...)
		}
		deletes = h.log.Positions([]row{{"another", int64(0)}, {from.Location, int64(at)}}[h.IntN(2):], from.Partition...)
		deletes.Spec = from.Spec
		return deletes
	}
	spec, partition := from.Spec, from.Partition
	if h.IntN(2) == 0 {
		spec, partition = 0, nil
	}
	for _, f := range h.files {
		for i, r := range f.rows {
			reached := len(partition) == 0 || f.Spec == spec && fmt.Sprintf("%#v", f.Partition) == fmt.Sprintf("%#v", partition)
			f.deleted[i] = f.deleted[i] || reached && fmt.Sprintf("%#v", r[column]) == fmt.Sprintf("%#v", from.rows[at][column])
		}
	}
	deletes = h.log.Equality(&model.Table{Schema: h.pool.Schema, Rows: from.rows[at : at+1]}, []int{column + 1}, partition...)
	deletes.Spec = spec
	return deletes
}

func (h *history) rows() *model.Table {
	live := &model.Table{Schema: h.pool.Schema}
	for _, f := range h.files {
		for i, r := range f.rows {
			if !f.deleted[i] {
				live.Rows = append(live.Rows, r)
			}
		}
	}
	return live
}

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of random histories")

func TestRandomHistories(t *testing.T) {
	for seed := range model.Seeds(30 * *seedScale) {
		h := newHistory(model.Rand(seed))
		for step := range 6 {
			var files []*it.File
			if h.IntN(3) == 0 {
				h.evolve()
			}
			for step > 0 && len(files) < 2 && h.IntN(2) == 0 {
				files = append(files, h.remove())
			}
			h.log.Commit(append(files, h.add()...)...)
		}
		opened := must(open(h.log, table.Options{}))
		for range 8 {
			filter := model.RandomFilter(h.Rand, h.pool, &model.ExprOptions{Plain: h.IntN(4) > 0})
			for _, noPushdown := range []bool{false, true} {
				got, err := model.Collect(scanOf(opened, filter.String(), noPushdown).Batches(t.Context()))
				if err != nil {
					t.Fatalf("seed %d, where %s: %v", seed, filter, err)
				}
				got.Schema = h.pool.Schema
				if diff := model.Diff(must(h.rows().Filter(filter)), got); diff != "" {
					t.Fatalf("seed %d, %v, where %s, with NoPushdown %v: %s", seed, h.specs, filter, noPushdown, diff)
				}
			}
		}
	}
}

func TestAnEntryKeepsNothingOfTheOneBefore(t *testing.T) {
	log := newLog()
	log.Commit(log.Equality(numbers(5), []int{1}))
	old, bare := log.Data(numbers(1)), log.Data(numbers(5))
	old.Entry["sequence_number"] = 0
	bare.Fields["lower_bounds"], bare.Fields["upper_bounds"] = nil, nil
	log.Commit(old, bare)
	expect(t, log, "n = 5", "[[5]]")
}

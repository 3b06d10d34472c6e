package iceberg

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/twmb/avro/ocf"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/table"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

type row = model.Row

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newLog(fields ...it.Object) *it.Table {
	if fields == nil {
		fields = []it.Object{it.Field(1, "n", "long")}
	}
	return it.New(afero.NewMemMapFs(), "/t", fields...)
}

// numbers returns rows of the column that newLog gives by default.
func numbers(values ...int64) *model.Table {
	rows := it.Rows("n:int64", []int{1})
	for _, n := range values {
		rows.Rows = append(rows.Rows, row{n})
	}
	return rows
}

func open(log *it.Table, opts table.Options) (*Table, error) {
	opts.FS = log.FS
	return Open(context.Background(), log.Root, opts)
}

func scanOf(t *Table, filter string, noPushdown bool) *scan.Scanner {
	opts := &scan.Options{NoPushdown: noPushdown}
	if filter != "" {
		opts.Filter = expr.MustParse(filter)
	}
	return scan.New(t, opts)
}

func read(log *it.Table, opts table.Options, filter string, noPushdown bool) (*model.Table, error) {
	t, err := open(log, opts)
	if err != nil {
		return nil, err
	}
	return model.Collect(scanOf(t, filter, noPushdown).Batches(context.Background()))
}

// expect checks the rows with and without pushdown, and their count.
func expect(t *testing.T, log *it.Table, filter, want string) {
	t.Helper()
	for _, noPushdown := range []bool{false, true} {
		got, err := read(log, table.Options{}, filter, noPushdown)
		if err != nil {
			t.Fatalf("where %q: %v", filter, err)
		}
		count := must(scanOf(must(open(log, table.Options{})), filter, noPushdown).Count(t.Context()))
		if fmt.Sprint(got.Rows) != want || count != int64(len(got.Rows)) {
			t.Errorf("where %q, with NoPushdown %v: got %v, counted as %d; want %s", filter, noPushdown, got.Rows, count, want)
		}
	}
}

func expectError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || strings.Contains(err.Error(), "\n") || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v; want %q, and %q", err, kind, words)
	}
}

func TestColumnsFollowTheirIDs(t *testing.T) {
	log := newLog()
	log.Commit(log.Data(it.Rows("a:int32, b:large_string, gone:int64, f:float32, d:date32, m:decimal(4,1), s:struct<x:int32, y:int64>, l:list<struct<x:int64>>",
		[]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
		row{int64(1), "one", int64(9), 0.5, int64(1), must(cell.Parse("1.5", must(cell.ParseType("decimal(4,1)")))), []any{int64(2), int64(3)}, []any{[]any{int64(4)}}},
		row{int64(-2), nil, nil, nil, nil, nil, nil, nil})))
	log.SetSchema(it.Field(2, "a", "string"), it.Field(1, "b", "long"), it.Field(13, "gone", "long"), it.Field(4, "f", "double"), it.Field(5, "d", "timestamp"),
		it.Field(6, "m", "decimal(20, 1)"), it.Field(7, "s", it.Struct(it.Field(9, "x", "long"), it.Field(8, "y", "long"), it.Field(14, "z", "unknown"))),
		it.Field(10, "l", it.Object{"type": "list", "element-id": 11, "element": it.Struct(it.Field(12, "w", "long"), it.Field(15, "x", "long"))}))
	log.Save()
	first := "[[one 1 <nil> 0.5 86400000000 {15 0} [3 2 <nil>] [[4 <nil>]]]]"
	for _, filter := range []string{"a = 'one'", "b > 0", "f = 0.5", "d = '1970-01-02'", "m = 1.5", "s.y = 2 AND gone IS NULL"} {
		expect(t, log, filter, first)
	}
	// The bounds are in the types that the columns had.
	for _, filter := range []string{"b > 1", "b < -2", "f > 0.5", "d > '1970-01-02'", "m < 1.5", "a > 'one'"} {
		if listed := must(must(open(log, table.Options{})).Fragments(t.Context(), expr.MustParse(filter))); len(listed.Fragments) > 0 {
			t.Errorf("%s keeps the file", filter)
		}
	}
}

func TestDefaultsFillWhatAFileLacks(t *testing.T) {
	log := newLog(it.Field(1, "n", "long"),
		it.Default(it.Field(2, "text", "string"), "none"), it.Default(it.Field(3, "raw", "binary"), "6869"),
		it.Default(it.Field(4, "at", "timestamptz"), "1970-01-01T00:00:01+00:00"),
		it.Field(5, "s", it.Struct(it.Field(6, "x", "long"), it.Default(it.Field(7, "y", "long"), 7))),
		it.Default(it.Field(8, "p", it.Struct(it.Default(it.Field(9, "x", "boolean"), true), it.Field(10, "y", "int"))), it.Object{}),
		it.Field(11, "l", it.Object{"type": "list", "element-id": 12, "element": it.Struct(it.Default(it.Field(14, "y", "double"), 1.5))}),
		it.Default(it.Field(15, "m", it.Object{"type": "map", "key-id": 16, "key": "string", "value-id": 17, "value": "int"}), it.Object{"keys": []string{"k"}, "values": []int{1}}))
	log.Commit(
		log.Data(it.Rows("n:int64, s:struct<x:int64>, l:list<struct<dropped:int64>>", []int{1, 5, 6, 11, 12, 13},
			row{int64(1), []any{int64(6)}, []any{[]any{int64(0)}, nil}}, row{int64(2), nil, nil})),
		log.Data(it.Rows("n:int64, text:string, p:struct<x:bool>", []int{1, 2, 8, 9}, row{int64(3), nil, nil})))
	one, two := "[1 none hi 1000000 [6 7] [true <nil>] [[1.5] <nil>] [[k 1]]]", "[2 none hi 1000000 <nil> [true <nil>] <nil> [[k 1]]]"
	three := "[3 <nil> hi 1000000 <nil> <nil> <nil> [[k 1]]]"
	expect(t, log, "", "["+one+" "+two+" "+three+"]")
	expect(t, log, "s.y = 7", "["+one+"]")
	expect(t, log, "text = 'none' AND p.x AND n > 1", "["+two+"]")
	expect(t, log, "text IS NULL AND m['k'] = 1", "["+three+"]")
	parts := scan.New(must(open(log, table.Options{})), &scan.Options{Columns: []expr.Expr{expr.MustParse("s.y"), expr.MustParse("p.x"), expr.MustParse("map_keys(m)")}})
	if got := fmt.Sprint(must(model.Collect(parts.Batches(t.Context()))).Rows); got != "[[7 true [k]] [<nil> true [k]] [<nil> <nil> [k]]]" {
		t.Errorf("the fields are %s", got)
	}
}

func TestImportedFilesNeedANameMapping(t *testing.T) {
	log := newLog(it.Field(1, "n", "long"), it.Field(2, "s", it.Struct(it.Field(3, "x", "long"))), it.Field(4, "ok", "boolean"))
	log.SetSpec(it.Partitioner{Source: 4, Transform: "identity"})
	log.Commit(log.Data(it.Rows("old:int64, n:int64, s:struct<was:int64>", nil, row{int64(1), int64(2), []any{int64(3)}}), false))
	_, err := read(log, table.Options{}, "", false)
	expectError(t, err, format.ErrCorrupt, "1.parquet", "name-mapping")

	log.Metadata["properties"] = it.Object{"schema.name-mapping.default": `[{"field-id": 1, "names": ["older", "old"]}, {"names": ["n"]},
		{"field-id": 2, "names": ["s"], "fields": [{"field-id": 3, "names": ["was"]}]}]`}
	log.Save()
	expect(t, log, "NOT ok", "[[1 [3] false]]")
}

func TestEachTypeHasTheOneThatParquetGives(t *testing.T) {
	for spelled, want := range map[string]string{
		"time": "time64[us]", "timestamp_ns": "timestamp[ns]", "timestamptz_ns": "timestamp[ns, UTC]", "uuid": "uuid", "variant": "variant",
		"fixed[ 3 ]": "fixed_size_binary[3]", "geometry": "binary", "geography(srid:4326, karney)": "binary",
	} {
		got, wanted := must(primitive(spelled)), must(cell.ParseFields("a:" + strings.ReplaceAll(want, "variant", "binary")))[0]
		if want != "variant" && cell.TypeName(got.Type) != cell.TypeName(wanted.Type) || cell.IsVariant(got.Type) != (want == "variant") || cell.IsUUID(got) != (want == "uuid") {
			t.Errorf("%s is %s, not %s", spelled, cell.FieldTypeName(got), want)
		}
	}
}

func TestAShreddedVariantIsMadeWhole(t *testing.T) {
	log := newLog(it.Field(1, "v", "variant"))
	rows := it.Rows("v:struct<metadata:binary, value:binary, typed_value:int8>", []int{1}, row{[]any{"\x01\x00\x00", nil, int64(7)}}, row{nil})
	log.Commit(log.Data(rows))
	expect(t, log, "v::INT IS DISTINCT FROM 7", "[[<nil>]]")
}

func TestSnapshotsAndHistory(t *testing.T) {
	log := newLog()
	log.Save()
	if empty := must(open(log, table.Options{})); empty.Version() != -1 || must(scanOf(empty, "", false).Count(t.Context())) != 0 {
		t.Errorf("a new table is at %d", empty.Version())
	}
	log.Commit(log.Data(numbers(1)))
	log.SetSchema(it.Field(1, "renamed", "long"))
	gone := log.Data(numbers(9))
	gone.Entry["status"] = 2
	log.Commit(log.Data(numbers(2)), gone)
	log.Commit(log.Data(numbers(3)))
	// The third is on a branch, and the table is rolled back to the first.
	log.Metadata["snapshot-log"].([]it.Object)[2] = it.Object{"snapshot-id": 101, "timestamp-ms": 240_000}
	log.Metadata["current-snapshot-id"] = 101
	log.Save()
	for _, c := range []struct {
		opts table.Options
		want string
	}{
		{table.Options{}, "renamed [[1]] 101@1 102@2 101@4"},
		{table.Options{Version: new(int64(102))}, "renamed [[1] [2]] 101@1 102@2"},
		{table.Options{Version: new(int64(103))}, "renamed [[1] [2] [3]] 101@1 102@2 103@3"},
		{table.Options{AsOf: time.Unix(119, 0)}, "n [[1]] 101@1"},
		{table.Options{AsOf: time.Unix(120, 0)}, "renamed [[1] [2]] 101@1 102@2"},
		{table.Options{AsOf: time.Unix(239, 0)}, "renamed [[1] [2]] 101@1 102@2"},
	} {
		rows := must(read(log, c.opts, "", false))
		got := fmt.Sprint(rows.Names()[0], " ", rows.Rows)
		for _, commit := range must(must(open(log, c.opts)).History(t.Context())) {
			got += fmt.Sprint(" ", commit.Version, "@", commit.Time.Minute())
		}
		if got != c.want {
			t.Errorf("%+v: got %s, want %s", c.opts, got, c.want)
		}
	}
	_, err := open(log, table.Options{Version: new(int64(7))})
	expectError(t, err, table.ErrNoVersion, "snapshot 7")
	_, err = open(log, table.Options{AsOf: time.Unix(59, 0)})
	expectError(t, err, table.ErrNoVersion, "1970-01-01T00:01:00Z")
}

func TestVersion1WithoutLists(t *testing.T) {
	log := newLog()
	log.Commit(log.Data(numbers(1, 2)))
	log.Metadata = it.Object{"format-version": 1, "schema": it.Struct(it.Field(1, "n", "long")), "partition-spec": []int{},
		"current-snapshot-id": uint64(1 << 63), "snapshots": []it.Object{{"snapshot-id": uint64(1 << 63), "manifests": []string{log.Location + "/metadata/m0.avro"}}}}
	log.Save()
	expect(t, log, "n > 1", "[[2]]")
}

func TestASnapshotIDOf65Bits(t *testing.T) {
	rest := (&layout{idTypes: []any{"null", "long"}}).skipID([]byte("\x02\xaa\xb0\xc7\xb1\xa3\xf2\xc3\x90\x92\x02rest"))
	if string(rest) != "rest" {
		t.Errorf("%q is left", rest)
	}
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write(content))
	must(0, w.Close())
	return out.Bytes()
}

func TestFindingTheCurrentMetadata(t *testing.T) {
	const temporary = "12345678-1234-1234-1234-123456789abc"
	// A file is STEM@TIME, and gives the table a column of that name. After a < come the files that it follows.
	for _, c := range []struct{ files, hint, want string }{
		{"v1@1 v2@2 v10@3 " + temporary + "@4", "", "v10"},
		{"v1@1 v2@2 v3.gz@3 v5@4", "1\n", "v5"},
		{"v1@1 v2.gz@2", "2", "v2.gz"},
		{"v7@1 v8@2", "3", "v8"},
		{"00001-a@1 00002-b@2 00002-c@3", "00002-b", "00002-b"},
		{"00001-a@1 00002-b@2", "00001-a.metadata.json", "00001-a"},
		{"00001-a@1 00002-b@2", "1", "00001-a"},
		{"00001-a@1 00001-lost@2 00002-b@3<00001-a", " ", "00002-b"},
		{"vfinal@1", "", "vfinal"},
		{"first@1 00001-a@2<first", "", "00001-a"},
		{"00001-a@1 00002-b@2 00002-c@3", "", `"00002-b.metadata.json", "00002-c.metadata.json"`},
		{"00002-b@2 00002-c@3", "2", `"00002-b.metadata.json", "00002-c.metadata.json"`},
		{"v1@1 v1.gz@2", "1", `"v1.gz.metadata.json", "v1.metadata.json"`},
		{"00001-a@1 vfinal@1", "", `"00001-a.metadata.json", "vfinal.metadata.json"`},
		{"00000-old@1 00001-old@2 00002-old@3 00000-anew@4", "", `"00002-old.metadata.json", "00000-anew.metadata.json"`},
		{"v1@1", "2", "no such metadata file"},
		{"v1@1", "../metadata/v1", "no such metadata file"},
	} {
		log := newLog()
		for file := range strings.FieldsSeq(c.files) {
			file, before, _ := strings.Cut(file, "<")
			stem, at, _ := strings.Cut(file, "@")
			log.SetSchema(it.Field(1, stem, "long"))
			log.Metadata["last-updated-ms"], log.Metadata["metadata-log"] = at[0]-'0', []it.Object{{"metadata-file": "s3://b/" + before + ".metadata.json"}}
			content := log.JSON()
			if strings.HasSuffix(stem, ".gz") {
				content = gzipped(content)
			}
			log.Write("/metadata/"+stem+".metadata.json", content)
		}
		if c.hint != "" {
			log.Write("/metadata/version-hint.text", []byte(c.hint))
		}
		switch got, err := open(log, table.Options{}); {
		case strings.Contains(c.want, `"`):
			expectError(t, err, ErrAmbiguous, c.want)
		case strings.Contains(c.want, " "):
			expectError(t, err, format.ErrCorrupt, c.want)
		case err != nil || got.schema.columns[0].name != c.want:
			t.Errorf("%+v: got %v", c, err)
		}
	}
	_, err := open(newLog(), table.Options{})
	expectError(t, err, fs.ErrNotExist, "not an Iceberg table")

	other := newLog()
	other.Write("/metadata/a.metadata.json", []byte("{}"))
	other.Write("/metadata/b.metadata.json", []byte("{}"))
	for _, path := range []string{"/t", "/t/metadata/a.metadata.json", "/t/metadata/*.metadata.json"} {
		_, err = Open(t.Context(), path, table.Options{FS: other.FS})
		expectError(t, err, table.ErrNoTable)
	}
}

func TestFilesOutsideTheRootMustBeAllowed(t *testing.T) {
	log := newLog()
	other := it.New(log.FS, "/other")
	other.Location = "file:///other"
	log.Commit(log.Data(numbers(1)), other.Data(numbers(2)))
	_, err := read(log, table.Options{}, "", false)
	expectError(t, err, table.ErrOutside, "/other/data/1.parquet")
	if got := fmt.Sprint(must(read(log, table.Options{Allow: []string{"/other"}}, "", false)).Rows); got != "[[1] [2]]" {
		t.Errorf("got %s", got)
	}

	climbing := log.Data(numbers(3))
	climbing.Fields["file_path"] = log.Location + "/data/../../other/data/1.parquet"
	log.Commit(climbing)
	_, err = read(log, table.Options{}, "n = 3", false)
	expectError(t, err, table.ErrOutside)

	// This one was not copied: it keeps its metadata apart from its location.
	log = it.New(log.FS, "/apart", it.Field(1, "n", "long"))
	log.Location = "/apart"
	log.Commit(other.Data(numbers(4)))
	log.Location = "/other"
	log.Save()
	apart := must(Open(t.Context(), "/apart/metadata/v1.metadata.json", table.Options{FS: log.FS, Allow: []string{"/other"}}))
	if got := fmt.Sprint(must(model.Collect(scanOf(apart, "", false).Batches(t.Context()))).Rows); got != "[[4]]" {
		t.Errorf("got %s", got)
	}
}

func TestEachCodecAndManyBlocks(t *testing.T) {
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		log := newLog()
		log.Avro = []ocf.WriterOpt{ocf.WithCodec(ocf.NopCloser(codec)), ocf.WithBlockCount(1)}
		log.Commit(log.Data(numbers(1)), log.Data(numbers(2)))
		expect(t, log, "", "[[1] [2]]")
	}
}

func TestAWrongSizeInAManifestIsPassedOver(t *testing.T) {
	log := newLog()
	f := log.Data(numbers(1))
	size := f.Fields["file_size_in_bytes"].(int)
	f.Fields["file_size_in_bytes"] = size - 3
	log.Commit(f)
	expect(t, log, "", "[[1]]")
	listed := must(must(open(log, table.Options{})).Fragments(t.Context(), expr.Expr{})).Fragments[0]
	must(listed.Open(t.Context()))
	if got := listed.Location().Size; got != int64(size) {
		t.Errorf("a worker would expect %d bytes, not %d", got, size)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	edit := func(log *it.Table, path string, change func([]byte) []byte) {
		log.Write(strings.TrimPrefix(path, log.Root), change(must(afero.ReadFile(log.FS, path))))
	}
	with := func(f *it.File, name string, value any) *it.File {
		f.Fields[name] = value
		return f
	}
	schema := func(fields ...it.Object) func(*it.Table, *it.File) {
		return func(log *it.Table, _ *it.File) { log.SetSchema(fields...) }
	}
	var deep any = "int"
	for i := range 100 {
		deep = it.Struct(it.Field(2+i, "a", deep))
	}
	for _, c := range []struct {
		words  string
		kind   error
		damage func(log *it.Table, data *it.File)
	}{
		{"format version 4", format.ErrUnsupported, func(log *it.Table, _ *it.File) { log.Metadata["format-version"] = 4 }},
		{`s.x|"interval"`, format.ErrUnsupported, schema(it.Field(1, "s", it.Struct(it.Field(2, "x", "interval"))))},
		{"levels deep", format.ErrLimit, schema(it.Field(1, "a", deep))},
		{"no id of its own", format.ErrCorrupt, schema(it.Field(1, "a", "int"), it.Field(1, "b", "int"))},
		{`default, "x"`, format.ErrCorrupt, schema(it.Default(it.Field(1, "a", "int"), "x"))},
		{"current snapshot, 5", format.ErrCorrupt, func(log *it.Table, _ *it.File) { log.Metadata["current-snapshot-id"] = 5 }},
		{"encrypted", format.ErrUnsupported, func(log *it.Table, _ *it.File) { log.Metadata["snapshots"].([]it.Object)[0]["key-id"] = "k" }},
		{"2.parquet|encrypted", format.ErrUnsupported, func(log *it.Table, _ *it.File) { log.Commit(with(log.Data(numbers(1)), "key_metadata", []byte{1})) }},
		{`"ORC"`, format.ErrUnsupported, func(log *it.Table, _ *it.File) { log.Commit(with(log.Data(numbers(1)), "file_format", "orc")) }},
		{`"AVRO"`, format.ErrUnsupported, func(log *it.Table, _ *it.File) {
			log.Commit(with(log.Equality(numbers(1), []int{1}), "file_format", "avro"))
		}},
		{"manifest says 7", format.ErrCorrupt, func(log *it.Table, _ *it.File) { log.Commit(with(log.Data(numbers(1)), "record_count", 7)) }},
		{"1.parquet", fs.ErrNotExist, func(log *it.Table, data *it.File) { must(0, log.FS.Remove(data.Path)) }},
		{"m0.avro", fs.ErrNotExist, func(log *it.Table, _ *it.File) { must(0, log.FS.Remove("/t/metadata/m0.avro")) }},
		{"2.puffin", fs.ErrNotExist, func(log *it.Table, data *it.File) {
			log.Commit(log.Vector(data, 0))
			must(0, log.FS.Remove("/t/data/2.puffin"))
		}},
		{"m0.avro|cut short", format.ErrCorrupt, func(log *it.Table, _ *it.File) {
			edit(log, "/t/metadata/m0.avro", func(b []byte) []byte { return b[:len(b)-1] })
		}},
		{"m0.avro|0 entries", format.ErrCorrupt, func(log *it.Table, _ *it.File) {
			edit(log, "/t/metadata/m0.avro", func(b []byte) []byte { return b[:bytes.Index(b, b[len(b)-16:])+16] })
		}},
		{"2.puffin|checksum", format.ErrCorrupt, func(log *it.Table, data *it.File) {
			log.Commit(log.Vector(data, 0))
			edit(log, "/t/data/2.puffin", func(b []byte) []byte { b[len(b)-6]++; return b })
		}},
		{"2.puffin|manifest says 2", format.ErrCorrupt, func(log *it.Table, data *it.File) { log.Commit(with(log.Vector(data, 0), "record_count", 2)) }},
		{"2.puffin|wants 99999999999 bytes", format.ErrCorrupt, func(log *it.Table, data *it.File) {
			log.Commit(with(log.Vector(data, 0), "content_size_in_bytes", 99999999999))
		}},
		{"2.puffin|row 3", format.ErrCorrupt, func(log *it.Table, data *it.File) { log.Commit(log.Vector(data, 3)) }},
		{"more than one deletion vector", format.ErrCorrupt, func(log *it.Table, data *it.File) { log.Commit(log.Vector(data, 0), log.Vector(data, 1)) }},
		{"2.parquet|row 3", format.ErrCorrupt, func(log *it.Table, data *it.File) { log.Commit(log.Positions([]row{{data.Location, int64(3)}})) }},
		{"2.parquet|lacks the column", format.ErrCorrupt, func(log *it.Table, _ *it.File) {
			log.Commit(log.Equality(it.Rows("n:int64", []int{2}, row{int64(1)}), []int{1}))
		}},
		{"the id 5", format.ErrCorrupt, func(log *it.Table, _ *it.File) { log.Commit(log.Equality(numbers(1), []int{5})) }},
	} {
		log := newLog()
		data := log.Data(numbers(1, 2, 3))
		log.Commit(data)
		c.damage(log, data)
		log.Save()
		_, err := read(log, table.Options{}, "", false)
		expectError(t, err, c.kind, strings.Split(c.words, "|")...)
	}
}

func TestMetadataThatExpandsTooFar(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 256 MiB")
	}
	log := newLog()
	log.Write("/metadata/v1.gz.metadata.json", bytes.Repeat(gzipped(make([]byte, 1<<20)), 4096))
	_, err := open(log, table.Options{})
	expectError(t, err, format.ErrLimit, "256 MiB")
}

package exec_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// A marked is a file of one row, with the columns id and c.
type marked struct {
	column     string
	value      any
	annotation foreign.Annotation
	metadata   map[string]string
}

func geoParquet(entry string) marked {
	return marked{column: "binary", value: "wkb", metadata: map[string]string{
		"geo": `{"version": "1.1.0", "primary_column": "c", "columns": {"c": {"encoding": "WKB"` + entry + `}}}`}}
}

func shapes(kind foreign.Kind, crs string) marked {
	return marked{column: "binary", value: "wkb", annotation: foreign.Annotation{Kind: kind, CRS: crs}}
}

func fromSpark(column, described string) marked {
	return marked{column: column, value: int64(3), metadata: map[string]string{
		sparkSchemaKey: `{"type": "struct", "fields": [{"name": "id", "type": "long"}, {"name": "c", "type": "` + described + `"}]}`}}
}

func variantOf(typedAs string, value any) marked {
	return marked{column: "struct<metadata: binary, value: binary, typed_value: " + typedAs + ">", value: []any{"\x01\x00\x00", nil, value}}
}

// saveMarked makes a dataset of the files a.parquet, b.parquet and so on.
func saveMarked(t *testing.T, files ...marked) (dir string) {
	dir = t.TempDir()
	for i, file := range files {
		fields := emptyTable(t, "id: int64, c: "+file.column).Schema.Fields()
		fields[1] = file.annotation.On(fields[1])
		if variant.Fits(fields[1].Type) {
			parts := fields[1].Type.(*arrow.StructType).Fields()
			parts[0].Metadata = variant.Mark(parts[0], 1)
			fields[1].Type = arrow.StructOf(parts...)
		}
		schema := arrow.NewSchema(fields, new(arrow.MetadataFrom(file.metadata)))
		saveForeign(t, filepath.Join(dir, fmt.Sprintf("%c.parquet", 'a'+i)), schema, int64(i), file.value)
	}
	return dir
}

// storedAs spells all that a dataset's files say of a column.
func storedAs(t *testing.T, path, name string) string {
	schema := must(openForeign(t, path, true).Schema(t.Context()))
	field := schema.Field(schema.FieldIndices(name)[0])
	return strings.ReplaceAll(fmt.Sprint(field.Type, field.Metadata, variant.Is(field.Type)), `"name":"`+name+`",`, "")
}

func TestMarksFollowTheirColumn(t *testing.T) {
	int96 := marked{column: "timestamp[us, UTC]", value: int64(3), annotation: foreign.Annotation{Kind: foreign.Int96}}
	for word, file := range map[string]marked{
		"srid:5070": shapes(foreign.Geometry, "srid:5070"), "spherical": geoParquet(`, "edges": "spherical"`),
		"interval day": fromSpark("int64", "interval day"), "INT96": int96, "true": variantOf("int64", int64(3)),
	} {
		source := openForeign(t, saveMarked(t, file, file), true)
		ids, c := openForeign(t, saveMarked(t, marked{column: "bool"}), true).Select(list("id")...), must(source.Schema(t.Context())).Field(1)
		for step, plan := range map[string]exec.Plan{
			"rename": source.Filter(expr.MustParse("id > 0")).Select(list("1 AS one, c AS d")...),
			"sort":   source.Sort(exec.Desc("id")).Select(list("c AS d")...),
			"join":   ids.Join(source, &exec.JoinOptions{On: exec.On("id")}).Select(list("c AS d")...),
			"union":  ids.Union(source, source).Select(list("c AS d")...),
			"cast":   source.Derive(expr.Col("c").Cast(c.Type).As("c")).Derive(list("c AS d")...),
		} {
			if step == "cast" && variant.Is(c.Type) {
				continue
			}
			dest := t.TempDir()
			must(plan.Write(t.Context(), dest, nil))
			if got := storedAs(t, dest, "d"); strings.Contains(got, word) == (step == "cast") {
				t.Errorf("%s after a %s: %s", word, step, got)
			}
		}
	}
}

func TestFilesMustMeanTheSame(t *testing.T) {
	epsg := func(code int, name string) marked {
		return geoParquet(fmt.Sprintf(`, "crs": {"name": %q, "id": {"authority": "EPSG", "code": %d}}`, name, code))
	}
	plain := marked{column: "binary", value: "wkb"}
	for i, c := range []struct {
		files []marked
		want  string // in the error, or else in the column
	}{
		{[]marked{epsg(3857, "x"), epsg(3857, "y"), shapes(foreign.Geometry, "EPSG:3857")}, "3857"},
		{[]marked{plain, shapes(foreign.Geometry, ""), geoParquet(""), epsg(4326, "x")}, "GEOMETRY"},
		{[]marked{plain, epsg(4326, "x"), plain, epsg(3857, "x")}, "b.parquet and d.parquet"},
		{[]marked{geoParquet(""), geoParquet(`, "crs": null`)}, "a.parquet and b.parquet"},
		{[]marked{shapes(foreign.Geometry, ""), shapes(foreign.Geometry, "srid:5070")}, "a.parquet and b.parquet"},
		{[]marked{shapes(foreign.Geometry, ""), shapes(foreign.Geography, "")}, "a.parquet and b.parquet"},
		{[]marked{fromSpark("int32", "interval month"), fromSpark("int64", "interval day")}, "a.parquet and b.parquet"},
		{[]marked{shapes(foreign.BSON, ""), plain}, "binary [] false"},
	} {
		dir, got := saveMarked(t, c.files...), ""
		if _, err := openForeign(t, dir, true).Schema(t.Context()); err != nil {
			got = strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
		} else {
			got = storedAs(t, dir, "c")
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "differs") != strings.Contains(c.want, " and ") {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestVariantsThatAreShreddedApart(t *testing.T) {
	a, b := variantOf("int8", int64(7)), variantOf("string", "x")
	appended := saveMarked(t, a)
	must(openForeign(t, saveMarked(t, b), true).Write(t.Context(), appended, &hive.WriteOptions{Mode: hive.Append}))
	for name, plan := range map[string]exec.Plan{
		"files":  openForeign(t, saveMarked(t, a, b), true),
		"append": openForeign(t, appended, true),
		"union":  openForeign(t, saveMarked(t, a), true).Union(openForeign(t, saveMarked(t, b), true)),
	} {
		if got := rowsOf(t, plan.Filter(expr.MustParse("c.value IS NOT NULL")).Select(list("c.value")...)); got != "[[\x0c\x07] [\x05x]]" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAnAppendStoresTheDatasetsTypesOrRefuses(t *testing.T) {
	bytes, interval := marked{column: "binary", value: "wkb"}, fromSpark("int64", "interval day")
	for i, c := range []struct {
		dataset, rows marked
		want          string // in the new file; none if it is refused
	}{
		{shapes(foreign.Geography, "srid:4269"), bytes, "srid:4269"},
		{geoParquet(`, "edges": "spherical"`), bytes, "spherical"},
		{interval, marked{column: "int8", value: int64(1)}, "interval day"},
		{marked{column: "int64"}, interval, "int64 [] false"},
		{marked{column: "timestamp", annotation: foreign.Annotation{Kind: foreign.Int96}}, marked{column: "timestamp[ms]"}, "INT96"},
		{shapes(foreign.Geometry, ""), marked{column: "string", value: "POINT (1 2)"}, ""},
		{geoParquet(""), shapes(foreign.Geometry, "EPSG:3857"), ""},
		{variantOf("int8", nil), marked{column: "struct<value: binary>"}, ""},
	} {
		dest := saveMarked(t, c.dataset)
		_, err := openForeign(t, saveMarked(t, c.rows), true).Write(t.Context(), dest, &hive.WriteOptions{Mode: hive.Append})
		if c.want == "" || err != nil {
			if c.want != "" || !errors.Is(err, hive.ErrMismatch) {
				t.Errorf("case %d: got the error %v", i, err)
			}
		} else if got := storedAs(t, filepath.Join(dest, "part-0.parquet"), "c"); !strings.Contains(got, c.want) {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestInt96BesideOtherTimestamps(t *testing.T) {
	const hour = int64(3_600_000_000)
	int96 := marked{column: "timestamp", value: hour, annotation: foreign.Annotation{Kind: foreign.Int96}}
	spark, utc, wall := int96, marked{column: "timestamp[us, UTC]", value: hour}, marked{column: "timestamp", value: hour}
	spark.metadata = fromSpark("timestamp", "timestamp").metadata
	ours := wall
	ours.metadata = map[string]string{"dsscan:version": "1"}
	for i, c := range []struct {
		files       []marked
		given, want string
	}{
		{[]marked{int96, utc}, "", "2 rows"},
		{[]marked{utc, int96, spark}, "", "3 rows"},
		{[]marked{int96, wall}, "", "2 rows"},
		{[]marked{int96, wall, utc}, "", "no type holds both"},
		{[]marked{spark, wall}, "", "no type holds both"},
		{[]marked{ours, int96, spark, ours}, "", "4 rows"},
		{[]marked{ours, wall, spark}, "", "no type holds both"},
		{[]marked{spark, ours, wall}, "", "no type holds both"},
		{[]marked{ours, utc}, "", "no type holds both"},
		{[]marked{spark, wall}, "c: timestamptz", "2 rows"},
		{[]marked{spark, wall}, "c: timestamp", "2 rows"},
		{[]marked{int96}, "c: timestamp[us, Asia/Tokyo]", "1 rows"},
		{[]marked{int96, {column: "timestamp[us, Asia/Tokyo]", value: hour}}, "", "no one wall clock"},
	} {
		opts := &hive.Options{}
		if c.given != "" {
			opts.Types = emptyTable(t, c.given).Schema.Fields()
		}
		plan := exec.From(must(hive.Open(t.Context(), saveMarked(t, c.files...), opts))).Filter(expr.MustParse("hour(c) = 1"))
		count, err := plan.Count(t.Context())
		if got := fmt.Sprintf("%d rows, %v", count, err); !strings.Contains(got, c.want) {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestUUIDsBesideBytesAreUUIDsInAnyOrder(t *testing.T) {
	const value, want = "0123456789abcdef", "[[30313233-3435-3637-3839-616263646566]]"
	for _, c := range []struct {
		column, path string
		value        any
	}{{"%s", "c", value}, {"struct<u: %s>", "c.u", []any{value}}} {
		ids := marked{column: fmt.Sprintf(c.column, "uuid"), value: c.value}
		plain := marked{column: fmt.Sprintf(c.column, "fixed_size_binary[16]"), value: c.value}
		for _, dir := range []string{saveMarked(t, ids, plain), saveMarked(t, plain, ids)} {
			for _, filter := range []string{"id = 0", "id = 1"} {
				plan := openForeign(t, dir, false).Filter(expr.MustParse(filter)).Select(expr.MustParse(c.path + "::VARCHAR"))
				if got := rowsOf(t, plan); got != want {
					t.Errorf("%s where %s: got %s", c.path, filter, got)
				}
			}
		}
	}
}

func TestAGivenTypeHasNoMeaning(t *testing.T) {
	dir, dest := saveMarked(t, geoParquet(""), geoParquet(`, "crs": null`)), t.TempDir()
	ds := must(hive.Open(t.Context(), dir, &hive.Options{Types: emptyTable(t, "c: binary").Schema.Fields()}))
	must(exec.From(ds).Write(t.Context(), dest, nil))
	if got := storedAs(t, dest, "c"); got != "binary [] false" {
		t.Errorf("got %s", got)
	}
}

func TestARewriteLosesNoNanoseconds(t *testing.T) {
	int96 := func(nanos int64) marked {
		return marked{column: "timestamp[ns]", value: nanos, annotation: foreign.Annotation{Kind: foreign.Int96}}
	}
	for _, mode := range []hive.WriteMode{hive.Overwrite, hive.OverwritePartitions} {
		whole, finer, opts := saveMarked(t, int96(1000)), saveMarked(t, int96(1000), int96(1001)), &hive.WriteOptions{Mode: mode}
		must(openForeign(t, whole, false).Write(t.Context(), whole, opts))
		if _, err := openForeign(t, finer, false).Write(t.Context(), finer, opts); !errors.Is(err, hive.ErrUnsafe) || !strings.Contains(err.Error(), "b.parquet") {
			t.Errorf("%v: got the error %v", mode, err)
		}
		inNanos := exec.From(must(hive.Open(t.Context(), finer, &hive.Options{Types: emptyTable(t, "c: timestamp[ns]").Schema.Fields()})))
		must(inNanos.Write(t.Context(), finer, opts))
		if got := rowsOf(t, inNanos); got != "[[0 1000] [1 1001]]" || !strings.Contains(storedAs(t, finer, "c"), "INT96") {
			t.Errorf("%v: got %s as %s", mode, got, storedAs(t, finer, "c"))
		}
	}
}

func TestACopyLosesNoNanoseconds(t *testing.T) {
	int96 := foreign.Annotation{Kind: foreign.Int96}
	fields, source := emptyTable(t, "whole: timestamp[ns], finer: timestamp[ns]").Schema.Fields(), t.TempDir()
	saveForeign(t, filepath.Join(source, "a.parquet"), arrow.NewSchema([]arrow.Field{int96.On(fields[0]), int96.On(fields[1])}, nil), int64(1000), int64(1001))
	for columns, refused := range map[string]bool{"whole, finer": true, "finer AS whole": true, "whole": false, "year(finer) AS y": false} {
		plan := openForeign(t, source, false).Select(must(expr.ParseList(columns))...)
		if _, err := plan.Write(t.Context(), t.TempDir(), nil); errors.Is(err, hive.ErrUnsafe) != refused || !refused && err != nil {
			t.Errorf("%s: got the error %v", columns, err)
		}
		must(plan.Write(t.Context(), t.TempDir(), &hive.WriteOptions{Force: true}))
	}
}

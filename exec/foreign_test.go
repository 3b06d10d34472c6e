package exec_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func saveForeign(t *testing.T, path string, schema *arrow.Schema, row ...any) {
	t.Helper()
	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	batch := (&model.Table{Schema: schema, Rows: []model.Row{row}}).Batch(nil)
	defer batch.Release()
	for _, err := range []error{w.Write(batch), w.Close(), os.WriteFile(path, file.Bytes(), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func openForeign(t *testing.T, path string, unify bool) exec.Plan {
	t.Helper()
	ds, err := hive.Open(t.Context(), path, &hive.Options{UnifySchemas: unify})
	if err != nil {
		t.Fatal(err)
	}
	return exec.From(ds)
}

func TestResultsHoldNoFalseMetadata(t *testing.T) {
	dir := t.TempDir()
	schema := arrow.NewSchema(emptyTable(t, "n:int64, shape:binary").Schema.Fields(), new(arrow.MetadataFrom(map[string]string{
		"pandas": `{"index_columns": [{"kind": "range", "start": 7, "step": 1}], "columns": [{"field_name": "n", "numpy_type": "Int64"}]}`,
		"geo":    `{"primary_column": "shape", "columns": {"shape": {"encoding": "WKB", "bbox": [0, 0, 1, 1]}}}`,
	})))
	saveForeign(t, filepath.Join(dir, "a.parquet"), schema, int64(1), nil)
	saveForeign(t, filepath.Join(dir, "b.parquet"), schema, int64(2), nil)
	one := openForeign(t, filepath.Join(dir, "a.parquet"), false)
	for name, c := range map[string]struct {
		plan exec.Plan
		keys []string
		kept string
	}{
		"copy":      {one, nil, "range Int64 WKB bbox"},
		"sort":      {one.Sort(exec.Desc("n")), nil, "Int64 WKB"},
		"distinct":  {one.Distinct(), nil, "Int64 WKB"},
		"join":      {one.Join(one, &exec.JoinOptions{On: exec.On("n")}), nil, "Int64 WKB"},
		"union":     {one.Union(one), nil, "Int64 WKB"},
		"two files": {openForeign(t, dir, true), nil, "Int64 WKB"},
		"key":       {one, []string{"n"}, "WKB"},
		"retyped":   {one.Derive(expr.Col("n").Cast(arrow.BinaryTypes.String).As("n")), nil, "range WKB bbox"},
		"replaced":  {one.Derive(expr.Lit([]byte{1}).As("shape")), nil, "range Int64"},
	} {
		dest := t.TempDir()
		if _, err := c.plan.Write(t.Context(), dest, &hive.WriteOptions{PartitionBy: c.keys}); err != nil {
			t.Fatal(name, err)
		}
		written, err := openForeign(t, dest, false).Schema(t.Context())
		if err != nil {
			t.Fatal(name, err)
		}
		for _, word := range []string{"range", "Int64", "WKB", "bbox"} {
			if strings.Contains(written.Metadata().String(), word) != strings.Contains(c.kept, word) {
				t.Errorf("%s keeps %s, want %s", name, written.Metadata(), c.kept)
			}
		}
	}

	var stream bytes.Buffer
	w, err := ipc.NewWriter(&stream, arrow.NewSchema(schema.Fields()[1:], new(schema.Metadata())), nil)
	if err != nil || w.Close() != nil || strings.Contains(stream.String(), "Int64") {
		t.Errorf("an Arrow stream keeps a false dtype, or fails: %v", err)
	}
}

func TestMarksOfOneFileAreNotPutOnAnothersValues(t *testing.T) {
	schemaOf := func(value, frequency string) *arrow.Schema {
		enum := arrow.Field{Name: "enum", Type: arrow.BinaryTypes.String, Metadata: arrow.MetadataFrom(map[string]string{"_PL_ENUM_VALUES2": "1;" + value})}
		period := arrow.Field{Name: "period", Type: arrow.PrimitiveTypes.Int64}
		if frequency != "" {
			period.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": frequency})
		}
		return arrow.NewSchema([]arrow.Field{enum, {Name: "list", Type: arrow.ListOfField(enum), Nullable: true}, period}, nil)
	}
	for _, c := range []struct {
		value, frequency string
		enums, periods   int
	}{{"M", "M", 2, 1}, {"D", "M", 0, 1}, {"M", "", 2, 0}} {
		dir := t.TempDir()
		saveForeign(t, filepath.Join(dir, "a.parquet"), schemaOf("M", "M"), "M", nil, int64(1))
		saveForeign(t, filepath.Join(dir, "b.parquet"), schemaOf(c.value, c.frequency), c.value, nil, int64(1))
		schema, err := openForeign(t, dir, true).Schema(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		marks := fmt.Sprint(schema.Field(0).Metadata, schema.Field(1).Type.(*arrow.ListType).ElemField().Metadata, schema.Field(2).Metadata)
		if strings.Count(marks, "_PL_ENUM") != c.enums || strings.Count(marks, "pandas.period") != c.periods {
			t.Errorf("%+v: got %s", c, marks)
		}
	}

	dest, other := t.TempDir(), filepath.Join(t.TempDir(), "other.parquet")
	saveForeign(t, filepath.Join(dest, "a.parquet"), schemaOf("M", "M"), "M", nil, int64(1))
	saveForeign(t, other, schemaOf("D", "D"), "D", nil, int64(1))
	for want, plan := range map[string]exec.Plan{
		"extension type": openForeign(t, other, false),
		"Polars Enum":    openForeign(t, dest, false).Derive(expr.Lit("new").As("enum")),
	} {
		if _, err := plan.Write(t.Context(), dest, &hive.WriteOptions{Mode: hive.Append}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("append: got %v, want an error about the %s", err, want)
		}
	}
}

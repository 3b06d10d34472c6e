package temporal

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWorkersKeepParquetsTypes(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	bytes := func(name string) arrow.Field {
		return arrow.Field{Name: name, Type: arrow.BinaryTypes.Binary, Nullable: true}
	}
	names := bytes("metadata")
	names.Metadata = variant.Mark(names, 1)
	shape := foreign.Annotation{Kind: foreign.Geography, CRS: "srid:4269"}.On(bytes("shape"))
	for name, file := range map[string]struct {
		zone    string
		typedAs arrow.DataType
	}{"a": {"", arrow.PrimitiveTypes.Int8}, "b": {"UTC", arrow.PrimitiveTypes.Int64}} {
		schema := arrow.NewSchema([]arrow.Field{
			foreign.Annotation{Kind: foreign.Int96}.On(arrow.Field{Name: "t", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: file.zone}}),
			{Name: "v", Type: arrow.StructOf(names, bytes("value"), arrow.Field{Name: "typed_value", Type: file.typedAs})},
			{Name: "m", Type: arrow.MapOfFields(arrow.Field{Type: arrow.BinaryTypes.String}, shape)}, shape,
		}, nil)
		c.store("in/"+name, &model.Table{Schema: schema, Rows: []model.Row{{int64(len(file.zone)), []any{"\x01\x00\x00", nil, int64(7)}, []any{}, "wkb"}}})
	}
	plan, dest := c.open(filepath.Join(c.root, "in"), 2).Sort(exec.Desc("t")), filepath.Join(c.root, "out")
	c.agree(plan)
	must(c.Write(t.Context(), plan, dest, nil))
	must(c.Write(t.Context(), plan, dest, &hive.WriteOptions{Mode: hive.Append}))
	want, got := must(plan.Schema(t.Context())), must(c.open(dest, 0).Schema(t.Context()))
	if !slices.EqualFunc(got.Fields(), want.Fields(), arrow.Field.Equal) || !variant.Is(got.Field(1).Type) || !foreign.HasInt96(got.Field(0)) {
		t.Errorf("got %v, want %v", got, want)
	}
}

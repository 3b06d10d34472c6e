package parquet_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/testing/model"
)

const (
	spark       = "org.apache.spark."
	sparkSchema = spark + "sql.parquet.row.metadata"
)

// asInt96 marks the named columns, or the items in them, to be stored as INT96.
func asInt96(table *model.Table, names ...string) *model.Table {
	fields := table.Schema.Fields()
	for _, name := range names {
		field, mark := &fields[table.Index(name)], foreign.Annotation{Kind: foreign.Int96}
		if m, ok := field.Type.(*arrow.MapType); ok {
			field.Type = arrow.MapOfFields(mark.On(m.KeyField()), mark.On(m.ItemField()))
		}
		*field = mark.On(*field)
	}
	return &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: table.Rows}
}

func micros(text string) int64 {
	parsed, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return parsed.UnixMicro()
}

func TestInt96StaysInt96(t *testing.T) {
	table := tableOf(t, "t: timestamp, m: map<timestamp, timestamp>")
	for _, v := range []int64{-1, 0, micros("0001-01-01 00:00:00"), micros("9999-12-31 23:59:59") + 999999, math.MinInt64, math.MaxInt64} {
		table.Rows = append(table.Rows, model.Row{v, []any{[]any{v, nil}}})
	}
	described := `{"type": "struct", "fields": [{"name": "t", "type": "timestamp"},
		{"name": "m", "type": {"type": "map", "keyType": "timestamp", "valueType": "timestamp"}}]}`
	for zones, metadata := range map[int]map[string]string{0: nil, 3: {sparkSchema: described}} {
		read := mustRead(t, writeTable(t, model.Rand(0), asInt96(table, "t", "m"), &parquet.WriteOptions{Metadata: metadata}))
		read.Schema = arrow.NewSchema(read.Schema.Fields(), nil)
		data := writeTable(t, model.Rand(0), read, nil)
		for _, chunk := range footerOf(t, data).RowGroups[0].Columns {
			if m := chunk.MetaData; m.Type != wire.Int96 || m.Statistics.MaxValue != nil {
				t.Errorf("%v is %v, with the maximum %v", m.PathInSchema, m.Type, m.Statistics.MaxValue)
			}
		}
		got := mustRead(t, data)
		if types := fmt.Sprint(got.Schema.Field(0).Type, got.Schema.Field(1).Type); strings.Count(types, "tz=UTC") != zones || !reflect.DeepEqual(got.Rows, table.Rows) {
			t.Errorf("got %s and %v, want %d zones", types, got.Rows, zones)
		}
	}
}

func TestInt96TakesADatasetsZoneAndUnit(t *testing.T) {
	adapt := func(table *model.Table) (*model.Table, error) {
		f := mustOpen(t, writeTable(t, model.Rand(0), asInt96(table, "t", "m"), nil))
		dataset := tableOf(t, "T: timestamp[ns, UTC], m: map<timestamp[ns], timestamp[us, UTC]>").Schema
		adapted := f.(drift.Adapter[format.File]).Adapt(dataset).(format.Pushdown)
		if own := f.Schema().Field(1).Type.String(); strings.Contains(own, "UTC") || !arrow.TypeEqual(adapted.Schema().Field(1).Type, dataset.Field(1).Type) {
			t.Errorf("the file has %s, and is adapted to %s", own, adapted.Schema())
		}
		return readAll(t, adapted)
	}
	table := tableOf(t, "t: timestamp[ns], m: map<timestamp[ns], timestamp>", model.Row{int64(math.MinInt64), []any{[]any{int64(-1), int64(1)}}})
	if got, err := adapt(table); err != nil || !reflect.DeepEqual(got.Rows, table.Rows) {
		t.Errorf("got %v, %v", got, err)
	}
	far := tableOf(t, "t: timestamp, m: map<timestamp, timestamp>", model.Row{micros("2262-04-12 00:00:00"), nil})
	if got, err := adapt(far); err == nil || !strings.Contains(err.Error(), "1677 to 2262") {
		t.Errorf("past the range of nanoseconds: got %v, %v", got, err)
	}
}

func TestLegacyCalendar(t *testing.T) {
	const microsPerDay = 86_400_000_000
	// What Spark stores in Los Angeles for 1000-03-01 10:00, and what it reads.
	stored, meant := micros("1000-03-07 18:00:00"), micros("1000-03-01 17:52:58")
	row := func(dates, int96 int64) model.Row {
		return model.Row{dates/microsPerDay - 1, []any{dates / 1000}, stored, int96}
	}
	table := asInt96(tableOf(t, "d: date, l: list<timestamp[ms, UTC]>, wall: timestamp, t: timestamp", row(stored, stored)), "t")
	for _, c := range []struct {
		version, marker string
		want            model.Row
	}{
		{"2.4.8", "", row(meant, meant)},
		{"3.0.3", "", row(stored, meant)},
		{"3.1.0", "", row(stored, stored)},
		{"4.1.2", "legacyDateTime", row(meant, stored)},
		{"4.1.2", "legacyINT96", row(stored, meant)},
	} {
		metadata := map[string]string{spark + "version": c.version, spark + "timeZone": "America/Los_Angeles", spark + c.marker: ""}
		original := writeTable(t, model.Rand(0), table, &parquet.WriteOptions{Metadata: metadata})
		again := rewritten(t, original)
		for _, data := range [][]byte{original, again} {
			if got := mustRead(t, data).Rows[0]; !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s %s: got %v, want %v", c.version, c.marker, got, c.want)
			}
		}
		footer := footerOf(t, again)
		if entryOf(footer, spark+"version") < "3.1.0" || c.marker != "" && entryOf(footer, spark+c.marker) != "none" {
			t.Errorf("%s %s: the rewrite has %v", c.version, c.marker, footer.KeyValueMetadata)
		}
	}
}

// Statistics, the page index, bloom filters and dictionaries all hold the values before rebasing.
func TestFiltersOnALegacyCalendar(t *testing.T) {
	const hour = 3_600_000_000
	table := tableOf(t, "d: date, t: timestamp[us, UTC]")
	for _, start := range []string{"1000-03-04 00:00:00", "1582-10-13 00:00:00", "1899-12-30 00:00:00"} {
		for i := range int64(16) {
			v := micros(start) + 7*hour*i
			table.Rows = append(table.Rows, model.Row{v / (24 * hour), v})
		}
	}
	for seed := range seeds(8) {
		r := model.Rand(seed)
		f := mustOpen(t, writeTable(t, r, table, &parquet.WriteOptions{
			RowGroupRows: model.Pick[int64](r, 1, 7, 16), PageRows: model.Pick(r, 1, 3), Bloom: []string{"d", "t"}, NoDictionary: seed%2 == 0,
			Metadata: map[string]string{spark + "version": "2.4.8", spark + "timeZone": model.Pick(r, "Asia/Kolkata", "Europe/Paris")}}))
		all, err := readAll(t, f)
		if faults := verifyAll(t, f); err != nil || faults != nil {
			t.Fatal(err, faults)
		}
		for _, row := range all.Rows {
			for column, filter := range []string{
				"d = DATE '" + time.Unix(86400*row[0].(int64), 0).UTC().Format(time.DateOnly) + "'",
				"t = TIMESTAMPTZ '" + time.UnixMicro(row[1].(int64)).UTC().Format(time.RFC3339) + "'",
			} {
				got := &model.Table{Schema: f.Schema()}
				for group := range f.RowGroups() {
					if _, err := scanInto(t, got, f, group, format.ScanRequest{Filter: mustBind(t, f, filter)}); err != nil {
						t.Fatal(err)
					}
				}
				want := slices.DeleteFunc(slices.Clone(all.Rows), func(other model.Row) bool { return other[column] != row[column] })
				if !reflect.DeepEqual(got.Rows, want) {
					t.Fatalf("seed %d, %s: got %v, want %v", seed, filter, got.Rows, want)
				}
			}
		}
	}
}

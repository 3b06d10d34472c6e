package scanner_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/scanner"
)

// fromJSON returns a dataset of JSON Lines, some of whose columns have given types.
func fromJSON(t *testing.T, types, lines string) fragment.Dataset {
	t.Helper()
	fields, err := cell.ParseFields(types)
	if err != nil {
		t.Fatal(err)
	}
	ds, err := hive.OpenReader(t.Context(), strings.NewReader(lines), &hive.Options{Types: fields})
	if err != nil {
		t.Fatal(err)
	}
	return ds
}

func wantRows[T any](t *testing.T, ds fragment.Dataset, opts *scanner.Options, want ...T) {
	t.Helper()
	if got, err := scanner.Collect[T](t.Context(), scanner.New(ds, opts)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v\nwant %#v", got, err, want)
	}
}

func wantRefusal[T any](t *testing.T, ds fragment.Dataset, opts *scanner.Options, words string) {
	t.Helper()
	if _, err := scanner.Collect[T](t.Context(), scanner.New(ds, opts)); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestValuesWithoutAStruct(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	day := time.Date(2031, 1, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		of, text string
		want     any
	}{
		{"bool", "true", true},
		{"int8", "-3", int64(-3)},
		{"uint32", "4000000000", int64(4000000000)},
		{"uint64", "18446744073709551615", uint64(1<<64 - 1)},
		{"float32", "0.5", 0.5},
		{"decimal(50,2)", "1.5", "1.50"},
		{"string", `""`, ""},
		{"dictionary<string, int8>", `"a"`, "a"},
		{"binary", `"ab"`, []byte("ab")},
		{"uuid", `"` + id + `"`, id},
		{"date", `"2031-01-02"`, day},
		{"timestamptz", `"2031-01-02T01:00:00.5+01:00"`, day.Add(500 * time.Millisecond)},
		{"time", `"01:02:03"`, time.Hour + 2*time.Minute + 3*time.Second},
		{"list<int32>", "[1, null]", []any{int64(1), nil}},
		{"list<list<string>>", "[[], null]", []any{[]any{}, nil}},
		{"map<int32, list<date>>", `{"7": ["2031-01-02"]}`, map[string]any{"7": []any{day}}},
		{"struct<a:struct<b:uuid>, c:bool>", `{"a": {"b": "` + id + `"}}`, map[string]any{"a": map[string]any{"b": id}, "c": nil}},
	} {
		t.Run(c.of, func(t *testing.T) {
			ds := fromJSON(t, "v:"+c.of, `{"v": null}`+"\n"+`{"v": `+c.text+"}\n")
			wantRows[any](t, ds, nil, nil, c.want)
			wantRows(t, ds, nil, []any{nil}, []any{c.want})
			wantRows(t, ds, &scanner.Options{Offset: 1}, map[string]any{"v": c.want})
		})
	}
}

func TestJSONIsARawMessage(t *testing.T) {
	type row struct {
		V map[string]int `parquet:"v,json"`
	}
	ds, err := fragment.FromRows([]row{{map[string]int{"a": 1}}})
	if err != nil {
		t.Fatal(err)
	}
	wantRows[any](t, ds, nil, json.RawMessage(`{"a":1}`))
}

func TestASingleValue(t *testing.T) {
	ds := fromJSON(t, "", `{"n": 1, "tags": ["a"], "day": "2031-01-02"}`+"\n"+`{"tags": [], "day": "2031-01-03"}`)
	only := func(name string) *scanner.Options { return &scanner.Options{Columns: expr.Cols(name)} }
	wantRows(t, ds, only("n"), new(int32(1)), nil)
	wantRows(t, ds, only("n"), sql.NullInt64{Int64: 1, Valid: true}, sql.NullInt64{})
	wantRows(t, ds, only("tags"), []string{"a"}, []string{})
	wantRows(t, ds, only("day"), time.Date(2031, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(2031, 1, 3, 0, 0, 0, 0, time.UTC))
	wantRefusal[int64](t, ds, only("n"), "has a null")
	wantRefusal[int64](t, ds, only("day"), "use time.Time")
	wantRefusal[int64](t, ds, nil, "a row of 3 columns")
}

func TestFieldsFindColumnsByTheirWords(t *testing.T) {
	ds := fromJSON(t, "", `{"user_id": 1, "home": {"zip_code": "a"}, "visits": [{"page_id": 2}], "a_b": 3, "ab": 4, "x_yz": 5, "xy_z": 6}`)
	type visit struct {
		PageID int
		Note   *string
	}
	type user struct {
		UserID int
		Home   struct{ ZipCode string }
		Visits []visit
		AB     int
	}
	want := user{UserID: 1, Visits: []visit{{PageID: 2}}, AB: 4}
	want.Home.ZipCode = "a"
	wantRows(t, ds, nil, want)
	wantRows(t, ds, &scanner.Options{Columns: expr.Cols("user_id", "home", "visits", "ab")}, want)
	wantRefusal[struct{ XYZ *int }](t, ds, nil, `could be the column "x_yz" or "xy_z"`)
	wantRefusal[struct {
		ID int `parquet:"UserID"`
	}](t, ds, nil, "UserID")
}

func TestOldAndNewStructsReadOneDataset(t *testing.T) {
	type old struct{ Day, N int }
	type latest struct {
		Day, N    int
		TipAmount *int     `parquet:"tip_amount"`
		Tags      []string `parquet:"tags,optional"`
		Note      sql.NullString
	}
	fsys := afero.NewMemMapFs()
	opts := &hive.WriteOptions{FS: fsys, PartitionBy: []string{"Day"}, Mode: hive.Append, Evolve: true}
	if _, err := hive.WriteRows(t.Context(), "ds", []old{{1, 1}}, opts); err != nil {
		t.Fatal(err)
	}
	ds, err := hive.Open(t.Context(), "ds", &hive.Options{FS: fsys})
	if err != nil {
		t.Fatal(err)
	}
	wantRows(t, ds, nil, latest{Day: 1, N: 1})
	wantRows(t, ds, nil, struct{ Other *int }{})
	wantRefusal[struct{ Other int }](t, ds, nil, `unknown column "Other"`)

	added := latest{2, 2, new(5), []string{"a"}, sql.NullString{String: "b", Valid: true}}
	if _, err := hive.WriteRows(t.Context(), "ds", []latest{added}, opts); err != nil {
		t.Fatal(err)
	}
	wantRows(t, ds, nil, latest{Day: 1, N: 1}, added)
	wantRows(t, ds, nil, old{1, 1}, old{2, 2})
	wantRows[struct{ TipAmount int }](t, ds, &scanner.Options{Filter: expr.MustParse("Day = 3")})
}

type cents struct{ n int64 }

func (c *cents) Value() (driver.Value, error) {
	if c.n < 0 {
		return nil, errors.New("it is negative")
	}
	return c.n, nil
}

func TestValuersAreLiterals(t *testing.T) {
	for _, c := range []struct{ value, same any }{
		{sql.NullString{String: "a", Valid: true}, "a"},
		{sql.NullString{String: "a"}, nil},
		{&sql.NullTime{Time: time.Unix(5, 0), Valid: true}, time.Unix(5, 0)},
		{sql.Null[uint64]{V: 1 << 63, Valid: true}, uint64(1 << 63)},
		{sql.Null[time.Duration]{V: time.Hour, Valid: true}, time.Hour},
		{struct{ sql.NullInt32 }{sql.NullInt32{Int32: 2, Valid: true}}, 2},
		{&cents{7}, 7},
		{(*cents)(nil), nil},
		{netip.MustParseAddr("192.0.2.1"), "192.0.2.1"},
	} {
		if got, want := expr.Lit(c.value), expr.Lit(c.same); !got.Equal(want) {
			t.Errorf("%#v is %s, want %s", c.value, got, want)
		}
	}
	if _, err := expr.Bind(expr.Lit(&cents{-1}), arrow.NewSchema(nil, nil)); err == nil || !strings.Contains(err.Error(), "it is negative") {
		t.Errorf("a Valuer that fails gave %v", err)
	}
}

package hive_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

// typedRows reads JSON Lines in a schema.
func typedRows(t *testing.T, schema, lines string) array.RecordReader {
	t.Helper()
	fields, err := cell.ParseFields(schema)
	succeed(t, err)
	ds, err := hive.OpenReader(t.Context(), strings.NewReader(lines), &hive.Options{Schema: arrow.NewSchema(fields, nil)})
	succeed(t, err)
	rows, err := scanner.New(ds, nil).Reader(t.Context())
	succeed(t, err)
	t.Cleanup(rows.Release)
	return rows
}

func appendTyped(t *testing.T, fsys afero.Fs, evolve bool, schema, lines string, keys ...string) error {
	t.Helper()
	_, err := hive.Write(t.Context(), "/ds", typedRows(t, schema, lines), &hive.WriteOptions{FS: fsys, Mode: hive.Append, Evolve: evolve, PartitionBy: keys})
	return err
}

// readColumn returns a column's type, and its values as JSON.
func readColumn(t *testing.T, fsys afero.Fs, name string) string {
	t.Helper()
	ds, err := hive.Open(t.Context(), "/ds", &hive.Options{FS: fsys})
	succeed(t, err)
	var kind string
	var values []string
	for batch, err := range scanner.New(ds, &scanner.Options{Columns: expr.Cols(name)}).Batches(t.Context()) {
		succeed(t, err)
		kind = cell.TypeName(batch.Column(0).DataType())
		for row := range int(batch.NumRows()) {
			values = append(values, string(cell.JSONFormatter(batch.Column(0))(nil, row)))
		}
	}
	return kind + " " + strings.Join(values, " ")
}

func TestWhatEvolveAcceptsReadsBackWhole(t *testing.T) {
	const big = "9007199254740993" // the least that a float64 does not hold
	for _, c := range []struct{ was, old, now, added, want string }{
		{"int8", "1", "uint8", "200", "int16 1 200"},
		{"int64", "-1", "uint64", "18446744073709551615", "decimal(20,0) -1 18446744073709551615"},
		{"int64", "9007199254740992", "float64", "0.5", "float64 9007199254740992 0.5"},
		{"int64", big, "float64", "0.5", "!cannot become float64"},
		{"list<struct<n:int64>>", `[{"n":-` + big + `}]`, "list<struct<n:float32>>", `[]`, `!"v[].n" cannot become float64`},
		{"float64", "0.5", "int64", big, "!without loss"},
		{"float32", "0.5", "int32", "16777217", "float64 0.5 16777217"},
		{"decimal(3,2)", "1.25", "float64", "0.1", "decimal(3,2) 1.25 0.10"},
		{"decimal(3,2)", "1.25", "int16", "300", "decimal(7,2) 1.25 300.00"},
		{"int64", "1", "string", `"a"`, "!is int64, and theirs is string"},
		{"string", `"a"`, "int64", "1", "!is string, and theirs is int64"},
		{"string", `"a"`, "binary", `"b"`, `string "a" "b"`},
		{"date", `"2031-01-02"`, "timestamp[ms]", `"2031-01-02 03:04:05"`, `timestamp[ms] "2031-01-02T00:00:00" "2031-01-02T03:04:05"`},
		{"timestamp[ms]", `"9999-12-31"`, "timestamp[ns]", `"2031-01-02"`, "!cannot become timestamp[ns]"},
		{"timestamp[ms]", `"2031-01-02"`, "timestamptz", `"2031-01-02"`, "!and theirs is"},
		{"timestamp[ms, Asia/Tokyo]", `"2031-01-02"`, "timestamptz", `"2031-01-02"`, `timestamp[us, tz=Asia/Tokyo] "2031-01-02T00:00:00+09:00" "2031-01-02T09:00:00+09:00"`},
		{"struct<a:int8>", `{"a":1}`, "struct<A:int16, b:bool>", `{"A":300,"b":true}`, `struct<a:int16, b:bool> {"a":1,"b":null} {"a":300,"b":true}`},
		{"map<int8, struct<a:bool>>", `{"1":{"a":true}}`, "map<int16, struct<b:bool>>", `{"300":{"b":true}}`,
			`map<int16, struct<a:bool, b:bool>> {"1":{"a":true,"b":null}} {"300":{"a":null,"b":true}}`},
		{"list<int8>", "[1]", "int8", "1", "!and theirs is int8"},
	} {
		t.Run(c.was+" then "+c.now, func(t *testing.T) {
			disk := testfs.NewDisk()
			succeed(t, appendTyped(t, disk, false, "v:"+c.was, `{"v":`+c.old+`}`))
			before := readColumn(t, disk, "v")
			err := appendTyped(t, disk, true, "V:"+c.now, `{"V":`+c.added+`}`)
			want := c.want
			if words, refused := strings.CutPrefix(want, "!"); !refused {
				succeed(t, err)
			} else if want = before; !errors.Is(err, hive.ErrMismatch) || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v, want a mismatch with %q", err, words)
			}
			if got := readColumn(t, disk, "v"); got != want {
				t.Errorf("it reads as %s, want %s", got, want)
			}
		})
	}
}

func TestAnAppendGoesByAnEvolvedFileWhereverItLies(t *testing.T) {
	disk := testfs.NewDisk()
	var days strings.Builder
	for day := range 40 {
		fmt.Fprintf(&days, `{"day":%d,"n":1}`+"\n", day)
	}
	succeed(t, appendTyped(t, disk, false, "day:int64, n:int64", days.String(), "day"))
	succeed(t, appendTyped(t, disk, true, "day:int64, n:float64, tip:string", `{"day":17,"n":0.5,"tip":"a"}`))
	// Neither the first file nor the newest is the evolved one.
	succeed(t, appendTyped(t, disk, false, "day:int64, n:int64", `{"day":39,"n":2}`))

	for _, evolve := range []bool{false, true} {
		for schema, row := range map[string]string{"n:int64": `"n":9007199254740993`, "n:int64, tip:int64": `"n":1,"tip":1`} {
			if err := appendTyped(t, disk, evolve, "day:int64, "+schema, `{"day":39,`+row+`}`); !errors.Is(err, hive.ErrMismatch) {
				t.Errorf("%s (evolve: %v) gave %v", row, evolve, err)
			}
		}
	}
	succeed(t, appendTyped(t, disk, false, "day:int64, n:float64, tip:string", `{"day":39,"n":2.5,"tip":"b"}`))
	if got := readColumn(t, disk, "n"); !strings.HasSuffix(got, " 1 2 2.5") {
		t.Errorf("n is %s", got)
	}
}

// lateRows lets another write go first, once its own has begun.
type lateRows struct {
	array.RecordReader
	first func()
}

func (r *lateRows) Next() bool {
	if first := r.first; first != nil {
		r.first = nil
		first()
	}
	return r.RecordReader.Next()
}

func TestEvolvesAtOnceAgree(t *testing.T) {
	for _, c := range []struct{ first, row, second, late, column, want string }{
		{"x:string", `"x":"a"`, "x:int64", `"x":1`, "x", `string null "a"`},
		{"x:int8", `"x":1`, "x:int16", `"x":300`, "x", "int16 null 1 300"},
		{"n:float64", `"n":0.5`, "n:int64", `"n":9007199254740993`, "n", "float64 1 0.5"},
		{"n:int64", `"n":9007199254740993`, "n:float64", `"n":0.5`, "n", "int64 1 9007199254740993"},
	} {
		disk := testfs.NewDisk()
		succeed(t, appendTyped(t, disk, false, "n:int64", `{"n":1}`))
		rows := &lateRows{typedRows(t, c.second, "{"+c.late+"}"), func() { succeed(t, appendTyped(t, disk, true, c.first, "{"+c.row+"}")) }}
		_, err := hive.Write(t.Context(), "/ds", rows, &hive.WriteOptions{FS: disk, Mode: hive.Append, Evolve: true})
		if got := readColumn(t, disk, c.column); got != c.want || err != nil && !errors.Is(err, hive.ErrMismatch) {
			t.Errorf("%s beside %s gave %v, and %s; want %s", c.second, c.first, err, got, c.want)
		}
	}
}

func TestStructsAppendToColumnsWithTheirWords(t *testing.T) {
	type page struct{ PageID int64 }
	type visit struct {
		UserID, ShopID int64
		Pages          []page
	}
	disk, opts := testfs.NewDisk(), &hive.WriteOptions{Mode: hive.Append, Evolve: true}
	opts.FS = disk
	succeed(t, appendTyped(t, disk, false, "user_id:int64, shop_id:int64, pages:list<struct<page_id:int64>>, a_bc:bool, ab_c:bool",
		`{"user_id":1,"shop_id":1,"pages":[]}`, "shop_id"))
	_, err := hive.WriteRows(t.Context(), "/ds", []visit{{2, 2, []page{{3}}}}, opts)
	succeed(t, err)
	got := []string{readColumn(t, disk, "user_id"), readColumn(t, disk, "pages")}
	if want := []string{"int64 1 2", `list<struct<page_id:int64>> [] [{"page_id":3}]`}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := hive.WriteRows(t.Context(), "/ds", []struct{ ShopID, ABC int }{{}}, opts); !errors.Is(err, hive.ErrMismatch) {
		t.Errorf("a field that two columns fit gave %v", err)
	}
}

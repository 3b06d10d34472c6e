package structs_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	other "github.com/parquet-go/parquet-go"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

type point struct {
	X    float64 `parquet:"x"`
	Name *string `parquet:"name"`
}

type Base struct {
	ID int64 `parquet:"id,delta"`
}

// common is what parquet-go can hold too.
type common struct {
	Base
	Flag    bool               `parquet:"flag"`
	Small   int8               `parquet:"small"`
	Large   uint64             `parquet:"large"`
	Text    string             `parquet:"text,dict,zstd"`
	Maybe   string             `parquet:"maybe,optional"`
	Blob    []byte             `parquet:"blob"`
	Key     [16]byte           `parquet:"key,uuid"`
	Count   *int32             `parquet:"count"`
	At      time.Time          `parquet:"at"`
	Micros  int64              `parquet:"micros,timestamp(microsecond)"`
	Days    int32              `parquet:"days,date"`
	Cents   int64              `parquet:"cents,decimal(2:18)"`
	Place   point              `parquet:"place"`
	Spot    *point             `parquet:"spot"`
	Path    []point            `parquet:"path,list"`
	Grid    [][]int32          `parquet:"grid,list"`
	Labels  map[string]float32 `parquet:"labels"`
	Skipped int                `parquet:"-"`
}

type everything struct {
	common
	Day     time.Time         `parquet:"day,date"`
	Clock   *time.Time        `parquet:"clock,timestamp(millisecond:local)"`
	Took    time.Duration     `parquet:"took"`
	OfDay   time.Duration     `parquet:"of_day,time(millisecond)"`
	Narrow  int               `parquet:"narrow,int(16)"`
	Wide    decimal128.Num    `parquet:"wide,decimal(4:38)"`
	Packed  [5]byte           `parquet:"packed,decimal(1:13)"`
	Spelled string            `parquet:"spelled,decimal(2:9)"`
	Price   float64           `parquet:"price,decimal(2:9)"`
	Address netip.Addr        `parquet:"address"`
	Token   string            `parquet:"token,uuid"`
	Doc     map[string]any    `parquet:"doc,json"`
	Null    sql.Null[int16]   `parquet:"null"`
	Absent  point             `parquet:"absent,optional"`
	Holes   []*bool           `parquet:"holes,optional"`
	Nested  map[int32][]point `parquet:"nested"`
	Stamps  []time.Time       `parquet:"stamps" parquet-element:",timestamp(microsecond)"`
}

func maybe[T any](r *rand.Rand, value T) *T { return model.Pick(r, nil, &value, &value) }

func several[T any](r *rand.Rand, one func() T) []T {
	values := make([]T, r.IntN(4))
	for i := range values {
		values[i] = one()
	}
	return values
}

func randomRows(seed, n int) (rows []everything) {
	r := model.Rand(seed)
	text := func() string {
		return strings.Repeat(model.Pick(r, "a", "ğ", "日本"), model.Pick(r, 0, 1, 2, 9, 9, 9, 2000*r.IntN(2)))
	}
	place := func() point { return point{r.NormFloat64(), maybe(r, text())} }
	for i := range n {
		e := everything{
			common: common{
				Base: Base{int64(i)}, Flag: r.IntN(2) == 0, Small: int8(r.Int()), Large: r.Uint64(), Text: text(), Maybe: text(),
				Blob: []byte("\xff" + text()), Key: [16]byte{3: byte(i)}, Count: maybe(r, r.Int32N(2)), At: time.Unix(0, int64(r.Uint64())).UTC(),
				Micros: r.Int64(), Days: r.Int32N(9999) - 5000, Cents: r.Int64N(1e18) - 5e17, Place: place(), Spot: maybe(r, place()),
				Path: several(r, place), Grid: several(r, func() []int32 { return several(r, r.Int32) }), Labels: map[string]float32{},
			},
			Day: time.Date(r.IntN(3000), 2, 28, 0, 0, 0, 0, time.UTC), Clock: maybe(r, time.UnixMilli(r.Int64N(1e14)-5e13).UTC()),
			Took: time.Duration(r.Uint64()), OfDay: time.Duration(r.IntN(86_400_000)) * time.Millisecond, Narrow: int(int16(r.Int())),
			Wide: decimal128.New(r.Int64N(1e9)-5e8, r.Uint64()), Packed: [5]byte{byte(r.Int()), 4: 7}, Spelled: fmt.Sprintf("-%d.05", i),
			Price: float64(r.IntN(1e6)) / 100, Address: netip.AddrFrom4([4]byte{10, 3: byte(i)}),
			Token: fmt.Sprintf("%08x-0000-4000-8000-0123456789ab", i), Doc: map[string]any{"a": text()},
			Null: model.Pick(r, sql.Null[int16]{}, sql.Null[int16]{Valid: true}, sql.Null[int16]{V: 5, Valid: true}), Absent: model.Pick(r, point{}, place()),
			Holes: model.Pick(r, nil, several(r, func() *bool { return maybe(r, r.IntN(2) == 0) })), Nested: map[int32][]point{},
			Stamps: several(r, func() time.Time { return time.UnixMicro(r.Int64N(1e16)).UTC() }),
		}
		for range r.IntN(3) {
			e.Labels[text()], e.Nested[r.Int32()] = r.Float32(), several(r, place)
		}
		rows = append(rows, e)
	}
	return rows
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func stored[T any](t testing.TB, rows []T, opts parquet.WriteOptions) (afero.Fs, fragment.Dataset) {
	t.Helper()
	files := afero.NewMemMapFs()
	must(hive.WriteRows(t.Context(), "/ds", rows, &hive.WriteOptions{FS: files, Parquet: opts}))(t)
	return files, must(hive.Open(t.Context(), "/ds", &hive.Options{FS: files}))(t)
}

func same[T any](t *testing.T, want, got []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		for field, value := range reflect.ValueOf(want[i]).Fields() {
			if g := reflect.ValueOf(got[i]).FieldByIndex(field.Index); field.IsExported() && !reflect.DeepEqual(value.Interface(), g.Interface()) {
				t.Fatalf("row %d, %s: got %#v, want %#v", i, field.Name, g, value)
			}
		}
		if !reflect.DeepEqual(want[i], got[i]) {
			t.Fatalf("row %d: got %+v, want %+v", i, got[i], want[i])
		}
	}
}

// scribbler overwrites each buffer that is freed, so that a row that points into one changes.
type scribbler struct{ memory.Allocator }

func (s scribbler) Free(b []byte) {
	for i := range b {
		b[i] = '#'
	}
	s.Allocator.Free(b)
}

func TestRowsComeBackAndOwnTheirMemory(t *testing.T) {
	for seed, n := range []int{0, 1, 9, 700, 700} {
		want := randomRows(seed, n)
		_, files := stored(t, want, parquet.WriteOptions{RowGroupRows: 300})
		// Reading a dataset in memory in small batches gives arrays that have offsets.
		for _, ds := range []fragment.Dataset{files, must(fragment.FromRows(want))(t)} {
			alloc := memory.NewCheckedAllocator(scribbler{mem.Recycler})
			s := scanner.New(ds, &scanner.Options{Allocator: alloc, BatchRows: []int{1000, 13}[seed%2^1]})
			var got []everything
			for row, err := range scanner.Rows[everything](t.Context(), s) {
				got = append(got, must(row, err)(t))
			}
			same(t, want, got)
			same(t, want, must(scanner.Collect[everything](t.Context(), s))(t))
			for range scanner.Rows[everything](t.Context(), s) {
				break
			}
			alloc.AssertSize(t, 0)
		}
	}
}

func TestAgreesWithParquetGo(t *testing.T) {
	var want []common
	for _, row := range randomRows(7, 200) {
		want = append(want, row.common)
	}
	files, _ := stored(t, want, parquet.WriteOptions{})
	ours := must(afero.ReadFile(files, "/ds/part-0.parquet"))(t)
	same(t, want, must(other.Read[common](bytes.NewReader(ours), int64(len(ours))))(t))

	var theirs bytes.Buffer
	must(0, other.Write(&theirs, want))(t)
	ds := must(hive.OpenReader(t.Context(), &theirs, nil))(t)
	defer ds.Close()
	same(t, want, must(scanner.Collect[common](t.Context(), scanner.New(ds, nil)))(t))
}

func TestTheFieldsAreTheProjection(t *testing.T) {
	rows := randomRows(1, 50)
	_, ds := stored(t, rows, parquet.WriteOptions{})
	type narrow struct {
		ID    int
		Place struct{ X float64 }
	}
	s := scanner.New(ds, nil)
	got := must(scanner.Collect[narrow](t.Context(), s))(t)
	if read := s.Stats().Values.Read; read != 2*50 || got[49].ID != 49 || got[49].Place.X != rows[49].Place.X {
		t.Errorf("read %d values, and the last row is %v", read, got[49])
	}
	s = scanner.New(ds, &scanner.Options{Columns: must(expr.ParseList("place, id + 1 AS id, text"))(t)})
	if got := must(scanner.Collect[narrow](t.Context(), s))(t); got[49].ID != 50 || got[49].Place.X != rows[49].Place.X {
		t.Errorf("with columns of its own, the last row is %v", got[49])
	}
}

// read returns what a column of some type and JSON values gives as the field V, or its error.
func read[T any](t *testing.T, typeName, values string) string {
	columnType := must(cell.ParseType(typeName))(t)
	arr, _, err := array.FromJSON(memory.DefaultAllocator, columnType, strings.NewReader(values))
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: columnType, Nullable: true}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{must(arr, err)(t)}, int64(arr.Len()))
	rows, err := scanner.Collect[struct{ V T }](t.Context(), scanner.New(fragment.FromBatches(schema, batch), nil))
	switch {
	case err == nil:
		return fmt.Sprint(rows)
	case errors.Is(err, scanner.ErrNull):
		return "null: " + err.Error()
	case errors.Is(err, scanner.ErrFieldType):
		return "type: " + err.Error()
	}
	return err.Error()
}

type level int

func (l *level) UnmarshalText(text []byte) error {
	*l = level(strings.Index("lmh", string(text)))
	if *l < 0 {
		return errors.New("no such level")
	}
	return nil
}

func TestWhatFits(t *testing.T) {
	type loop struct{ Next *loop }
	for i, c := range [][2]string{
		{read[int8](t, "int64", "[-128, 127]"), "[{-128} {127}]"},
		{read[int8](t, "int64", "[1, 128]"), `type: column "V" does not fit struct.V (int8): the int64 value 128 cannot be read as int8 without loss`},
		{read[uint](t, "int32", "[-1]"), "type: "},
		{read[int](t, "float64", "[1.5]"), "type: "},
		{read[float32](t, "float64", "[0.1]"), "type: "},
		{read[float64](t, "decimal(9,2)", `["1.10"]`), "[{1.1}]"},
		{read[string](t, "decimal(9,2)", `["1.10"]`), "[{1.10}]"},
		{read[[]*big.Rat](t, "list<decimal(9,2)>", `[["1.50"]]`), "[{[3/2]}]"},
		{read[int](t, "string", "[]"), `type: column "V" (string) does not fit struct.V (int)`},
		{read[string](t, "int64", "[1]"), "type: "},
		{read[int64](t, "date", "[]"), "type: column \"V\" (date) does not fit struct.V (int64); use time.Time"},
		{read[time.Duration](t, "int64", "[1]"), "[{1ns}]"},
		{read[time.Duration](t, "int32", "[1]"), "type: "},
		{read[int](t, "int64", "[1, 2, null]"), `null: row 3: column "V" has a null, and struct.V (int) cannot hold one`},
		{read[[]int](t, "list<int64>", "[null, [1, 2], [3, null]]"), `null: row 3: column "V[]" has a null`},
		{read[*int](t, "null", "[null]"), "[{<nil>}]"},
		{read[int](t, "null", "[null]"), "null: row 1"},
		{read[*struct{ A, B int }](t, "struct<a:int64>", "[]"), `type: struct.V.B (int) does not fit: there is no column "V.B"`},
		{read[level](t, "string", `["h"]`), "[{2}]"},
		{read[level](t, "string", `["l", "x"]`), "type: row 2: "},
		{read[[2]byte](t, "string", `["abc"]`), "type: "},
		{read[string](t, "dictionary<string, int8>", `["b", "a", "b"]`), "[{b} {a} {b}]"},
		{read[time.Time](t, "timestamp[s, +03:00]", "[0]"), "[{1970-01-01 03:00:00 +0300"},
		{read[chan int](t, "int64", "[]"), "type: struct.V (chan int) does not fit a column"},
		{read[loop](t, "int64", "[]"), "type: struct.V.Next (structs_test.loop) does not fit a column: it holds itself"},
	} {
		if !strings.HasPrefix(c[0], c[1]) {
			t.Errorf("case %d: got %s\nwant %s", i, c[0], c[1])
		}
	}
}

func refusal[T any](row T) error {
	_, err := fragment.FromRows([]T{row})
	return err
}

func TestWhatCannotBeWritten(t *testing.T) {
	type tooPrecise struct {
		V int64 `parquet:",decimal(2:3)"`
	}
	type tooNarrow struct {
		V int `parquet:",uint(8)"`
	}
	type misspelled struct {
		V int64 `parquet:",optinal"`
	}
	type unsuited struct {
		V string `parquet:",date"`
	}
	type twice struct {
		Base
		V int `parquet:"id"`
	}
	type hidden struct{ V int }
	for want, err := range map[string]error{
		"embeds the pointer":   refusal(struct{ *hidden }{}),
		"row 1: a nil pointer": refusal[*Base](nil),
		"row 1: tooPrecise.V (int64) does not fit the type decimal(3,2): -10.00 has too many digits": refusal(tooPrecise{-1000}),
		"256":                        refusal(tooNarrow{256}),
		`"optinal" is unknown`:       refusal(misspelled{}),
		"date does not suit":         refusal(unsuited{}),
		`named "id"`:                 refusal(twice{}),
		"out of range":               refusal(struct{ At time.Time }{}),
		"not UTF-8":                  refusal(struct{ S string }{"\xff"}),
		"needs the tag decimal":      refusal(struct{ N decimal128.Num }{}),
		"no exported field":          refusal(struct{ hidden int }{1}),
		"use a struct":               refusal(7),
		"a map's key cannot be null": refusal(struct{ M map[*int]int }{}),
	} {
		if !errors.Is(err, scanner.ErrFieldType) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestTagsThatAreRefused(t *testing.T) {
	type wrong struct {
		V int `parquet:",variant"`
	}
	for want, err := range map[string]error{
		"wrong.V (int) does not fit a column: the tag variant is not supported": refusal(wrong{}),
		"geometry is not supported": refusal(struct {
			V []byte `parquet:",geometry(OGC:CRS84)"`
		}{}),
		"with a colon": refusal(struct {
			V int64 `parquet:",decimal(2,18)"`
		}{}),
		`"date(day)" is unknown`: refusal(struct {
			V int32 `parquet:",date(day)"`
		}{}),
		"as in id(2)": refusal(struct {
			V int `parquet:",id(-1)"`
		}{}),
		"only a slice": refusal(struct {
			V int `parquet:",list"`
		}{}),
		"only a map": refusal(struct {
			V []int `parquet-key:",date"`
		}{}),
		"zstd and gzip contradict": refusal(struct {
			V int `parquet:",zstd,gzip"`
		}{}),
		"uuid does not suit": refusal(struct {
			V point `parquet:",uuid"`
		}{}),
		"use timestamp(": refusal(struct {
			V time.Time `parquet:",timestamp(second)"`
		}{}),
	} {
		if !errors.Is(err, scanner.ErrFieldType) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestWriteSeqCopiesEachRowAndIsAllOrNothing(t *testing.T) {
	type row struct{ B []byte }
	broken := errors.New("the source broke")
	write := func(files afero.Fs, end error) error {
		_, err := hive.WriteSeq(t.Context(), "/ds", func(yield func(row, error) bool) {
			reused := []byte{0}
			for i := range 40_000 {
				reused[0] = byte(i)
				if !yield(row{reused}, nil) {
					return
				}
			}
			yield(row{}, end)
		}, &hive.WriteOptions{FS: files, Mode: hive.Append})
		return err
	}
	files := afero.NewMemMapFs()
	must(0, write(files, nil))(t)
	if err := write(files, broken); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	ds := must(hive.Open(t.Context(), "/ds", &hive.Options{FS: files}))(t)
	rows := must(scanner.Collect[row](t.Context(), scanner.New(ds, nil)))(t)
	if len(rows) != 40_001 || rows[5].B[0] != 5 || rows[39_999].B[0] != 39_999%256 {
		t.Errorf("got %d rows, the sixth %v", len(rows), rows[5])
	}
}

type trip struct {
	ID   int64
	City string
	Fare *float64
	At   time.Time
}

func trips() []trip {
	rows := make([]trip, 1<<19)
	for i := range rows {
		rows[i] = trip{int64(i), fmt.Sprint("city ", i%300), new(float64(i % 977)), time.Unix(int64(i), 0)}
	}
	return rows
}

func BenchmarkRead(b *testing.B) {
	files, ds := stored(b, trips(), parquet.WriteOptions{Compression: parquet.Snappy})
	data := must(afero.ReadFile(files, "/ds/part-0.parquet"))(b)
	b.Run("dsscan", func(b *testing.B) {
		for b.Loop() {
			must(scanner.Collect[trip](b.Context(), scanner.New(ds, &scanner.Options{Threads: 1})))(b)
		}
	})
	b.Run("parquet-go", func(b *testing.B) {
		for b.Loop() {
			must(other.Read[trip](bytes.NewReader(data), int64(len(data))))(b)
		}
	})
}

func BenchmarkFromRows(b *testing.B) {
	rows := trips()
	for b.Loop() {
		must(fragment.FromRows(rows))(b)
	}
}

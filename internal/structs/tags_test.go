package structs_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	other "github.com/parquet-go/parquet-go"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// leaves describes the stored columns of a file.
func leaves(t *testing.T, data []byte) (described []string) {
	var visit func(c *other.Column)
	visit = func(c *other.Column) {
		text := fmt.Sprint(c.Path(), " optional=", c.Optional(), " repeated=", c.Repeated(), " id=", c.ID())
		if c.Leaf() {
			text += fmt.Sprint(" ", c.Type().Kind(), " ", c.Type().LogicalType())
		}
		described = append(described, text)
		for _, child := range c.Columns() {
			visit(child)
		}
	}
	visit(must(other.OpenFile(bytes.NewReader(data), int64(len(data))))(t).Root())
	return described
}

func fileOf[T any](t *testing.T, rows []T, opts parquet.WriteOptions) []byte {
	files, _ := stored(t, rows, opts)
	return must(afero.ReadFile(files, "/ds/part-0.parquet"))(t)
}

func bothRead[T any](t *testing.T, data []byte, want []T) {
	t.Helper()
	ds := must(hive.OpenReader(t.Context(), bytes.NewReader(data), nil))(t)
	defer ds.Close()
	if got, err := scanner.Collect[T](t.Context(), scanner.New(ds, nil)); !reflect.DeepEqual(got, want) {
		t.Errorf("dsscan reads %.500s, %v; want %.500s", fmt.Sprint(got), err, fmt.Sprint(want))
	}
	if got, err := other.Read[T](bytes.NewReader(data), int64(len(data))); !reflect.DeepEqual(got, want) {
		t.Errorf("parquet-go reads %.500s, %v; want %.500s", fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

// agree checks that both libraries give the rows the same schema, and read both files.
func agree[T any](t *testing.T, rows ...T) {
	t.Run(reflect.TypeFor[T]().String(), func(t *testing.T) {
		ours := fileOf(t, rows, parquet.WriteOptions{})
		var theirs bytes.Buffer
		must(0, other.Write(&theirs, rows))(t)
		if got, want := leaves(t, ours), leaves(t, theirs.Bytes()); !reflect.DeepEqual(got, want) {
			t.Errorf("the schema is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		bothRead(t, ours, rows)
		bothRead(t, theirs.Bytes(), rows)
	})
}

// spot has text methods, but also fields to store.
type spot struct{ X, Y int32 }

func (spot) MarshalText() ([]byte, error) { return []byte("somewhere"), nil }

func TestTagsMeanWhatTheyDoInParquetGo(t *testing.T) {
	type inner struct{ Deep string }
	type names struct {
		Plain   string
		Renamed string `parquet:"other name"`
		Gone    string `parquet:"-"`
		Gone2   string `parquet:"-,optional"`
		Dash    string `parquet:"-,"`
		Proto   string `protobuf:"bytes,1,opt,name=proto_name,proto3"`
		Spaced  string `parquet:"spaced, optional"`
		Base    `parquet:"ignored"`
		inner
		Spot spot `parquet:",id(7)"`
	}
	agree(t, names{Plain: "a", Renamed: "b", Dash: "c", Proto: "d", Base: Base{1}, inner: inner{"e"}, Spot: spot{1, 2}})
	agree(t, &inner{"a"}, &inner{"b"})

	type optionals struct {
		B bool             `parquet:",optional"`
		N int32            `parquet:",optional"`
		F float64          `parquet:",optional"`
		X []byte           `parquet:",optional"`
		T time.Time        `parquet:",optional"`
		S inner            `parquet:",optional"`
		M map[string]int32 `parquet:",optional"`
		P *string          `parquet:",optional"`
	}
	at := time.Date(2031, 3, 1, 12, 30, 0, 5e6, time.UTC)
	agree(t, optionals{}, optionals{true, 1, 2, []byte("x"), at, inner{"s"}, map[string]int32{"a": 0}, new("")})

	type lists struct {
		L     []int32         `parquet:",list,id(1)" parquet-element:",id(2)"`
		Maybe []string        `parquet:",list,optional"`
		Holes []string        `parquet:",list" parquet-element:",optional"`
		Times []time.Time     `parquet:",list" parquet-element:",timestamp(microsecond)"`
		Keyed map[int64]int32 `parquet-key:",timestamp" parquet-value:",date"`
	}
	agree(t, lists{[]int32{1}, nil, []string{"", "a"}, []time.Time{at}, map[int64]int32{5: 6}},
		lists{[]int32{}, []string{}, []string{}, []time.Time{}, map[int64]int32{}})
	type bare struct {
		N []int32 `parquet:",id(3)"`
		S []inner
		O []string `parquet:",optional"`
	}
	agree(t, bare{[]int32{1, 2}, []inner{{"a"}, {"b"}}, []string{"a", "b"}}, bare{[]int32{}, []inner{}, []string{}})

	type stamps struct {
		Default time.Time  `parquet:",timestamp"`
		Empty   time.Time  `parquet:",timestamp()"`
		Nanos   *time.Time `parquet:",timestamp(nanosecond:utc)"`
		Local   time.Time  `parquet:",timestamp(microsecond:local)"`
		Ticks   *int64     `parquet:",timestamp(millisecond:local)"`
		Days    *int32     `parquet:",date"`
	}
	agree(t, stamps{at, at, &at, at, new(int64(-5)), new(int32(-5))}, stamps{Default: at, Empty: at, Local: at})
	type clock struct {
		Took   time.Duration
		Nanos  time.Duration `parquet:",time"`
		Millis int32         `parquet:",time(millisecond)"`
		Micros int64         `parquet:",time(microsecond:local)"`
	}
	agree(t, clock{-time.Hour, time.Hour + 1, 5, 6})

	type decimals struct {
		Small int32   `parquet:",decimal(2:9)"`
		Large *int64  `parquet:",decimal(0:18)"`
		Array [9]byte `parquet:",decimal(4:20)"`
		Slice []byte  `parquet:",decimal(4:20)"`
	}
	agree(t, decimals{-1250, new(int64(7)), [9]byte{0xff, 8: 1}, []byte{1, 8: 2}})
	type short struct {
		Array [5]byte `parquet:",decimal(1:10)"`
		Eight [8]byte `parquet:",decimal(0:18)"`
	}
	agree(t, short{[5]byte{1, 4: 2}, [8]byte{0xff, 7: 3}})

	type texts struct {
		Enum  string         `parquet:",enum"`
		Bytes string         `parquet:",bytes"`
		Text  []byte         `parquet:",string"`
		Raw   string         `parquet:",json"`
		Doc   map[string]any `parquet:",json"`
		Rec   inner          `parquet:",json"`
	}
	agree(t, texts{"a", "\xff", []byte("ğ"), `{"a": 1}`, map[string]any{"a": "<"}, inner{"x"}})
	type widths struct {
		Int    int
		Narrow int   `parquet:",int(16)"`
		Sign   int64 `parquet:",uint(32)"`
		Byte   uint8
	}
	agree(t, widths{-1, -2, 1 << 31, 200})
}

// parquet-go documents these tags, but its own generic writer garbles them.
func TestParquetGoReadsWhatItCannotWrite(t *testing.T) {
	type row struct {
		Octets []byte        `parquet:",list"`
		Day    time.Time     `parquet:",date"`
		OfDay  time.Duration `parquet:",time(millisecond)"`
		ID     string        `parquet:",uuid"`
		Wide   *int8         `parquet:",int(64)"`
	}
	rows := []row{{[]byte{1, 200}, time.Date(2031, 3, 1, 0, 0, 0, 0, time.UTC), time.Hour, "00000001-0000-4000-8000-0123456789ab", new(int8(-3))}}
	bothRead(t, fileOf(t, rows, parquet.WriteOptions{}), rows)
}

func TestATimeKeepsItsInstantAndADateItsDay(t *testing.T) {
	type row struct {
		At  time.Time `parquet:",timestamp(millisecond:local)"`
		Day time.Time `parquet:",date"`
	}
	midnight := time.Date(2031, 3, 1, 0, 0, 0, 0, time.FixedZone("", 3*3600))
	bothRead(t, fileOf(t, []row{{midnight, midnight}}, parquet.WriteOptions{}), []row{{midnight.UTC(), time.Date(2031, 3, 1, 0, 0, 0, 0, time.UTC)}})
}

func TestTagsChooseCodecsAndEncodings(t *testing.T) {
	type row struct {
		Free  int64
		Plain int64    `parquet:",plain,snappy"`
		Dict  int64    `parquet:",dict,gzip"`
		Small int32    `parquet:",delta,brotli"`
		Large uint64   `parquet:",delta,optional,lz4"`
		Text  string   `parquet:",delta,optional,uncompressed"`
		Fixed [3]byte  `parquet:",delta"`
		Float *float64 `parquet:",split,zstd"`
		Items []int32  `parquet:",list,gzip" parquet-element:",split"`
	}
	r, rows := model.Rand(1), make([]row, 1000)
	for i := range rows {
		rows[i] = row{Dict: r.Int64(), Small: int32(r.Uint32()), Fixed: [3]byte{1, byte(i / 9), byte(r.Int())}, Items: several(r, r.Int32)}
		if i/200%2 == 1 { // the other pages hold only nulls
			rows[i].Large, rows[i].Text, rows[i].Float = r.Uint64(), model.Pick(r, "", "a", fmt.Sprint("a long common start ", i)), maybe(r, r.Float64())
		}
	}
	data := fileOf(t, rows, parquet.WriteOptions{PageRows: 100, CompressionLevel: 15})
	bothRead(t, data, rows)

	file := must(other.OpenFile(bytes.NewReader(data), int64(len(data))))(t)
	var got []string
	for _, chunk := range file.Metadata().RowGroups[0].Columns {
		m := chunk.MetaData
		got = append(got, fmt.Sprint(m.EncodingStats[len(m.EncodingStats)-1].Encoding, " ", m.Codec))
	}
	want := []string{
		"RLE_DICTIONARY ZSTD", "PLAIN SNAPPY", "RLE_DICTIONARY GZIP", "DELTA_BINARY_PACKED BROTLI", "DELTA_BINARY_PACKED LZ4_RAW",
		"DELTA_BYTE_ARRAY UNCOMPRESSED", "DELTA_BYTE_ARRAY ZSTD", "BYTE_STREAM_SPLIT ZSTD", "BYTE_STREAM_SPLIT GZIP",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}

	type unsuited struct {
		V float64 `parquet:",delta"`
	}
	_, err := hive.WriteRows(t.Context(), "/ds", []unsuited{{}}, &hive.WriteOptions{FS: afero.NewMemMapFs()})
	if !errors.Is(err, format.ErrUnsupported) || !strings.Contains(err.Error(), `column "V"`) || !strings.Contains(err.Error(), "delta") {
		t.Errorf("got %v", err)
	}
}

func TestTagsHoldInAnAppendToPartitions(t *testing.T) {
	type row struct {
		Key  int64 `parquet:",delta"`
		Tags []string
	}
	opts := &hive.WriteOptions{FS: afero.NewMemMapFs(), PartitionBy: []string{"Key"}, Mode: hive.Append}
	for range 2 {
		must(hive.WriteRows(t.Context(), "/ds", []row{{1, []string{"a", "b"}}, {2, nil}}, opts))(t)
	}
	type rest struct{ Tags []string }
	bothRead(t, must(afero.ReadFile(opts.FS, "/ds/Key=1/part-1.parquet"))(t), []rest{{[]string{"a", "b"}}})
}

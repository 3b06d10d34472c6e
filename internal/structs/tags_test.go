package structs_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	other "github.com/parquet-go/parquet-go"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

// leaves describes the stored columns of a file.
func leaves(t *testing.T, data []byte) (described []string) {
	var visit func(c *other.Column)
	visit = func(c *other.Column) {
		text := fmt.Sprint(c.Path(), " optional=", c.Optional(), " id=", c.ID())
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

func agree[T any](t *testing.T, rows ...T) {
	t.Run(reflect.TypeFor[T]().String(), func(t *testing.T) {
		files, _ := stored(t, rows, parquet.WriteOptions{})
		ours := must(afero.ReadFile(files, "/ds/part-0.parquet"))(t)
		var theirs bytes.Buffer
		must(0, other.Write(&theirs, rows))(t)
		if a, b := leaves(t, ours), leaves(t, theirs.Bytes()); !reflect.DeepEqual(a, b) {
			for i := range min(len(a), len(b)) {
				if a[i] != b[i] {
					t.Errorf("ours %s\ntheirs %s", a[i], b[i])
				}
			}
		}
		for writer, data := range map[string][]byte{"dsscan": ours, "parquet-go": theirs.Bytes()} {
			ds := must(hive.OpenReader(t.Context(), bytes.NewReader(data), nil))(t)
			defer ds.Close()
			if got, err := scanner.Collect[T](t.Context(), scanner.New(ds, nil)); !reflect.DeepEqual(got, rows) {
				t.Errorf("dsscan reads the file of %s as\n%+v, %v; want\n%+v", writer, got, err, rows)
			}
			if got, err := other.Read[T](bytes.NewReader(data), int64(len(data))); !reflect.DeepEqual(got, rows) {
				t.Errorf("parquet-go reads the file of %s as\n%+v, %v; want\n%+v", writer, got, err, rows)
			}
		}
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
	type octets struct {
		V []byte `parquet:",list"`
	}
	agree(t, octets{[]byte{1, 200}})
	type bare struct {
		N []int32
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
	type day struct {
		V time.Time `parquet:",date"`
	}
	agree(t, day{at.Truncate(24 * time.Hour)})
	type clock struct {
		Took   time.Duration
		Nanos  time.Duration `parquet:",time"`
		Millis int32         `parquet:",time(millisecond)"`
		Micros int64         `parquet:",time(microsecond:local)"`
	}
	agree(t, clock{-time.Hour, time.Hour + 1, 5, 6})
	type coarse struct {
		V time.Duration `parquet:",time(millisecond)"`
	}
	agree(t, coarse{time.Hour})

	type decimals struct {
		Small int32   `parquet:",decimal(2:9)"`
		Large *int64  `parquet:",decimal(0:18)"`
		Few   int64   `parquet:",decimal(0:3)"`
		Array [9]byte `parquet:",decimal(4:20)"`
		Slice []byte  `parquet:",decimal(4:20)"`
	}
	agree(t, decimals{-1250, new(int64(7)), -999, [9]byte{0xff, 8: 1}, []byte{1, 8: 2}})
	type short struct {
		Array [5]byte `parquet:",decimal(1:10)"`
	}
	agree(t, short{[5]byte{1, 4: 2}})

	type texts struct {
		Enum  string         `parquet:",enum"`
		Bytes string         `parquet:",bytes"`
		Text  []byte         `parquet:",string"`
		ID    string         `parquet:",uuid"`
		Raw   string         `parquet:",json"`
		Doc   map[string]any `parquet:",json"`
		Rec   inner          `parquet:",json"`
	}
	agree(t, texts{"a", "\xff", []byte("ğ"), "00000001-0000-4000-8000-0123456789ab", `{"a": 1}`, map[string]any{"a": "<"}, inner{strings.Repeat("x", 3)}})
	type widths struct {
		Int    int
		Narrow int   `parquet:",int(16)"`
		Wide   *int8 `parquet:",int(64)"`
		Sign   int64 `parquet:",uint(32)"`
		Byte   uint8
	}
	agree(t, widths{-1, -2, new(int8(-3)), 1 << 31, 200})
}

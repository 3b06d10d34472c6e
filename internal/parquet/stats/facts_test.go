package stats

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

func leafOf(physical meta.Type, width int, storage arrow.DataType, logical meta.Logical) *schema.Leaf {
	return &schema.Leaf{TopLevel: true, Max: schema.Levels{Def: 1}, Physical: physical, Width: width, Storage: storage, Logical: logical}
}

var (
	tiny    = leafOf(meta.Int32, 4, arrow.PrimitiveTypes.Int8, meta.Logical{})
	natural = leafOf(meta.Int32, 4, arrow.PrimitiveTypes.Uint32, meta.Logical{})
	double  = leafOf(meta.Double, 8, arrow.PrimitiveTypes.Float64, meta.Logical{})
	text    = leafOf(meta.ByteArray, 0, arrow.BinaryTypes.String, meta.Logical{Kind: meta.String})
	shape   = leafOf(meta.ByteArray, 0, arrow.BinaryTypes.Binary, meta.Logical{Kind: 17})
	money   = leafOf(meta.FixedLenByteArray, 1, &arrow.Decimal128Type{Precision: 2}, meta.Logical{Kind: meta.Decimal, Precision: 2})
)

func i32(v int32) []byte   { return binary.LittleEndian.AppendUint32(nil, uint32(v)) }
func f64(v float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v)) }

func TestWhichBoundsAreTrusted(t *testing.T) {
	const cpp, parquetGo = "parquet-cpp-arrow version 25.0.0", "github.com/parquet-go/parquet-go version 0.32.0(build )"
	modern := func(low, high []byte) meta.Statistics { return meta.Statistics{Min: low, Max: high, NaNs: -1} }
	legacy := func(low, high []byte) meta.Statistics { return meta.Statistics{LegacyMin: low, LegacyMax: high} }
	a, b := []byte("a"), []byte("b")
	for name, c := range map[string]struct {
		leaf      *schema.Leaf
		writer    string
		order     meta.Order
		stats     meta.Statistics
		low, high any
	}{
		"plain":                       {tiny, cpp, meta.TypeOrder, modern(i32(-3), i32(4)), int64(-3), int64(4)},
		"reversed":                    {tiny, cpp, meta.TypeOrder, modern(i32(4), i32(-3)), nil, nil},
		"outside the type":            {tiny, cpp, meta.TypeOrder, modern(i32(0), i32(300)), nil, nil},
		"wrong length":                {tiny, cpp, meta.TypeOrder, modern(a, b), nil, nil},
		"unknown order":               {tiny, cpp, 9, modern(i32(1), i32(2)), nil, nil},
		"legacy signed":               {tiny, "", meta.NoOrder, legacy(i32(-3), i32(4)), int64(-3), int64(4)},
		"unsigned":                    {natural, cpp, meta.TypeOrder, modern(i32(1), i32(-1)), uint64(1), uint64(math.MaxUint32)},
		"legacy unsigned":             {natural, cpp, meta.TypeOrder, legacy(i32(1), i32(2)), nil, nil},
		"NaN":                         {double, cpp, meta.TypeOrder, modern(f64(1), f64(math.NaN())), nil, nil},
		"NaN may hide values":         {double, parquetGo, meta.TypeOrder, modern(f64(1), f64(2)), nil, nil},
		"text":                        {text, cpp, meta.TypeOrder, modern(a, b), "a", "b"},
		"text in no order":            {text, cpp, meta.NoOrder, modern(a, b), nil, nil},
		"text from DuckDB":            {text, "DuckDB version v1.1.0 (build x)", meta.NoOrder, modern(a, b), "a", "b"},
		"legacy text":                 {text, cpp, meta.TypeOrder, legacy(a, b), nil, nil},
		"legacy constant text":        {text, "parquet-mr version 1.12.0", meta.NoOrder, legacy(a, a), "a", "a"},
		"text from parquet-mr":        {text, "parquet-mr version 1.6.0 (build x)", meta.NoOrder, legacy(a, a), nil, nil},
		"cut maximum":                 {text, cpp, meta.TypeOrder, meta.Statistics{Min: a, Max: []byte("a\xff"), MaxExact: meta.No}, "a", "b"},
		"geometry":                    {shape, cpp, meta.TypeOrder, modern(a, b), nil, nil},
		"decimal":                     {money, cpp, meta.TypeOrder, modern([]byte{0xff}, []byte{5}), decimal128.FromI64(-1), decimal128.FromI64(5)},
		"decimal from Arrow 3":        {money, "parquet-cpp version 1.5.1-SNAPSHOT", meta.TypeOrder, modern([]byte{1}, []byte{5}), nil, nil},
		"decimal from Polars":         {money, "Polars", meta.TypeOrder, modern([]byte{1}, []byte{5}), nil, nil},
		"Polars omits pages with NaN": {double, "Polars", meta.TypeOrder, modern(f64(1), f64(2)), nil, nil},
		"decimal ordered as raw":      {money, parquetGo, meta.TypeOrder, modern([]byte{1}, []byte{5}), nil, nil},
	} {
		got := Column{c.leaf, &meta.Chunk{Values: 10, Stats: c.stats}, c.order, FaultsOf(c.writer)}.Chunk()
		if got.Min != c.low || got.Max != c.high {
			t.Errorf("%s: %v to %v, want %v to %v", name, got.Min, got.Max, c.low, c.high)
		}
	}
}

func TestNullCountsMustBePresentAndConsistent(t *testing.T) {
	judge := Column{Leaf: tiny, Order: meta.TypeOrder}
	for _, c := range []struct {
		stats            meta.Statistics
		noNulls, allNull bool
	}{
		{meta.Statistics{Nulls: -1}, false, false},
		{meta.Statistics{Nulls: 0}, true, false},
		{meta.Statistics{Nulls: 10}, false, true},
		{meta.Statistics{Nulls: 10, Min: i32(1), Max: i32(2)}, false, false},
	} {
		judge.Stored = &meta.Chunk{Values: 10, Stats: c.stats}
		if got := judge.Chunk(); got.NoNulls != c.noNulls || got.AllNull != c.allNull {
			t.Errorf("%+v gives %+v", c.stats, got)
		}
	}
	none := [][]byte{{}, {}}
	index := &meta.ColumnIndex{NullPage: []bool{true, true}, Min: none, Max: none, Nulls: []int64{10, 0}}
	if first, second := judge.Page(index, 0, 10), judge.Page(index, 1, 10); !first.AllNull || second != (expr.Facts{}) {
		t.Errorf("null pages give %+v and %+v", first, second)
	}
}

package model

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Batch returns all the rows as one batch, which the caller releases. A nil allocator is Go's.
func (t *Table) Batch(alloc memory.Allocator) arrow.RecordBatch {
	columns := make([]arrow.Array, t.Schema.NumFields())
	for i := range columns {
		columns[i] = Array(alloc, t.Schema.Field(i).Type, t.column(i))
		defer columns[i].Release()
	}
	return array.NewRecordBatch(t.Schema, columns, int64(len(t.Rows)))
}

// Batches cuts the rows into batches of random sizes up to most, some of them empty, and many of
// them slices with an offset. The caller releases them, as [Release] does.
func (t *Table) Batches(alloc memory.Allocator, r *rand.Rand, most int) []arrow.RecordBatch {
	var batches []arrow.RecordBatch
	for start := 0; start < len(t.Rows); {
		n := min(r.IntN(most+1), len(t.Rows)-start)
		before := min(start, r.IntN(2)*r.IntN(70))
		wider := t.Slice(start-before, before+n+r.IntN(3)).Batch(alloc)
		batches = append(batches, wider.NewSlice(int64(before), int64(before+n)))
		wider.Release()
		start += n
	}
	return batches
}

// Reader is Batches as a reader, which the caller releases.
func (t *Table) Reader(alloc memory.Allocator, r *rand.Rand, most int) array.RecordReader {
	batches := t.Batches(alloc, r, most)
	defer Release(batches)
	reader, err := array.NewRecordReader(t.Schema, batches)
	if err != nil {
		panic(err)
	}
	return reader
}

// Release releases every batch.
func Release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}

// FromBatches copies the batches' rows. A nil schema is that of the first batch.
func FromBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) *Table {
	t := &Table{Schema: schema}
	for _, batch := range batches {
		t.Append(batch)
	}
	return t
}

// Collect copies the rows of a sequence, up to its first error. It releases no batch.
// The schema is that of the first batch, or nil if there is none.
func Collect(batches iter.Seq2[arrow.RecordBatch, error]) (*Table, error) {
	t := &Table{}
	for batch, err := range batches {
		if err != nil {
			return t, err
		}
		t.Append(batch)
	}
	return t, nil
}

// Append copies a batch's rows to the end of t, and takes its schema if t has none.
func (t *Table) Append(batch arrow.RecordBatch) {
	if t.Schema == nil {
		t.Schema = batch.Schema()
	}
	for i := range int(batch.NumRows()) {
		row := make(Row, batch.NumCols())
		for c, column := range batch.Columns() {
			row[c] = valueAt(column, i)
		}
		t.Rows = append(t.Rows, row)
	}
}

// Values copies the values of an array.
func Values(arr arrow.Array) []any { return valuesIn(arr, 0, int64(arr.Len())) }

func valuesIn(arr arrow.Array, start, end int64) []any {
	values := make([]any, 0, end-start)
	for i := start; i < end; i++ {
		values = append(values, valueAt(arr, int(i)))
	}
	return values
}

func valueAt(arr arrow.Array, i int) any {
	if arr.DataType().ID() == arrow.NULL || arr.IsNull(i) {
		return nil
	}
	switch a := arr.(type) {
	case array.ExtensionArray:
		return valueAt(a.Storage(), i)
	case *array.Dictionary:
		return valueAt(a.Dictionary(), a.GetValueIndex(i))
	case *array.Boolean:
		return a.Value(i)
	case *array.Int8:
		return int64(a.Value(i))
	case *array.Int16:
		return int64(a.Value(i))
	case *array.Int32:
		return int64(a.Value(i))
	case *array.Int64:
		return a.Value(i)
	case *array.Uint8:
		return uint64(a.Value(i))
	case *array.Uint16:
		return uint64(a.Value(i))
	case *array.Uint32:
		return uint64(a.Value(i))
	case *array.Uint64:
		return a.Value(i)
	case *array.Float16:
		return fromHalf(a.Value(i).Uint16())
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	case *array.Decimal32:
		return decimal128.FromI64(int64(a.Value(i)))
	case *array.Decimal64:
		return decimal128.FromI64(int64(a.Value(i)))
	case *array.Decimal128:
		return a.Value(i)
	case *array.Decimal256:
		return a.Value(i)
	case *array.Date32:
		return int64(a.Value(i))
	case *array.Date64:
		return int64(a.Value(i))
	case *array.Time32:
		return int64(a.Value(i))
	case *array.Time64:
		return int64(a.Value(i))
	case *array.Timestamp:
		return int64(a.Value(i))
	case *array.Duration:
		return int64(a.Value(i))
	case interface{ Value(int) string }:
		return strings.Clone(a.Value(i))
	case interface{ Value(int) []byte }:
		return string(a.Value(i))
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		return valuesIn(a.ListValues(), start, end)
	case *array.Struct:
		fields := make([]any, a.NumField())
		for f := range fields {
			fields[f] = valueAt(a.Field(f), i)
		}
		return fields
	}
	panic(fmt.Sprintf("model: cannot read %v", arr.DataType()))
}

// Array builds an array, which the caller releases. A nil allocator is Go's.
func Array(alloc memory.Allocator, t arrow.DataType, values []any) arrow.Array {
	if alloc == nil {
		alloc = memory.NewGoAllocator()
	}
	if t, ok := t.(*arrow.DictionaryType); ok {
		return dictionaryArray(alloc, t, values)
	}
	builder := array.NewBuilder(alloc, t)
	defer builder.Release()
	for _, v := range values {
		appendValue(builder, v)
	}
	return builder.NewArray()
}

func dictionaryArray(alloc memory.Allocator, t *arrow.DictionaryType, values []any) arrow.Array {
	var entries []any
	codes, seen := make([]any, len(values)), map[string]int{}
	for i, v := range values {
		if v == nil {
			continue
		}
		code, ok := seen[Show(v)]
		if !ok {
			code, entries = len(entries), append(entries, v)
			seen[Show(v)] = code
		}
		codes[i] = int64(code)
		if arrow.IsUnsignedInteger(t.IndexType.ID()) {
			codes[i] = uint64(code)
		}
	}
	indices, dictionary := Array(alloc, t.IndexType, codes), Array(alloc, t.ValueType, entries)
	defer indices.Release()
	defer dictionary.Release()
	return array.NewDictionaryArray(t, indices, dictionary)
}

func appendValue(builder array.Builder, v any) {
	if v == nil {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(v.(bool))
	case *array.Int8Builder:
		b.Append(int8(v.(int64)))
	case *array.Int16Builder:
		b.Append(int16(v.(int64)))
	case *array.Int32Builder:
		b.Append(int32(v.(int64)))
	case *array.Int64Builder:
		b.Append(v.(int64))
	case *array.Uint8Builder:
		b.Append(uint8(v.(uint64)))
	case *array.Uint16Builder:
		b.Append(uint16(v.(uint64)))
	case *array.Uint32Builder:
		b.Append(uint32(v.(uint64)))
	case *array.Uint64Builder:
		b.Append(v.(uint64))
	case *array.Float16Builder:
		b.Append(float16.FromBits(toHalf(v.(float64))))
	case *array.Float32Builder:
		b.Append(float32(v.(float64)))
	case *array.Float64Builder:
		b.Append(v.(float64))
	case *array.Decimal32Builder:
		b.Append(decimal.Decimal32(unscaled(v).Int64()))
	case *array.Decimal64Builder:
		b.Append(decimal.Decimal64(unscaled(v).Int64()))
	case *array.Decimal128Builder:
		b.Append(v.(decimal128.Num))
	case *array.Decimal256Builder:
		b.Append(v.(decimal256.Num))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.(int64)))
	case *array.Date64Builder:
		b.Append(arrow.Date64(v.(int64)))
	case *array.Time32Builder:
		b.Append(arrow.Time32(v.(int64)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(v.(int64)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.(int64)))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v.(int64)))
	case interface{ Append(string) }:
		b.Append(v.(string))
	case interface{ Append([]byte) }:
		b.Append([]byte(v.(string)))
	case *array.StructBuilder:
		b.Append(true)
		for f, field := range v.([]any) {
			appendValue(b.FieldBuilder(f), field)
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, entry := range v.([]any) {
			appendValue(b.KeyBuilder(), entry.([]any)[0])
			appendValue(b.ItemBuilder(), entry.([]any)[1])
		}
	case array.ListLikeBuilder:
		b.Append(true)
		for _, element := range v.([]any) {
			appendValue(b.ValueBuilder(), element)
		}
	default:
		panic(fmt.Sprintf("model: cannot build %v", builder.Type()))
	}
}

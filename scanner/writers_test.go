package scanner_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	arrowpq "github.com/apache/arrow-go/v18/parquet"
	arrowcodec "github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func coin(r *rand.Rand) bool { return r.IntN(2) == 0 }

// withArrowGo writes a table with arrow-go's writer, tuned at random.
func withArrowGo(r *rand.Rand, t *model.Table) []byte {
	codecs := arrowcodec.Codecs
	props := []arrowpq.WriterProperty{
		arrowpq.WithCompression(model.Pick(r, codecs.Uncompressed, codecs.Snappy, codecs.Snappy, codecs.Zstd, codecs.Gzip, codecs.Lz4Raw)),
		arrowpq.WithDataPageVersion(model.Pick(r, arrowpq.DataPageV1, arrowpq.DataPageV2)),
		arrowpq.WithDataPageSize(model.Pick[int64](r, 64, 1000, 1<<20)),
		arrowpq.WithBatchSize(model.Pick[int64](r, 7, 100, 1024)),
		arrowpq.WithDictionaryPageSizeLimit(model.Pick[int64](r, 100, 1<<20)),
		arrowpq.WithMaxRowGroupLength(model.Pick[int64](r, 50, 400, 1<<20)),
		arrowpq.WithStats(r.IntN(8) > 0),
		arrowpq.WithPageIndexEnabled(coin(r)),
	}
	for _, field := range t.Schema.Fields() {
		e := arrowpq.Encodings
		choices := []arrowpq.Encoding{e.Plain}
		switch id := field.Type.ID(); {
		case arrow.IsInteger(id) || id == arrow.DATE32 || id == arrow.TIMESTAMP:
			choices = append(choices, e.DeltaBinaryPacked, e.ByteStreamSplit)
		case arrow.IsFloating(id):
			choices = append(choices, e.ByteStreamSplit)
		case id == arrow.STRING || id == arrow.BINARY:
			choices = append(choices, e.DeltaByteArray, e.DeltaLengthByteArray)
		}
		if coin(r) {
			props = append(props, arrowpq.WithDictionaryFor(field.Name, false), arrowpq.WithEncodingFor(field.Name, model.Pick(r, choices...)))
		}
		if len(choices) > 1 && r.IntN(3) == 0 {
			props = append(props, arrowpq.WithBloomFilterEnabledFor(field.Name, true), arrowpq.WithBloomFilterNDVFor(field.Name, 500))
		}
	}
	var file bytes.Buffer
	w := must(pqarrow.NewFileWriter(t.Schema, &file, arrowpq.NewWriterProperties(props...), pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	batch := t.Batch(nil)
	defer batch.Release()
	check(w.Write(batch))
	check(w.Close())
	return file.Bytes()
}

// parquetGoTypes are those that withParquetGo can write.
func parquetGoTypes() []arrow.DataType {
	p := arrow.PrimitiveTypes
	return []arrow.DataType{arrow.FixedWidthTypes.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint32, p.Uint64, p.Float32, p.Float64,
		p.Date32, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, &arrow.TimestampType{Unit: arrow.Microsecond},
		&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.Decimal128Type{Precision: 30, Scale: 4}}
}

// withParquetGo writes a flat table with parquet-go's writer, tuned at random. It orders the columns by name.
func withParquetGo(r *rand.Rand, t *model.Table) []byte {
	group, fallsBack := pq.Group{}, coin(r)
	var blooms []pq.BloomFilterColumn
	for _, field := range t.Schema.Fields() {
		node := nodeOf(field.Type)
		choices := []encoding.Encoding{&pq.Plain, &pq.RLEDictionary}
		switch node.Type().Kind() {
		case pq.Boolean:
			choices = choices[:1]
		case pq.Int32, pq.Int64:
			choices = append(choices, &pq.DeltaBinaryPacked)
		case pq.Float, pq.Double:
			choices = append(choices, &pq.ByteStreamSplit)
		case pq.ByteArray:
			choices = append(choices, &pq.DeltaByteArray, &pq.DeltaLengthByteArray)
		}
		group[field.Name] = pq.Optional(pq.Encoded(node, model.Pick(r, choices...)))
		if len(choices) > 1 && r.IntN(3) == 0 {
			blooms = append(blooms, pq.SplitBlockFilter(10, field.Name))
		}
	}
	schema := pq.NewSchema("table", group)
	options := []pq.WriterOption{schema, pq.BloomFilters(blooms...),
		pq.Compression(model.Pick[compress.Codec](r, &pq.Uncompressed, &pq.Snappy, &pq.Zstd, &pq.Lz4Raw, &pq.Brotli)),
		pq.DataPageVersion(1 + r.IntN(2)), pq.DataPageStatistics(coin(r)),
		pq.PageBufferSize(model.Pick(r, 64, 1000, 1<<16)), pq.MaxRowsPerRowGroup(model.Pick[int64](r, 50, 400, 1<<20))}
	if fallsBack {
		options = append(options, pq.DictionaryMaxBytes(100))
	}
	var file bytes.Buffer
	w := pq.NewWriter(&file, options...)
	for _, row := range t.Rows {
		var values pq.Row
		for i, field := range schema.Fields() {
			if value := row[t.Index(field.Name())]; value == nil {
				values = append(values, pq.NullValue().Level(0, 0, i))
			} else {
				values = append(values, valueOf(value, field.Type().Kind()).Level(0, 1, i))
			}
		}
		must(w.WriteRows([]pq.Row{values}))
	}
	check(w.Close())
	return file.Bytes()
}

func nodeOf(t arrow.DataType) pq.Node {
	switch id := t.ID(); {
	case arrow.IsSignedInteger(id):
		return pq.Int(t.(arrow.FixedWidthDataType).BitWidth())
	case arrow.IsUnsignedInteger(id):
		return pq.Uint(t.(arrow.FixedWidthDataType).BitWidth())
	case id == arrow.DECIMAL128:
		d := t.(*arrow.Decimal128Type)
		if d.Precision <= 9 {
			return pq.Decimal(int(d.Scale), int(d.Precision), pq.Int32Type)
		}
		return pq.Decimal(int(d.Scale), int(d.Precision), pq.FixedLenByteArrayType(16))
	}
	return map[arrow.Type]pq.Node{
		arrow.BOOL: pq.Leaf(pq.BooleanType), arrow.FLOAT32: pq.Leaf(pq.FloatType), arrow.FLOAT64: pq.Leaf(pq.DoubleType),
		arrow.DATE32: pq.Date(), arrow.STRING: pq.String(), arrow.BINARY: pq.Leaf(pq.ByteArrayType),
		arrow.TIMESTAMP: pq.TimestampAdjusted(pq.Microsecond, false),
	}[t.ID()]
}

func valueOf(value any, kind pq.Kind) pq.Value {
	var word uint64
	switch v := value.(type) {
	case bool:
		return pq.BooleanValue(v)
	case string:
		return pq.ByteArrayValue([]byte(v))
	case float64:
		if kind == pq.Float {
			return pq.FloatValue(float32(v))
		}
		return pq.DoubleValue(v)
	case decimal128.Num:
		word = v.LowBits()
		if kind == pq.FixedLenByteArray {
			return pq.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.HighBits())), word))
		}
	case int64:
		word = uint64(v)
	case uint64:
		word = v
	}
	if kind == pq.Int32 {
		return pq.Int32Value(int32(word))
	}
	return pq.Int64Value(int64(word))
}

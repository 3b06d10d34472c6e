package encode

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// These structs stand in for those of parquet-go that lack a field (NaN counts, exactness of
// bounds), or that cannot tell a zero from an absent value (checksums, empty bounds).

type pageHeader struct {
	Type             pq.PageType                          `thrift:"1,required"`
	UncompressedSize int32                                `thrift:"2,required"`
	CompressedSize   int32                                `thrift:"3,required"`
	CRC              int32                                `thrift:"4,required"`
	Data             thrift.Null[dataPageHeader]          `thrift:"5,optional"`
	Dictionary       thrift.Null[pq.DictionaryPageHeader] `thrift:"7,optional"`
}

type dataPageHeader struct {
	NumValues          int32       `thrift:"1,required"`
	Encoding           pq.Encoding `thrift:"2,required"`
	DefinitionEncoding pq.Encoding `thrift:"3,required"`
	RepetitionEncoding pq.Encoding `thrift:"4,required"`
}

type statistics struct {
	NullCount thrift.Null[int64] `thrift:"3,optional"`
	Max       []byte             `thrift:"5,optional"`
	Min       []byte             `thrift:"6,optional"`
	MaxExact  *bool              `thrift:"7,optional"`
	MinExact  *bool              `thrift:"8,optional"`
	NaNCount  thrift.Null[int64] `thrift:"9,optional"`
}

type columnIndex struct {
	NullPages  []bool           `thrift:"1,required"`
	Mins       [][]byte         `thrift:"2,required"`
	Maxes      [][]byte         `thrift:"3,required"`
	Order      pq.BoundaryOrder `thrift:"4,required"`
	NullCounts []int64          `thrift:"5,required"`
	NaNCounts  []int64          `thrift:"8,optional"`
}

type columnMetadata struct {
	Type             pq.Type                `thrift:"1,required"`
	Encodings        []pq.Encoding          `thrift:"2,required"`
	Path             []string               `thrift:"3,required"`
	Codec            pq.CompressionCodec    `thrift:"4,required"`
	NumValues        int64                  `thrift:"5,required"`
	UncompressedSize int64                  `thrift:"6,required"`
	CompressedSize   int64                  `thrift:"7,required"`
	DataOffset       int64                  `thrift:"9,required"`
	DictionaryOffset int64                  `thrift:"11,optional"`
	Statistics       statistics             `thrift:"12,required"`
	EncodingStats    []pq.PageEncodingStats `thrift:"13,optional"`
	BloomOffset      int64                  `thrift:"14,optional"`
	BloomLength      int32                  `thrift:"15,optional"`
}

// The footer is put together from parts, each encoded as soon as it is known, since as structs they take five
// times the memory. Thrift stores the step from one field's number to the next, so a part that continues a
// struct counts its fields from 1.

// chunkStart is the start of a ColumnChunk, and chunkEnd its fields from 4 on.
type chunkStart struct {
	FileOffset int64          `thrift:"2,required"` // deprecated, and so zero
	Metadata   columnMetadata `thrift:"3,required"`
}

type chunkEnd struct {
	OffsetIndexOffset int64 `thrift:"1,optional"`
	OffsetIndexLength int32 `thrift:"2,optional"`
	ColumnIndexOffset int64 `thrift:"3,optional"`
	ColumnIndexLength int32 `thrift:"4,optional"`
}

// rowGroupEnd is a RowGroup's fields from 2 on, which follow its chunks.
type rowGroupEnd struct {
	UncompressedSize int64              `thrift:"1,required"`
	NumRows          int64              `thrift:"2,required"`
	Sorting          []pq.SortingColumn `thrift:"3,optional"`
	FileOffset       int64              `thrift:"4,optional"`
	CompressedSize   int64              `thrift:"5,optional"`
}

// footerStart is what comes before the row groups, and footerEnd the fields from 5 on.
type footerStart struct {
	Version int32              `thrift:"1,required"`
	Schema  []pq.SchemaElement `thrift:"2,required"`
	NumRows int64              `thrift:"3,required"`
}

type footerEnd struct {
	Metadata     []pq.KeyValue    `thrift:"1,optional"`
	CreatedBy    string           `thrift:"2,optional"`
	ColumnOrders []pq.ColumnOrder `thrift:"3,optional"`
}

// unended returns an encoded struct without the byte that ends it.
func unended(encoded []byte) []byte { return encoded[:max(len(encoded)-1, 0)] }

// listField starts a struct's next field, which is a list of n structs.
func listField(n int) []byte {
	const nextFieldIsList, ofStructs, long = 0x19, 0x0c, 15
	if n < long {
		return []byte{nextFieldIsList, byte(n)<<4 | ofStructs}
	}
	return binary.AppendUvarint([]byte{nextFieldIsList, long<<4 | ofStructs}, uint64(n))
}

func marshal(v any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), v) }

package join

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// addKeys gives each input the columns, of one type on both sides, by which its keys are compared.
func (h *hashJoin) addKeys(raw [2]flow.Stream) {
	var spec Spec
	for _, key := range h.Keys {
		spec.Keys = append(spec.Keys, key.Columns)
	}
	for side := range raw {
		h.inputs[side] = withKeys(&spec, raw, side)
	}
}

// Hashable reports whether two columns can be a key of a hash join. Nested ones must be alike, and match only as groups do.
func Hashable(a, b arrow.Field, nullsMatch bool) bool {
	return Comparable(a, b) && !arrow.IsNested(column.Decoded(a.Type).ID()) ||
		nullsMatch && arrow.TypeEqual(a.Type, b.Type) && rowkey.Supports(a.Type)
}

// needsEncoding reports whether a key column must be looked up by its encoding, in which a null is
// a value. Where the table has no null or NaN, those of the other side match nothing anyway.
func (h *hashJoin) needsEncoding(t *order.Table, i int) bool {
	key := h.inputs[h.Build].keys[i]
	return h.Keys[h.inputs[h.Build].formOf[i]].NullsMatch && t.Rows > 0 &&
		(arrow.IsNested(t.Schema.Field(key.Column).Type.ID()) || keys.New(t.Chunks, []keys.Key{key}).Unmatchable() != nil)
}

// keyBatch returns a side's key columns, of which some are encoded.
func (h *hashJoin) keyBatch(side int, batch arrow.RecordBatch, encoded []bool) (arrow.RecordBatch, error) {
	by := h.inputs[side].keys
	fields := make([]arrow.Field, len(by))
	for i, key := range by {
		fields[i] = h.inputs[side].Schema().Field(key.Column)
		if encoded[i] {
			fields[i] = arrow.Field{Type: arrow.BinaryTypes.LargeBinary}
		}
	}
	return column.MapColumns(arrow.NewSchema(fields, nil), int(batch.NumRows()), func(i int) (arrow.Array, error) {
		arr := batch.Column(by[i].Column)
		if encoded[i] {
			return encode(arr)
		}
		arr.Retain()
		return arr, nil
	})
}

// encode returns bytes that are equal where a grouping would take the values to be.
func encode(arr arrow.Array) (arrow.Array, error) {
	viewer, encoder := rowkey.Viewer{Canonical: true}, rowkey.Encoder{Format: rowkey.NewFormat([]arrow.DataType{arr.DataType()})}
	defer viewer.Close()
	viewed, err := viewer.View(arr)
	if err != nil {
		return nil, err
	}
	encodings, err := encoder.Encode([]rowkey.Column{viewed}, arr.Len())
	if err != nil {
		return nil, err
	}
	out := array.NewBinaryBuilder(mem.Recycler, arrow.BinaryTypes.LargeBinary)
	defer out.Release()
	for row := range arr.Len() {
		out.Append(column.Cast[byte](encodings.Key(row)))
	}
	return out.NewArray(), nil
}

// hashes returns a hash of each row's keys, which is the same on either side.
func (h *hashJoin) hashes(side int, batch arrow.RecordBatch) ([]uint64, error) {
	by, n := h.inputs[side].keys, int(batch.NumRows())
	if len(by) == 0 {
		return make([]uint64, n), nil
	}
	types, columns := make([]arrow.DataType, len(by)), make([]rowkey.Column, len(by))
	for i, key := range by {
		viewer := rowkey.Viewer{Canonical: true}
		defer viewer.Close()
		var err error
		if columns[i], err = viewer.View(batch.Column(key.Column)); err != nil {
			return nil, err
		}
		types[i] = batch.Column(key.Column).DataType()
	}
	encoder := rowkey.Encoder{Format: rowkey.NewFormat(types)}
	encodings, err := encoder.Encode(columns, n)
	if err != nil {
		return nil, err
	}
	return encodings.Hashes, nil
}

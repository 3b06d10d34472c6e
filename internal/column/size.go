package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Bytes returns about how much memory the rows of a batch take. Of a slice, only its rows count,
// but a dictionary counts whole.
func Bytes(batch arrow.RecordBatch) (size int64) {
	for _, column := range batch.Columns() {
		size += ArrayBytes(column)
	}
	return size
}

// ArrayBytes is [Bytes] for one column.
func ArrayBytes(arr arrow.Array) int64 { return int64(rangeBytes(arr.Data(), 0, arr.Len())) }

// PlainBytes is [Bytes] once dictionaries and runs are decoded. It takes their entries to be equally common.
func PlainBytes(batch arrow.RecordBatch) (size int64) {
	for _, arr := range batch.Columns() {
		entries := arr.Data()
		switch arr.DataType().ID() {
		case arrow.DICTIONARY:
			if dictionaryOf(entries) != nil {
				entries = entries.Dictionary()
			}
		case arrow.RUN_END_ENCODED:
			entries = entries.Children()[1]
		}
		bytes := int64(rangeBytes(entries, 0, entries.Len()))
		size += bytes * int64(arr.Len()) / int64(max(entries.Len(), 1))
	}
	return size
}

// RangeBytes is [Bytes] for n rows of a column, from start.
func RangeBytes(arr arrow.Array, start, n int) int64 { return int64(rangeBytes(arr.Data(), start, n)) }

// WidestRow returns about how much memory the largest row of a column takes.
func WidestRow(arr arrow.Array) int64 {
	data, most := arr.Data(), 0
	switch t := storage(arr.DataType()); t.ID() {
	case arrow.STRING, arrow.BINARY:
		return 4 + longest(offsetsOf[int32](data))
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return 8 + longest(offsetsOf[int64](data))
	default:
		if _, fixed := t.(arrow.FixedWidthDataType); fixed {
			return int64(max(Width(t), 1))
		}
	}
	for row := range arr.Len() {
		most = max(most, rangeBytes(data, row, 1))
	}
	return int64(most)
}

// Cutter returns a function that says where a stretch from start must end, by end and after at
// least one row, to take about that many bytes once copied and decoded. The stretch is one of rows,
// or of the batch itself if they are nil.
func Cutter(batch arrow.RecordBatch, rows []uint32, bytes int64) func(start, end int) int {
	var widest int64
	for _, arr := range batch.Columns() {
		widest += widestDecoded(arr)
	}
	return func(start, end int) int {
		if widest*int64(end-start) <= bytes {
			return end
		}
		left := bytes
		for ; start < end && left > 0; start++ {
			row := start
			if rows != nil {
				row = int(rows[start])
			}
			for _, arr := range batch.Columns() {
				left -= int64(decodedBytes(arr.Data(), row))
			}
		}
		return start
	}
}

func widestDecoded(arr arrow.Array) int64 {
	switch arr := arr.(type) {
	case *array.Dictionary:
		if dictionaryOf(arr.Data()) != nil {
			return widestDecoded(arr.Dictionary())
		}
	case *array.RunEndEncoded:
		return widestDecoded(arr.Values())
	}
	return WidestRow(arr)
}

func decodedBytes(data arrow.ArrayData, row int) int {
	switch id := data.DataType().ID(); {
	case id == arrow.DICTIONARY && !Validity(data).Has(row):
		return 0
	case id == arrow.DICTIONARY:
		return decodedBytes(data.Dictionary(), codeAt(data, row))
	case id == arrow.RUN_END_ENCODED:
		return decodedBytes(data.Children()[1], runOf(data, row))
	}
	return rangeBytes(data, row, 1)
}

func longest[O offset](offsets []O) int64 {
	var most O
	for i := 1; i < len(offsets); i++ {
		most = max(most, offsets[i]-offsets[i-1])
	}
	return int64(most)
}

func rangeBytes(data arrow.ArrayData, start, n int) (size int) {
	if n == 0 {
		return 0
	}
	if bytesOf(data, 0) != nil {
		size = (n + 7) / 8
	}
	switch t := storage(data.DataType()); t.ID() {
	case arrow.NULL:
		return 0
	case arrow.BOOL:
		return size + (n+7)/8
	case arrow.STRING, arrow.BINARY, arrow.LIST, arrow.MAP:
		return size + 4*n + contentBytes(data, offsetsOf[int32](data)[start:start+n+1])
	case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST:
		return size + 8*n + contentBytes(data, offsetsOf[int64](data)[start:start+n+1])
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		valid := Validity(data)
		for i, view := range valuesOf[arrow.ViewHeader](data)[start : start+n] {
			size += arrow.ViewHeaderSizeBytes
			if valid.Has(start+i) && !view.IsInline() {
				size += view.Len()
			}
		}
		return size
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		each := childRows(t)
		for _, child := range data.Children() {
			size += rangeBytes(child, (data.Offset()+start)*each, n*each)
		}
		return size
	case arrow.DICTIONARY:
		return size + n*Width(t) + rangeBytes(data.Dictionary(), 0, data.Dictionary().Len())
	default:
		if _, fixed := t.(arrow.FixedWidthDataType); fixed {
			return size + n*Width(t)
		}
		return int(data.SizeInBytes()) / data.Len() * n
	}
}

func contentBytes[O offset](data arrow.ArrayData, offsets []O) int {
	start, end := int(offsets[0]), int(offsets[len(offsets)-1])
	if children := data.Children(); len(children) > 0 {
		return rangeBytes(children[0], start, end-start)
	}
	return end - start
}

// childRows returns the rows that a row of a struct or of a fixed-size list has in each child.
func childRows(t arrow.DataType) int {
	if list, ok := t.(*arrow.FixedSizeListType); ok {
		return int(list.Len())
	}
	return 1
}

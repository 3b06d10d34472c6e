package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/table"
)

// The ids of the columns in a file of positions.
const (
	locationID = 2147483546
	positionID = 2147483545
)

func positionColumns() projection {
	return projection{
		fields: []*field{
			{id: locationID, path: expr.Path{"file_path"}, arrow: arrow.Field{Type: arrow.BinaryTypes.String}},
			{id: positionID, path: expr.Path{"pos"}, arrow: arrow.Field{Type: arrow.PrimitiveTypes.Int64}},
		},
		storedAs: map[int32][]string{locationID: {"file_path"}, positionID: {"pos"}},
	}
}

func (d *scopedDelete) describePositions(file *dataFile) {
	d.location = strings.Clone(file.Referenced)
	if lower, ok := metricOf(file.Lower, locationID); ok {
		d.locations.Min = string(lower)
	}
	if upper, ok := metricOf(file.Upper, locationID); ok {
		d.locations.Max = string(upper)
	}
	if only, ok := d.locations.Min.(string); ok && d.location == "" && d.locations.Max == only {
		d.location = only
	}
}

// addPositions adds the rows that files of positions delete.
func (t target) addPositions(ctx context.Context, rows *fragment.RowSet) error {
	files, own := slices.Clone(t.own), expr.Facts{Min: t.location, Max: t.location}
	for _, d := range t.shared {
		if overlap(d.locations, own) {
			files = append(files, d)
		}
	}
	if err := t.loadAll(ctx, files, t.loadPositions); err != nil {
		return err
	}
	for _, d := range files {
		positions := d.positions[t.location]
		if positions == nil {
			continue
		}
		if last := int64(positions.Maximum()); t.rows >= 0 && last >= t.rows {
			return table.Corruptf(d.path, "it deletes row %d of %s, which has %d", last, t.path, t.rows)
		}
		table.AddBitmap(rows, positions)
	}
	return nil
}

func (x *deleteIndex) loadPositions(ctx context.Context, d *deleteFile) error {
	const bitmapBytes = 200 // of an empty one, and its place in the map
	d.positions = map[string]*roaring.Bitmap{}
	return positionColumns().scanDeletes(ctx, x.root, d, func(batch arrow.RecordBatch) error {
		if batch.Column(0).NullN()+batch.Column(1).NullN() > 0 {
			return corruptf("a row lacks its file or its position")
		}
		locationOf, positions := column.Text(batch.Column(0).Data()), column.Values[int64](batch.Column(1))
		var run []uint32
		var grown int64
		for i, position := range positions {
			if position < 0 {
				return corruptf("it deletes row %d", position)
			} else if position >= table.MostRows {
				return fmt.Errorf("%w: it deletes row %d; the most is 2^31 rows in a file", format.ErrLimit, position)
			}
			run = append(run, uint32(position))
			location := locationOf(i)
			if i+1 < len(positions) && bytes.Equal(locationOf(i+1), location) {
				continue
			}
			bitmap := d.positions[string(location)]
			if bitmap == nil {
				bitmap = roaring.New()
				d.positions[string(location)], grown = bitmap, grown+bitmapBytes+int64(len(location))
			}
			grown -= int64(bitmap.GetSizeInBytes())
			bitmap.AddMany(run)
			grown, run = grown+int64(bitmap.GetSizeInBytes()), run[:0]
		}
		return x.hold(grown)
	})
}

func (d *scopedDelete) describeVector(file *dataFile) error {
	if file.Referenced == "" || file.Offset == nil || file.Length == nil {
		return corruptf("its deletion vector in %.200q lacks a data file, an offset or a size", file.Location)
	}
	d.location, d.vector = strings.Clone(file.Referenced), &span{*file.Offset, *file.Length}
	return nil
}

// addVector reads only its blob of a Puffin file, since the manifest repeats what the footer says.
func (t target) addVector(ctx context.Context, rows *fragment.RowSet, d *deleteFile) error {
	if d.fault != nil {
		return d.fault
	}
	blob, err := atItsSize(ctx, t.root, d.path, d.bytes, func(size int64) ([]byte, error) {
		return t.root.ReadRange(ctx, d.path, size, d.vector.offset, d.vector.length)
	})
	if err != nil {
		return err
	}
	count, err := decodeVector(rows, blob, t.rows)
	if err == nil && count != d.rows {
		err = corruptf("a deletion vector has %d rows, but the table's manifest says %d", count, d.rows)
	}
	return inFile(d.path, err)
}

// decodeVector reads a blob of the type deletion-vector-v1, for a file of so many rows.
func decodeVector(into *fragment.RowSet, blob []byte, rows int64) (count int64, err error) {
	const lengthBytes, magic = 4, "\xD1\xD3\x39\x64"
	end := len(blob) - crc32.Size
	if end < lengthBytes+len(magic) || int64(binary.BigEndian.Uint32(blob)) != int64(end-lengthBytes) {
		return 0, corruptf("a deletion vector's length is not the one in the table's manifest")
	}
	bitmap, ok := bytes.CutPrefix(blob[lengthBytes:end], []byte(magic))
	switch {
	case !ok:
		return 0, corruptf("a deletion vector does not start with its magic bytes")
	case crc32.ChecksumIEEE(blob[lengthBytes:end]) != binary.BigEndian.Uint32(blob[end:]):
		return 0, corruptf("a deletion vector's checksum is wrong")
	}
	return table.DecodeBitmap(into, bitmap, rows)
}

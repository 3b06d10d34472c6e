package delta

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/table"
)

// A vector describes a deletion vector.
type vector struct {
	present             bool
	storage, place      string
	offset, size, count int64
}

// The numbers that a vector's data starts with.
const (
	portableMagic = 1681511377
	// nativeMagic starts an older form: a count of 32-bit bitmaps, and each after its size.
	nativeMagic = 1681511376
)

// hash tells the vectors of one data file apart.
func (v *vector) hash() uint64 {
	if !v.present {
		return 0
	}
	return xxh3.HashStringSeed(v.place, xxh3.HashStringSeed(v.storage, uint64(v.offset))) | 1
}

// read returns the deleted rows of a data file that stores so many; -1 is unknown.
func (v *vector) read(ctx context.Context, root *table.Root, dataPath string, rows int64) (*fragment.RowSet, error) {
	path := dataPath
	var data []byte
	var err error
	switch v.storage {
	case "i":
		data = decodeZ85(v.place)
		if padding := int64(len(data)) - v.size; v.size < 0 || padding < 0 || padding > 3 {
			return nil, table.Corruptf(path, "its deletion vector in the log is not %d bytes in Z85", v.size)
		}
		data = data[:v.size]
	case "u", "p":
		if path, err = v.path(root, dataPath); err == nil {
			data, err = v.readStored(ctx, root, path)
		}
	default:
		err = table.Unsupportedf(path, "a deletion vector of the storage type %.20q", v.storage)
	}
	if err != nil {
		return nil, err
	}
	deleted, err := decodeVector(data, rows)
	if err != nil {
		return nil, &format.Error{Path: path, Err: err}
	}
	if deleted.Len() != v.count {
		return nil, table.Corruptf(path, "a deletion vector has %d rows, but the log says %d", deleted.Len(), v.count)
	}
	return deleted, nil
}

func (v *vector) path(root *table.Root, dataPath string) (string, error) {
	if v.storage == "p" {
		return root.ResolveURI(v.place)
	}
	const encodedLength = 20
	prefix := max(len(v.place)-encodedLength, 0)
	id, err := uuid.FromBytes(decodeZ85(v.place[prefix:]))
	if err != nil {
		return "", table.Corruptf(dataPath, "the name of its deletion vector, %.60q, does not end in a UUID", v.place)
	}
	return root.Resolve("./" + v.place[:prefix] + "/deletion_vector_" + id.String() + ".bin")
}

// readStored takes the data from between its size and its checksum. The file starts with a byte for its version.
func (v *vector) readStored(ctx context.Context, root *table.Root, path string) ([]byte, error) {
	offset := v.offset
	if v.size < 0 || v.size > table.MostBytes || offset < 0 {
		return nil, table.Corruptf(path, "the log has a deletion vector of %d bytes at byte %d", v.size, offset)
	}
	var before int64
	if offset <= 1 {
		offset, before = 1, 1
	}
	frame, err := root.ReadRange(ctx, path, -1, offset-before, before+4+v.size+4)
	if err != nil {
		return nil, err
	}
	if before > 0 && frame[0] != 1 {
		return nil, table.Unsupportedf(path, "version %d of the format of deletion vectors", frame[0])
	}
	frame = frame[before:]
	data := frame[4 : 4+v.size]
	if size := binary.BigEndian.Uint32(frame); int64(size) != v.size {
		return nil, table.Corruptf(path, "the deletion vector at byte %d has %d bytes, but the log says %d", offset, size, v.size)
	}
	if binary.BigEndian.Uint32(frame[4+v.size:]) != crc32.ChecksumIEEE(data) {
		return nil, table.Corruptf(path, "the deletion vector at byte %d does not match its checksum", offset)
	}
	return data, nil
}

func decodeVector(data []byte, rows int64) (deleted *fragment.RowSet, err error) {
	deleted = new(fragment.RowSet)
	switch {
	case len(data) < 8:
		err = errShortVector()
	case binary.LittleEndian.Uint32(data) == portableMagic:
		_, err = table.DecodeBitmap(deleted, data[4:], rows)
	case binary.LittleEndian.Uint32(data) == nativeMagic:
		err = decodeNative(deleted, data[4:], binary.LittleEndian, rows)
	case binary.BigEndian.Uint32(data) == nativeMagic:
		err = decodeNative(deleted, data[4:], binary.BigEndian, rows)
	default:
		err = fmt.Errorf("%w: a deletion vector starts with the unknown number %d", format.ErrCorrupt, binary.LittleEndian.Uint32(data))
	}
	return deleted, err
}

func decodeNative(into *fragment.RowSet, data []byte, order binary.ByteOrder, rows int64) error {
	bitmaps, data := order.Uint32(data), data[4:]
	for high := range int64(bitmaps) {
		if len(data) < 4 || int64(order.Uint32(data)) > int64(len(data)-4) {
			return errShortVector()
		}
		end := 4 + int(order.Uint32(data))
		if _, _, err := table.DecodeBitmap32(into, data[4:end], high, rows); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}

func errShortVector() error {
	return fmt.Errorf("%w: a deletion vector is cut short", format.ErrCorrupt)
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 returns nil for what is not Z85.
func decodeZ85(text string) (data []byte) {
	for ; len(text) >= 5; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, text[i])
			if digit < 0 {
				return nil
			}
			word = word*85 + uint64(digit)
		}
		if word>>32 != 0 {
			return nil
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	if text != "" {
		return nil
	}
	return data
}

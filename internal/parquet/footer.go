package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/parquet/stats"
)

const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8        // the footer's length and the magic
	tailBytes      = 16 << 10 // the first read, which holds most footers and all of a small file
)

// withFooter lends use a file's footer and its tail, and adds the path to a fault in them.
func withFooter[T any](ctx context.Context, src format.Source, use func(size int64, tail, footer []byte) (T, error)) (result T, err error) {
	handle, err := src.Open(ctx)
	if err != nil {
		return result, err
	}
	defer handle.Close()
	announceFooter(handle)
	size := handle.Size()
	tail := mem.Get[byte](int(min(size, tailBytes)))
	defer mem.Put(tail)
	var footer []byte
	if err = chunk.ReadFull(handle, tail, size-int64(len(tail))); err == nil {
		footer, err = readFooter(handle, tail)
	}
	if err == nil {
		result, err = use(size, tail, footer)
	}
	if err != nil {
		return *new(T), &format.Error{Path: src.Path, Err: err}
	}
	return result, nil
}

// newFile copies what it needs of the tail.
func newFile(src format.Source, size int64, tail, footer []byte) (_ *File, err error) {
	f := &File{src: src, size: size, dataEnd: size - trailerBytes - int64(len(footer))}
	switch {
	case size <= tailBytes:
		f.whole = bytes.Clone(tail)
		footer = f.whole[f.dataEnd : size-trailerBytes]
	case len(footer) <= tailBytes-trailerBytes:
		footer = bytes.Clone(footer)
	}
	if f.footer, err = meta.DecodeFooter(footer); err != nil {
		return nil, err
	}
	f.schema = knownSchema(f.footer)
	if f.schema == nil {
		if f.schema, err = schema.New(f.footer); err != nil {
			return nil, err
		}
		f.builtSchema = true
		lastSchema.Store(&builtSchema{string(f.footer.Schema), string(f.footer.KeyValues), f.schema})
	}
	f.faults = stats.FaultsOf(f.footer.CreatedBy)
	return f, f.describeRowGroups()
}

func readFooter(handle format.Handle, tail []byte) ([]byte, error) {
	end := len(tail) - trailerBytes
	switch {
	case bytes.HasSuffix(tail, []byte(encryptedMagic)):
		return nil, format.ErrEncrypted
	case end < len(plainMagic) || !bytes.HasSuffix(tail, []byte(plainMagic)):
		return nil, meta.Corruptf("it does not end as a Parquet file does: it is cut short, or of another format")
	}
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	start := handle.Size() - trailerBytes - length
	switch {
	case start < int64(len(plainMagic)):
		return nil, meta.Corruptf("the footer's size, %d bytes, is more than the file holds", length)
	case length > meta.MaxFooterBytes:
		return nil, meta.Limitf("the footer's size is %d bytes, and the limit is %d", length, meta.MaxFooterBytes)
	case length <= int64(end):
		return tail[end-int(length) : end], nil
	}
	footer := make([]byte, length)
	missing := len(footer) - end
	copy(footer[missing:], tail)
	return footer, chunk.ReadFull(handle, footer[:missing], start)
}

// lastSchema saves building a schema anew for each of a dataset's files.
var lastSchema atomic.Pointer[builtSchema]

type builtSchema struct {
	elements, keyValues string
	*schema.Schema
}

func knownSchema(footer *meta.Footer) *schema.Schema {
	last := lastSchema.Load()
	if last == nil || last.elements != string(footer.Schema) || last.keyValues != string(footer.KeyValues) {
		return nil
	}
	return last.Schema
}

// ReadSchema returns the schema that Open would give. It leaves little garbage where files are alike.
func ReadSchema(ctx context.Context, src format.Source) (*arrow.Schema, error) {
	return withFooter(ctx, src, func(size int64, tail, footer []byte) (*arrow.Schema, error) {
		if skimmed, err := meta.SkimFooter(footer); err == nil {
			known := knownSchema(skimmed)
			if known != nil {
				return known.Arrow, nil
			}
		}
		f, err := newFile(src, size, tail, footer)
		if err != nil {
			return nil, err
		}
		return f.Schema(), nil
	})
}

// describeRowGroups also checks them against the schema, since a count may rest on the footer alone.
func (f *File) describeRowGroups() error {
	f.groups = make([]format.RowGroup, len(f.footer.RowGroups))
	var rows int64
	for i, group := range f.footer.RowGroups {
		if len(group.Outlines) != len(f.schema.Leaves) {
			return meta.Corruptf("row group %d has %d columns, and the schema %d", i+1, len(group.Outlines), len(f.schema.Leaves))
		}
		rows += group.Rows
		if rows > meta.MaxRows {
			return meta.Limitf("the file has over %d rows", int64(meta.MaxRows))
		}
		f.groups[i].Rows = group.Rows
		for k, leaf := range f.schema.Leaves {
			c := &group.Outlines[k]
			if err := checkChunk(c, leaf, group.Rows); err != nil {
				return fmt.Errorf("row group %d, column %q: %w", i+1, leaf.Name, err)
			}
			f.groups[i].Bytes += min(max(c.Bytes, 0), f.dataEnd)
		}
	}
	return nil
}

func checkChunk(c *meta.Outline, leaf *schema.Leaf, rows int64) error {
	switch {
	case c.Encrypted:
		return nil
	case c.Type != leaf.Physical:
		return meta.Corruptf("its physical type is not the schema's")
	case c.Values < rows || leaf.Max.Rep == 0 && c.Values != rows:
		return meta.Corruptf("it has %d values for %d rows", c.Values, rows)
	}
	return nil
}

package encode

import (
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

const copyBytes = 1 << 20

// CopyRowGroup adds a row group of a file with the same schema as it is: its pages, statistics, page
// index and bloom filters. Every extent must lie within that file.
func (f *File) CopyRowGroup(from io.ReaderAt, stored *meta.RowGroup) error {
	chunks := stored.Chunks()
	group := rowGroup{rowGroupEnd: rowGroupEnd{NumRows: stored.Rows, FileOffset: f.size}}
	copied := make([]columnMetadata, len(chunks))
	for i := range chunks {
		c := &chunks[i]
		shift := f.copy(from, meta.Extent{Offset: c.Start(), Length: c.Bytes}) - c.Start()
		copied[i] = metadataOf(c, f.schema.Leaves[i], shift)
		f.columnIndexes = append(f.columnIndexes, f.read(from, c.ColumnIndex))
		f.offsetIndexes = append(f.offsetIndexes, f.shifted(f.read(from, c.OffsetIndex), c, stored.Rows, shift))
	}
	for i, c := range chunks {
		m := &copied[i]
		if c.Bloom.Offset > 0 {
			m.BloomOffset, m.BloomLength = f.copy(from, c.Bloom), int32(c.Bloom.Length)
		}
		f.addChunk(&group, m)
	}
	f.groups = append(f.groups, group)
	f.flush()
	return f.err
}

// copy returns where the bytes lie in this file.
func (f *File) copy(from io.ReaderAt, extent meta.Extent) (offset int64) {
	offset = f.size
	buffer := mem.Get[byte](int(min(extent.Length, copyBytes)))
	defer mem.Put(buffer)
	for done := int64(0); done < extent.Length && f.err == nil; done += copyBytes {
		piece := buffer[:min(extent.Length-done, copyBytes)]
		if _, f.err = io.ReadFull(io.NewSectionReader(from, extent.Offset+done, int64(len(piece))), piece); f.err == nil {
			f.write(piece)
		}
	}
	return offset
}

// read returns nil for an extent that is absent.
func (f *File) read(from io.ReaderAt, extent meta.Extent) []byte {
	if extent.Offset <= 0 || f.err != nil {
		return nil
	}
	content := make([]byte, extent.Length)
	_, f.err = io.ReadFull(io.NewSectionReader(from, extent.Offset, extent.Length), content)
	return content
}

// shifted returns an offset index for the chunk in its new place.
func (f *File) shifted(encoded []byte, c *meta.Chunk, rows, shift int64) []byte {
	if encoded == nil || f.err != nil {
		return nil
	}
	var index pq.OffsetIndex
	if _, f.err = meta.DecodeOffsetIndex(encoded, c, rows); f.err != nil {
		return nil
	}
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &index); err != nil {
		f.err = meta.Corruptf("cannot decode the offset index: %v", err)
	}
	for page := range index.PageLocations {
		index.PageLocations[page].Offset += shift
	}
	return f.marshal(&index)
}

func metadataOf(c *meta.Chunk, leaf *Leaf, shift int64) columnMetadata {
	m := columnMetadata{
		Type: leaf.physical, Path: leaf.path, Codec: pq.CompressionCodec(c.Codec), NumValues: c.Values,
		UncompressedSize: c.UncompressedBytes, CompressedSize: c.Bytes, DataOffset: c.DataOffset + shift,
		Statistics: statistics{Min: c.Stats.Min, Max: c.Stats.Max, MinExact: claimOf(c.Stats.MinExact), MaxExact: claimOf(c.Stats.MaxExact)},
	}
	if c.Start() == c.DictionaryOffset {
		m.DictionaryOffset = c.DictionaryOffset + shift
	}
	if c.Stats.Nulls >= 0 {
		m.Statistics.NullCount.Set(c.Stats.Nulls)
	}
	if c.Stats.NaNs >= 0 {
		m.Statistics.NaNCount.Set(c.Stats.NaNs)
	}
	for e := range meta.Encoding(32) {
		if c.Encodings>>e&1 == 0 {
			continue
		}
		m.Encodings = append(m.Encodings, pq.Encoding(e))
		if e.IsDictionary() && c.OnlyDictionary() { // which is all that readers ask of these counts
			m.EncodingStats = []pq.PageEncodingStats{
				{PageType: pq.DictionaryPage, Encoding: pq.Plain, Count: 1},
				{PageType: pq.DataPage, Encoding: pq.Encoding(e), Count: int32(c.DictionaryPages)},
			}
		}
	}
	return m
}

func claimOf(c meta.Claim) *bool {
	if c == meta.Unsaid {
		return nil
	}
	return new(c == meta.Yes)
}

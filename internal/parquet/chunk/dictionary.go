package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// A dictionary is a chunk's distinct values. Those of fixed width are already in Arrow's layout.
type dictionary struct {
	block
	longest int // bytes in the longest entry

	owned   []byte
	scratch decode.Scratch
	array   arrow.ArrayData // the entries, once someone has asked for them as an array
}

func (d *dictionary) release() {
	mem.Put(d.owned)
	d.scratch.Release()
	if d.array != nil {
		d.array.Release()
	}
}

// dictionary reads the chunk's dictionary on the first call. That ends the life of a page's body.
func (p *pager) dictionary() (*dictionary, error) {
	if p.dict != nil {
		return p.dict, nil
	}
	d := new(dictionary)
	// Without a dictionary page the chunk can still be all null.
	if p.dictPage.offset > 0 {
		if err := p.readDictionary(d); err != nil {
			d.release()
			return nil, err
		}
	}
	p.dict = d
	return d, nil
}

func (p *pager) readDictionary(d *dictionary) error {
	header := &p.dictPage
	if header.Encoding != meta.Plain && !header.Encoding.IsDictionary() {
		return meta.Unsupportedf("encoding %d for a dictionary", header.Encoding)
	}
	data, err := p.body(header)
	if err != nil {
		return err
	}
	if p.chunk.Codec == meta.Uncompressed {
		d.owned = append(mem.Get[byte](len(data) + kernel.Slack)[:0], data...)
		data = d.owned
	} else if data, err = p.inflate(&d.owned, data, header.UncompressedBytes); err != nil {
		return err
	}
	if header.Values > 8*int64(len(data)) {
		return meta.Corruptf("a dictionary of %d bytes cannot have %d entries", len(data), header.Values)
	}
	entries, err := decode.New(meta.Plain, p.leaf.Physical, p.leaf.Width, data)
	if err != nil {
		return err
	}
	d.n = int(header.Values)
	if d.Block, err = entries.Read(d.n, &d.scratch); err != nil {
		return err
	}
	layout := layoutOf(p.leaf)
	if layout.convert != nil {
		converted := mem.Get[byte](d.n * layout.width)
		err = layout.convert(converted, d.Block)
		mem.Put(d.owned)
		d.owned, d.Block = converted, decode.Block{Data: converted}
	}
	d.longest = layout.width
	for _, span := range d.Spans {
		d.longest = max(d.longest, int(span.Len))
	}
	return err
}

// asArray returns the entries as an array, which lasts as long as the dictionary.
func (d *dictionary) asArray(layout layout, storage arrow.DataType, alloc memory.Allocator) (arrow.ArrayData, error) {
	if d.array == nil {
		b := builder{layout: layout, storage: storage, alloc: alloc, expected: d.n}
		b.convert = nil
		defer b.release()
		if err := b.append(&d.block, nil); err != nil {
			return nil, err
		}
		d.array = b.finishStorage(nil, d.n)
	}
	return d.array, nil
}

package chunk

import (
	"errors"
	"hash/crc32"
	"sort"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

const (
	headerGuess = 256     // most headers are shorter
	leastRead   = 8 << 10 // so that tiny pages do not cost a system call each
)

// A pager walks a chunk's pages by their headers, and reads a page's body on demand.
type pager struct {
	group *Group
	chunk *meta.Chunk
	leaf  *schema.Leaf

	next, end int64 // the offsets of the next header and of the chunk's end
	current   located
	dictPage  located // its offset is 0 until it has been seen
	dict      *dictionary

	buf   []byte // a copy of the file from bufAt
	bufAt int64

	page page
	*trail
}

// located is a page's header and the offset of its body.
type located struct {
	meta.PageHeader
	offset int64
}

func (p *pager) init(g *Group, leaf *schema.Leaf) {
	c := g.Chunk(leaf.Index)
	*p = pager{group: g, chunk: c, leaf: leaf, next: c.Start()}
	p.end = min(g.DataEnd, p.next+min(c.Bytes, g.DataEnd)+g.Overrun)
	const leastPageBytes = 16
	p.trail = &trail{index: leaf.Index, pages: min(c.DictionaryPages+c.OtherPages, (p.end-p.next)/leastPageBytes)}
	g.trails = append(g.trails, p.trail)
}

func (p *pager) release() {
	mem.Put(p.buf)
	p.page.release()
	if p.dict != nil {
		p.dict.release()
	}
}

// bytes returns at least n bytes from the offset, reading up to ahead more if it has to read.
// They last until the next call.
func (p *pager) bytes(offset, n, ahead int64) ([]byte, error) {
	if offset < 4 || n > p.end-offset {
		return nil, meta.Corruptf("a page runs past the end of its column chunk")
	}
	if offset < p.bufAt || offset+n > p.bufAt+int64(len(p.buf)) {
		size := int(min(n+ahead, p.end-offset))
		p.buf, p.bufAt = mem.Reuse(p.buf, size+kernel.Slack)[:size], offset
		if err := ReadFull(p.group.File, p.buf, offset); err != nil {
			p.buf = p.buf[:0]
			return nil, err
		}
	}
	return p.buf[offset-p.bufAt:], nil
}

func (p *pager) readHeader() (located, error) {
	switch {
	case p.chunk.Encrypted:
		return located{}, format.ErrEncrypted
	case p.chunk.Elsewhere:
		return located{}, meta.Unsupportedf("its pages are in another file")
	case p.next >= p.end:
		return located{}, meta.Corruptf("its pages hold fewer rows than the footer says")
	}
	ahead := int64(headerGuess)
	if p.end-p.next < leastRead || p.current.offset > 0 && p.current.Bytes < leastRead/8 {
		ahead = leastRead
	}
	for need := int64(1); ; {
		data, err := p.bytes(p.next, need, ahead)
		if err != nil {
			return located{}, err
		}
		header, n, err := meta.DecodePageHeader(data)
		switch have := int64(len(data)); {
		case errors.Is(err, meta.ErrShort) && have >= meta.MaxHeaderBytes:
			return located{}, meta.Limitf("a page header's size is over %d bytes", meta.MaxHeaderBytes)
		case errors.Is(err, meta.ErrShort):
			need, ahead = have+1, max(ahead, 3*have)
		case err != nil:
			return located{}, meta.Corruptf("cannot decode the page header at byte %d: %v", p.next, err)
		case max(header.Bytes, header.UncompressedBytes) > meta.MaxPageBytes:
			return located{}, meta.Limitf("the page size is %d bytes (%d decompressed), and the limit is %d",
				header.Bytes, header.UncompressedBytes, meta.MaxPageBytes)
		default:
			page := located{header, p.next + int64(n)}
			p.next = page.offset + header.Bytes
			return page, nil
		}
	}
}

// advance moves to the next data page that has values.
func (p *pager) advance() error {
	for {
		page, err := p.readHeader()
		switch {
		case err != nil:
			return err
		case page.IsData() && page.Values > 0:
			p.current = page
			return nil
		case page.Type == meta.DictionaryPage && (p.dictPage.offset > 0 || p.current.offset > 0):
			return meta.Corruptf("a dictionary page is not the first of its column chunk")
		case page.Type == meta.DictionaryPage:
			p.dictPage = page
		}
	}
}

// jump uses the offset index, if there is one, to make the next page the one that holds row.
// It returns that page's rows, and false if it stayed where it was.
func (p *pager) jump(row int64) (Range, bool, error) {
	if p.chunk.OffsetIndex.Offset <= 0 {
		return Range{}, false, nil
	}
	pages, err := p.group.Locations(p.leaf.Index)
	if pages == nil {
		return Range{}, false, err
	}
	i := sort.Search(len(pages), func(i int) bool { return pages[i].FirstRow > row }) - 1
	if i == 0 || pages[i].Offset <= p.next {
		return Range{}, false, nil
	}
	if p.current.offset == 0 && p.next < pages[1].Offset {
		// The dictionary comes first, and the index does not list it.
		if err := p.advance(); err != nil {
			return Range{}, false, err
		}
	}
	p.next = pages[i].Offset
	return PageRows(pages, i, p.group.Rows), true, nil
}

// seekPage makes the page that holds row the current one, for a leaf with one value in each row.
// rows is the current page's, and the result the new one's.
func (p *pager) seekPage(rows Range, row int64) (Range, error) {
	indexed, jumped := Range{}, false
	if row-rows.End >= max(1, rows.End-rows.Start) { // likely past the next page
		var err error
		if indexed, jumped, err = p.jump(row); err != nil {
			return rows, err
		}
	}
	if jumped {
		rows.End = indexed.Start
	}
	for row >= rows.End {
		if err := p.advance(); err != nil {
			return rows, err
		}
		rows = Range{rows.End, rows.End + p.current.Values}
		if rows.End > p.group.Rows || jumped && rows != indexed {
			return rows, meta.Corruptf("a page's number of rows does not fit the footer or the offset index")
		}
		p.visit = append(p.visit, Visit{Range: rows})
	}
	return rows, nil
}

// dropBody gives back a large buffer once its page is decompressed, and keeps what follows the
// page. The next column then reads into memory that is still in the cache.
func (p *pager) dropBody() {
	if len(p.buf) > 2*leastRead {
		rest := p.buf[p.next-p.bufAt:]
		kept := append(mem.Get[byte](len(rest) + kernel.Slack)[:0], rest...)
		mem.Put(p.buf)
		p.buf, p.bufAt = kept, p.next
	}
}

// body returns a page's bytes as stored. They last until the pager reads again.
func (p *pager) body(page *located) ([]byte, error) {
	data, err := p.bytes(page.offset, page.Bytes, max(headerGuess, leastRead-page.Bytes))
	if err != nil {
		return nil, err
	}
	data = data[:page.Bytes]
	if page.HasChecksum && crc32.ChecksumIEEE(data) != page.Checksum {
		return nil, meta.Corruptf("the page at byte %d has a wrong checksum", page.offset)
	}
	return data, nil
}

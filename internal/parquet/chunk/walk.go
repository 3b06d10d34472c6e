package chunk

import (
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// Walk reads every page of a leaf's chunk, checks its checksum, and passes on its header and offset.
func (g *Group) Walk(leaf *schema.Leaf, visit func(header *meta.PageHeader, offset int64)) error {
	p := new(pager)
	p.init(g, leaf)
	defer p.release()
	c := p.chunk
	var values int64
	for values < c.Values || c.Encrypted {
		offset := p.next
		page, err := p.readHeader()
		if err == nil {
			_, err = p.body(&page)
		}
		if err != nil {
			return err
		}
		if page.IsData() {
			values += page.Values
		}
		visit(&page.PageHeader, offset)
	}
	if values != c.Values {
		return meta.Corruptf("its pages hold %d values, and the footer says %d", values, c.Values)
	}
	return nil
}

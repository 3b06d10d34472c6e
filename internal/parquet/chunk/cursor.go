package chunk

import (
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A Cursor decodes a flat column a vector at a time. The conditions on a column and its output
// share one, so that no row is decoded twice.
type Cursor struct {
	pager
	rows   Range // of the current page
	isOpen bool
	view   view
	valid  []uint64
}

// A view is the rows that were decoded last, all of one page.
type view struct {
	Range
	valid []uint64 // nil if none is null
	block
}

// Cursor returns the group's cursor over a leaf that is a whole column.
func (g *Group) Cursor(leaf *schema.Leaf) *Cursor {
	c := g.cursors[leaf.Index]
	if c == nil {
		c = new(Cursor)
		c.init(g, leaf)
		g.Expect(leaf)
		if g.cursors == nil {
			g.cursors = make(map[int]*Cursor)
		}
		g.cursors[leaf.Index], g.owners = c, append(g.owners, c)
	}
	return c
}

func (c *Cursor) release() {
	c.pager.release()
	mem.Put(c.valid)
}

// PageEnd returns the end of the page that holds row.
func (c *Cursor) PageEnd(row int64) (int64, error) {
	err := c.seek(row)
	return c.rows.End, inColumn(c.leaf, err)
}

// Load decodes rows of the current page, so that several readers can take them, each at its own pace.
func (c *Cursor) Load(rows Range) error { return inColumn(c.leaf, c.load(rows)) }

// seek moves to the page that holds row, and reads no more than headers.
func (c *Cursor) seek(row int64) (err error) {
	if row >= c.rows.End {
		c.rows, err = c.seekPage(c.rows, row)
		c.isOpen, c.view = false, view{Range: Range{c.rows.Start, c.rows.Start}}
	}
	return err
}

// pageDictionary returns the dictionary if the current page holds codes, and else nil.
func (c *Cursor) pageDictionary() (*dictionary, error) {
	if !c.current.Encoding.IsDictionary() {
		return nil, nil
	}
	return c.dictionary()
}

func (c *Cursor) ensureOpen() error {
	if c.isOpen {
		return nil
	}
	c.isOpen = true
	return c.open()
}

// load makes the view the given rows of the current page, which are the view's own or follow them.
func (c *Cursor) load(rows Range) error {
	if c.view.Range == rows {
		return nil
	}
	err := c.loadLevels(rows)
	if err == nil {
		c.view.block, err = c.page.read(c.view.n)
	}
	return err
}

// loadLevels is load, but leaves the view's values for the caller to take from the page.
func (c *Cursor) loadLevels(rows Range) error {
	if err := c.ensureOpen(); err != nil {
		return err
	}
	for at, step := c.view.End, int64(c.group.VectorRows()); at < rows.Start; at += step {
		values, err := c.readValidity(int(min(rows.Start-at, step)))
		if err == nil {
			err = c.page.skip(values)
		}
		if err != nil {
			return err
		}
	}
	n := int(rows.End - rows.Start)
	values, err := c.readValidity(n)
	if err != nil {
		return err
	}
	c.view = view{Range: rows, block: block{n: values}}
	if values < n {
		c.view.valid = c.valid
	}
	return nil
}

// readValidity reads the levels of n rows, and returns how many are not null.
func (c *Cursor) readValidity(n int) (int, error) {
	if c.leaf.Max.Def == 0 || c.page.def.SkipOnes(n) {
		return n, nil
	}
	c.valid = mem.Reuse(c.valid, kernel.Words(n))
	return c.page.def.ReadBits(c.valid, n)
}

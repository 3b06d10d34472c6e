package chunk

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// Where less than one row in sparseRows is selected, their codes are found one by one, and no other is unpacked.
const sparseRows = 16

// flat is the Column of a leaf that is in no list or struct.
type flat struct {
	cursor *Cursor
	want   arrow.DataType
	out    builder
	rows   int
	valid  []uint64
	picks  []uint32
}

func (g *Group) newFlat(node *schema.Node, want arrow.DataType, codes bool) *flat {
	f := &flat{cursor: g.Cursor(node.Leaf), want: want, out: g.newBuilder(node.Leaf, g.Allocator)}
	f.out.codes = (codes || want.ID() == arrow.DICTIONARY) && node.Leaf.Storage.ID() != arrow.NULL
	g.owners = append(g.owners, f)
	return f
}

func (f *flat) release() {
	f.out.release()
	mem.Put(f.valid)
	mem.Put(f.picks)
}

func (f *flat) Expect(rows int) { f.out.expected = rows }

func (f *flat) Bytes() int {
	if f.out.dict != nil {
		return f.rows * max(4, f.out.dict.longest/16) // should the codes have to be resolved
	}
	return f.out.bytes() + (f.rows-f.out.n)*f.out.width
}

func (f *flat) Fit(sel Selection) (int, error) {
	if f.out.width > 0 {
		return min(sel.N, 1+f.cursor.group.pieceBytes()/f.out.width), nil
	}
	c := f.cursor
	if err := c.seek(sel.At(0)); err != nil {
		return 0, inColumn(c.leaf, err)
	}
	n := sel.before(c.rows.End)
	dict, err := c.pageDictionary()
	if dict != nil {
		n = min(n, 1+c.group.pieceBytes()/(dict.longest+1))
	}
	return n, inColumn(c.leaf, err)
}

func (f *flat) Append(sel Selection) error {
	c := f.cursor
	for sel.N > 0 {
		if err := c.seek(sel.At(0)); err != nil {
			return inColumn(c.leaf, err)
		}
		var inPage Selection
		inPage, sel = sel.Split(sel.before(c.rows.End))
		if err := f.appendFromPage(inPage); err != nil {
			return inColumn(c.leaf, err)
		}
	}
	return nil
}

func (f *flat) appendFromPage(sel Selection) error {
	c := f.cursor
	end := sel.At(sel.N-1) + 1
	sparse := false
	if end > c.view.End {
		rows, load := Range{max(sel.Base, c.view.End), end}, c.load
		sparse = c.current.Encoding.IsDictionary() && int64(sel.N)*sparseRows < rows.End-rows.Start
		if sparse {
			load = c.loadLevels
		}
		if err := load(rows); err != nil {
			return err
		}
	}
	at, words := f.rows, len(f.valid)
	f.rows += sel.N
	f.valid = mem.Grow(f.valid, kernel.Words(f.rows))
	clear(f.valid[words:])

	v := &c.view
	picks := f.positions(sel, v)
	switch {
	case v.valid == nil:
		kernel.SetRange(f.valid, at, f.rows)
	case picks == nil:
		kernel.OrBits(f.valid, at, bytesOf(v.valid), 0, sel.N)
	default:
		picks = f.dropNulls(picks, v.valid, at)
	}
	if !sparse {
		return f.out.append(&v.block, picks)
	}
	picked, err := c.page.pick(v.n, picks)
	if err != nil {
		return err
	}
	return f.out.append(&picked, nil)
}

// positions returns where the selected rows are in the view, or nil if they are all of it.
func (f *flat) positions(sel Selection, v *view) []uint32 {
	if int64(sel.N) == v.End-v.Start {
		return nil
	}
	if sel.Rows != nil && sel.Base == v.Start {
		return sel.Rows
	}
	f.picks = codeBuffer(f.picks, sel.N)
	picks, shift := f.picks, uint32(sel.Base-v.Start)
	if sel.Rows == nil {
		for i := range picks {
			picks[i] = uint32(i) + shift
		}
		return picks
	}
	for i, row := range sel.Rows[:len(picks)] {
		picks[i] = row + shift
	}
	return picks
}

// dropNulls turns positions among rows into positions among values,
// and records from the given slot on which of the rows have one.
func (f *flat) dropNulls(rows []uint32, valid []uint64, slot int) []uint32 {
	var before [VectorRows / 64]uint32
	for i := 1; i < len(valid); i++ {
		before[i] = before[i-1] + uint32(bits.OnesCount64(valid[i-1]))
	}
	f.picks = codeBuffer(f.picks, len(rows))
	picks, n := f.picks, 0
	for len(rows) > 0 {
		step := min(len(rows), 64-slot&63)
		var found uint64
		for i, row := range rows[:step] {
			word := valid[row>>6] << (^row & 63)
			picks[n] = before[row>>6] + uint32(bits.OnesCount64(word<<1))
			n += int(word >> 63)
			found |= word >> 63 << (i & 63)
		}
		f.valid[slot>>6] |= found << (slot & 63)
		rows, slot = rows[step:], slot+step
	}
	return picks[:n]
}

func (f *flat) Finish() (arrow.Array, error) {
	arr, err := f.out.finish(f.valid, f.rows, f.want, true)
	f.rows, f.valid = 0, f.valid[:0]
	return arr, inColumn(f.cursor.leaf, err)
}

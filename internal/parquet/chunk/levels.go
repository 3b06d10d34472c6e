package chunk

import (
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// maxRowEntries bounds a row's entries in one leaf: a few bytes of levels can claim billions.
const maxRowEntries = 1 << 27

// A levelCursor reads a leaf within lists or structs. There a row has one or more entries, each
// with two levels and perhaps a value; a repetition level of 0 starts a row. It keeps the levels
// and the values of the selected rows.
type levelCursor struct {
	pager
	started int64 // rows whose first entry has been passed
	entries int64 // in the pages before the current one, for a leaf in a list
	jumped  bool  // the offset index led to the current page
	left    int   // entries of the current page that are not yet decoded
	rows    Range // of the current page, for a leaf that is in no list

	def, rep []uint32 // the decoded entries,
	decoded  planes   // their levels again,
	values   block    // their values,
	at       int      // and how many of the entries have been passed
	firstRow int64    // the first that starts among the entries
	starts   []uint32 // the entry at which each of those rows starts
	present  []uint64 // the entries that have a value
	ranks    []uint32 // the number of values before each word of present, and before their end

	kept planes
	// The values that are kept but not yet in out: those at picks, and then those in the run.
	picks            []uint32
	runStart, runEnd uint32
	out              builder
}

func (g *Group) newLevelCursor(leaf *schema.Leaf) *levelCursor {
	c := &levelCursor{out: g.newBuilder(leaf, g.Allocator), picks: mem.Get[uint32](VectorRows)[:0]}
	c.decoded, c.kept = newPlanes(leaf.Max), newPlanes(leaf.Max)
	c.init(g, leaf)
	g.owners = append(g.owners, c)
	return c
}

func (c *levelCursor) release() {
	c.pager.release()
	c.out.release()
	mem.Put(c.def)
	mem.Put(c.rep)
	mem.Put(c.starts)
	mem.Put(c.present)
	mem.Put(c.ranks)
	mem.Put(c.picks)
	c.decoded.release()
	c.kept.release()
}

func (c *levelCursor) flush() error {
	if len(c.picks) > 0 {
		c.endRun()
		picks := c.picks
		c.picks = picks[:0]
		return c.out.append(&c.values, picks)
	}
	run := c.values.slice(int(c.runStart), int(c.runEnd), c.out.stored)
	c.runStart, c.runEnd = 0, 0
	return c.out.append(&run, nil)
}

func (c *levelCursor) endRun() {
	for value := c.runStart; value < c.runEnd; value++ {
		c.picks = append(c.picks, value)
	}
	c.runStart, c.runEnd = 0, 0
}

// fill decodes more entries if all are passed, on the way to the given row.
func (c *levelCursor) fill(row int64) error {
	if c.at < len(c.def) {
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	if c.left == 0 {
		if err := c.nextPage(row); err != nil {
			return err
		}
	}
	n := min(c.left, VectorRows)
	c.def, c.rep = codeBuffer(c.def, n), codeBuffer(c.rep, n)
	c.left, c.at = c.left-n, 0
	if err := readLevels(c.def, &c.page.def, c.leaf.Max.Def); err != nil {
		return err
	}
	if err := readLevels(c.rep, &c.page.rep, c.leaf.Max.Rep); err != nil {
		return err
	}
	if (c.started == 0 || c.jumped) && c.rep[0] != 0 {
		return meta.Corruptf("a page that should start a row does not")
	}
	c.jumped = false
	c.index()
	rows := c.firstRow + int64(len(c.starts))
	if rows > c.group.Rows {
		return meta.Corruptf("its pages hold more rows than the footer says")
	}
	visit := &c.visit[len(c.visit)-1]
	visit.End = max(visit.End, rows)
	var err error
	c.values, err = c.page.read(int(c.valuesBefore(n)))
	return err
}

// index finds the rows and the values among the decoded entries.
func (c *levelCursor) index() {
	c.decoded.set(c.def, c.rep)
	c.present = c.decoded.where(c.present, 0, 0)
	c.firstRow, c.starts = c.started, kernel.Positions(codeBuffer(c.starts, len(c.def)), c.present)
	c.present = c.decoded.where(c.present, c.leaf.Max.Def, c.leaf.Max.Rep)
	c.ranks = codeBuffer(c.ranks, len(c.present)+1)
	c.ranks[0] = 0
	for w, word := range c.present {
		c.ranks[w+1] = c.ranks[w] + uint32(bits.OnesCount64(word))
	}
}

// valuesBefore counts the values of the decoded entries before the given one, or before their end.
func (c *levelCursor) valuesBefore(entry int) uint32 {
	if entry&63 == 0 {
		return c.ranks[entry>>6]
	}
	return c.ranks[entry>>6] + uint32(bits.OnesCount64(c.present[entry>>6]<<(-entry&63)))
}

// moveTo passes the entries up to the start of a row, or all of them if it does not start there.
func (c *levelCursor) moveTo(row int64) {
	c.at, c.started = len(c.def), min(row, c.firstRow+int64(len(c.starts)))
	k := c.started - c.firstRow
	if k < int64(len(c.starts)) {
		c.at = int(c.starts[k])
	}
}

func readLevels(dst []uint32, runs *decode.Hybrid, largest uint8) error {
	if largest == 0 {
		clear(dst)
		return nil
	}
	if err := runs.Read(dst); err != nil {
		return err
	}
	level := kernel.LargestCode(dst)
	if level > uint32(largest) {
		return meta.Corruptf("a level is %d, and the schema allows %d", level, largest)
	}
	return nil
}

// nextPage opens the page that holds row if it can tell which that is, and else the next one.
func (c *levelCursor) nextPage(row int64) (err error) {
	if c.leaf.Max.Rep == 0 {
		c.rows, err = c.seekPage(c.rows, row)
		c.started = c.rows.Start
	} else {
		err = c.nextListPage(row)
	}
	if err != nil {
		return err
	}
	c.left = int(c.current.Values)
	return c.open()
}

func (c *levelCursor) nextListPage(row int64) error {
	if row > c.started {
		rows, jumped, err := c.jump(row)
		if err != nil {
			return err
		}
		if jumped {
			c.started, c.jumped = rows.Start, true
		}
	}
	c.visit = append(c.visit, Visit{Range: Range{c.started, c.started}})
	c.entries += c.current.Values
	return c.advance()
}

// rowMayGoOn reports whether the last row of the passed entries may have more.
func (c *levelCursor) rowMayGoOn() bool {
	switch {
	case c.leaf.Max.Rep == 0 || c.started == 0:
		return false
	case c.left > 0:
		return true
	}
	pages := c.group.locations[c.leaf.Index]
	if pages != nil {
		return c.next <= pages[len(pages)-1].Offset
	}
	return c.entries+c.current.Values < c.chunk.Values
}

// pass moves to the start of row, and keeps what it passes if told to.
func (c *levelCursor) pass(row int64, keep bool) error {
	if !keep && c.leaf.Max.Rep == 0 && row >= c.rows.End {
		c.at, c.left, c.started = len(c.def), 0, c.rows.End
	}
	for {
		if c.at == len(c.def) && c.started == row && !c.rowMayGoOn() {
			return nil
		}
		toward := row
		if keep {
			toward = c.started
		}
		if err := c.fill(toward); err != nil {
			return err
		}
		from := c.at
		c.moveTo(max(row, c.started))
		if keep {
			if err := c.keep(from); err != nil {
				return err
			}
		}
		if c.at < len(c.def) {
			return nil
		}
	}
}

// keep records the entries from the given one up to the cursor, and their values.
func (c *levelCursor) keep(from int) error {
	if c.kept.n+c.at-from > maxRowEntries {
		return meta.Limitf("one row has over %d values", maxRowEntries)
	}
	c.kept.reserve(c.at - from)
	c.keepEntries(from, c.at)
	return nil
}

func (c *levelCursor) keepEntries(from, to int) {
	c.kept.append(&c.decoded, from, to)
	first := c.valuesBefore(from)
	if first != c.runEnd {
		c.endRun()
		c.runStart = first
	}
	c.runEnd = c.valuesBefore(to)
}

// fit returns how many of the selected rows start among the decoded entries, or in fewer if they are wide.
func (c *levelCursor) fit(sel Selection) (int, error) {
	if err := c.pass(sel.At(0), false); err != nil {
		return 0, err
	}
	if err := c.fill(sel.At(0)); err != nil {
		return 0, err
	}
	widest := c.out.width
	if c.values.dict != nil {
		widest = c.values.dict.longest
	}
	fitting, _ := slices.BinarySearch(c.starts, uint32(c.at+1+c.out.group.pieceBytes()/(widest+1)))
	return max(1, sel.before(c.firstRow+int64(fitting))), nil
}

func (c *levelCursor) append(sel Selection) error {
	for i := 0; i < sel.N; {
		if sel.Rows != nil {
			i += c.keepWhole(sel.Base, sel.Rows[i:sel.N])
			if i == sel.N {
				break
			}
		}
		start := sel.At(i)
		end := start + 1
		for i++; i < sel.N && sel.At(i) == end; i++ {
			end++
		}
		if err := c.pass(start, false); err != nil {
			return err
		}
		if err := c.pass(end, true); err != nil {
			return err
		}
	}
	return c.flush()
}

// keepWhole keeps the first of the rows for as long as they start and end among the decoded entries,
// and returns their number.
func (c *levelCursor) keepWhole(base int64, rows []uint32) (n int) {
	if c.at == len(c.def) {
		return 0
	}
	c.kept.reserve(len(c.def) - c.at)
	for n < len(rows) {
		first, run := base+int64(rows[n])-c.firstRow, 1
		for n+run < len(rows) && rows[n+run] == rows[n]+uint32(run) {
			run++
		}
		run = int(min(int64(run), int64(len(c.starts))-1-first))
		if run <= 0 {
			break
		}
		c.keepEntries(int(c.starts[first]), int(c.starts[first+int64(run)]))
		n += run
	}
	if n > 0 {
		c.moveTo(base + int64(rows[n-1]) + 1)
	}
	return n
}

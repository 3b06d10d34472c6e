package chunk

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A Matcher tests a condition on one flat column while it is decoded: once for null, once for
// each dictionary entry, and in place for other values. The condition must be unable to fail,
// since it sees values whose rows other conditions rule out.
type Matcher struct {
	cursor    *Cursor
	condition *expr.Bound
	schema    *arrow.Schema
	needle    *kernel.Needle // text that every matching value contains

	nulls    expr.Verdict // on null, or Maybe if the chunk has none
	flags    []uint64     // the dictionary entries that match,
	entries  expr.Verdict // and whether that is none or all
	searched int64        // the end of the last page that was searched for needle,
	absent   bool         // and whether in vain

	trial builder
	words []uint64
	picks []uint32
}

// Matcher returns a matcher of the condition, which uses no other column than the node.
func (g *Group) Matcher(node *schema.Node, condition *expr.Bound, noNulls bool) (*Matcher, error) {
	field := arrow.Field{Name: node.Field.Name, Type: node.Leaf.Storage, Nullable: true}
	m := &Matcher{
		cursor: g.Cursor(node.Leaf), condition: condition, trial: g.newBuilder(node.Leaf, mem.Recycler),
		schema: arrow.NewSchema([]arrow.Field{field}, nil), nulls: expr.Maybe,
	}
	g.owners = append(g.owners, m)
	if _, needle, ok := binding.Substring(condition); ok && needle != "" && m.trial.width == 0 {
		m.needle = kernel.NewNeedle([]byte(needle))
	}
	if noNulls {
		return m, nil
	}
	return m, m.testNull()
}

func (m *Matcher) release() {
	m.trial.release()
	mem.Put(m.flags)
	mem.Put(m.words)
	mem.Put(m.picks)
}

func (m *Matcher) testNull() error {
	null := m.trial.finishStorage([]uint64{0}, 1)
	defer null.Release()
	keep := []uint64{1}
	err := m.test(null, keep)
	m.nulls = verdict(int(keep[0]), 1)
	return err
}

func verdict(matches, of int) expr.Verdict {
	switch matches {
	case 0:
		return expr.Never
	case of:
		return expr.Always
	}
	return expr.Maybe
}

// test clears the bits of the values that fail the condition.
func (m *Matcher) test(values arrow.ArrayData, keep []uint64) error {
	arr := array.MakeFromData(values)
	defer arr.Release()
	batch := array.NewRecordBatch(m.schema, []arrow.Array{arr}, int64(arr.Len()))
	defer batch.Release()
	return m.condition.Match(batch, keep)
}

// Peek says what is known of the rows from the given one up to end, without decoding them.
// The rows that Match is given next must lie within those.
func (m *Matcher) Peek(row int64) (end int64, known expr.Verdict, err error) {
	c := m.cursor
	if err := c.seek(row); err != nil {
		return 0, expr.Maybe, inColumn(c.leaf, err)
	}
	if m.absent && m.searched == c.rows.End {
		return c.rows.End, expr.Never, nil
	}
	dict, err := c.pageDictionary()
	if err == nil && dict != nil && m.flags == nil {
		err = m.testDictionary(dict)
	}
	switch {
	case err != nil || dict == nil || m.nulls != expr.Maybe && m.nulls != m.entries:
		return c.rows.End, expr.Maybe, inColumn(c.leaf, err)
	case m.entries == expr.Never && c.chunk.OnlyDictionary():
		return c.group.Rows, expr.Never, nil
	}
	return c.rows.End, m.entries, nil
}

func (m *Matcher) testDictionary(dict *dictionary) error {
	m.flags = mem.Get[uint64](kernel.Words(dict.n))
	err := m.testEntries(dict)
	m.entries = verdict(kernel.Count(m.flags), dict.n)
	return err
}

func (m *Matcher) testEntries(dict *dictionary) error {
	if m.trial.width == 0 || dict.n == 0 {
		return m.testBlock(&dict.block, nil, m.flags)
	}
	entries, err := dict.asArray(m.trial.layout, m.trial.storage, m.cursor.group.Allocator)
	if err != nil {
		return err
	}
	kernel.Fill(m.flags, dict.n)
	return m.test(entries, m.flags)
}

// Match clears the bits of keep whose rows fail the condition. Bit 0 is the range's first row.
func (m *Matcher) Match(rows Range, keep []uint64) error {
	return inColumn(m.cursor.leaf, m.match(rows, keep))
}

func (m *Matcher) match(rows Range, keep []uint64) error {
	c := m.cursor
	if err := m.searchPage(); err != nil || m.absent && m.searched == c.rows.End {
		clear(keep)
		return err
	}
	if err := c.load(rows); err != nil {
		return err
	}
	v := &c.view
	m.words = mem.Reuse(m.words, 2*len(keep)+2)
	matches, spread := m.words[:len(keep)+2], m.words[len(keep)+2:]
	if v.valid == nil {
		err := m.testBlock(&v.block, keep, matches)
		kernel.And(keep, matches)
		return err
	}
	if m.nulls == expr.Maybe { // the statistics were wrong
		if err := m.testNull(); err != nil {
			return err
		}
	}
	if err := m.testBlock(&v.block, nil, matches); err != nil {
		return err
	}
	kernel.Deposit(spread, matches, v.valid)
	if m.nulls == expr.Always {
		for i, word := range v.valid {
			spread[i] |= ^word
		}
	}
	kernel.And(keep, spread)
	return nil
}

// searchPage looks once through a plain page for the needle, since a page without it has no match.
func (m *Matcher) searchPage() error {
	c := m.cursor
	if m.needle == nil || m.nulls == expr.Always || m.searched == c.rows.End || c.current.Encoding != meta.Plain || c.canStream() {
		return nil
	}
	err := c.ensureOpen()
	m.searched, m.absent = c.rows.End, err == nil && m.needle.Index(c.page.encoded) < 0
	return err
}

// testBlock sets the bits of the values that match. Only those in wanted, if it is set, need be right.
func (m *Matcher) testBlock(values *block, wanted, matches []uint64) error {
	matches = matches[:kernel.Words(values.n)]
	switch {
	case values.n == 0:
		return nil
	case values.dict != nil:
		kernel.LookUp(matches, values.codes, m.flags)
		return nil
	case m.trial.width == 0:
		return m.testText(values, wanted, matches)
	case wanted != nil:
		copy(matches, wanted)
	default:
		kernel.Fill(matches, values.n)
	}
	var data arrow.ArrayData
	id := m.trial.storage.ID()
	if m.trial.convert == nil && id != arrow.BOOL && id != arrow.NULL {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(values.Data)}
		data = array.NewData(m.trial.storage, values.n, buffers, nil, 0, 0)
	} else if err := m.trial.append(values, nil); err != nil {
		return err
	} else {
		data = m.trial.finishStorage(nil, values.n)
	}
	defer data.Release()
	return m.test(data, matches)
}

// testText copies out only the values that are wanted and contain the needle, and tests those.
func (m *Matcher) testText(values *block, wanted, matches []uint64) error {
	if m.needle != nil {
		markContaining(matches, values, m.needle)
	} else {
		kernel.Fill(matches, values.n)
	}
	if wanted != nil {
		kernel.And(matches, wanted)
	}
	n := kernel.Count(matches)
	if n == 0 {
		return nil
	}
	var picks []uint32
	if n < values.n {
		m.picks = codeBuffer(m.picks, n)
		picks = kernel.Positions(m.picks, matches)
	}
	if err := m.trial.append(values, picks); err != nil {
		return err
	}
	data := m.trial.finishStorage(nil, n)
	defer data.Release()
	if picks == nil {
		return m.test(data, matches)
	}
	return Refine(matches, n, func(passed []uint64) error { return m.test(data, passed) })
}

// Refine has test judge the n set bits of keep, side by side, and clears those that it clears.
func Refine(keep []uint64, n int, test func(passed []uint64) error) error {
	passed := mem.Get[uint64](kernel.Words(n) + 2)
	defer mem.Put(passed)
	kernel.Fill(passed, n)
	err := test(passed[:kernel.Words(n)])
	kernel.Deposit(keep, passed, keep)
	return err
}

// markContaining marks at least the values that contain needle, by searching all their bytes at once.
func markContaining(marks []uint64, values *block, needle *kernel.Needle) {
	clear(marks)
	spans := values.Spans
	end := func(i int) int { return int(spans[i].Start + spans[i].Len) }
	data := values.Data[:end(len(spans)-1)]
	for i, found := 0, 0; i < len(spans); i++ {
		from := int(spans[i].Start)
		at := needle.Index(data[from:])
		if at < 0 {
			return
		}
		at += from
		step := 1
		for i+step < len(spans) && end(i+step) <= at {
			step *= 2
		}
		i += sort.Search(min(step, len(spans)-1-i), func(k int) bool { return end(i+k) > at })
		marks[i>>6] |= 1 << (i & 63)
		found++
		if found > 64 && found > i/4 { // so common that searching costs more than testing all
			kernel.SetRange(marks, i, len(spans))
			return
		}
	}
}

// OnDictionaryPage reports whether the page that Peek came to holds codes.
func (m *Matcher) OnDictionaryPage() bool { return m.cursor.current.Encoding.IsDictionary() }

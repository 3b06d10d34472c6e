package typed

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A function of one column is computed once for each entry of that column's dictionary, and a costly
// step once for each run or for each value of a small range. The result stays codes for as long as
// it can. An entry that fails fails only the rows that have it.

// A frame goes on to other batches, which mostly have the same dictionaries. It remembers this much of them.
const (
	mostTables     = 256
	mostTableBytes = 8 << 20
)

// An entryTable is a node's value for each entry of one dictionary.
type entryTable struct {
	dictionary arrow.ArrayData
	withNull   bool // a last entry stands for the null rows
	asked      int  // rows so far. It is filled once they are as many as the entries.

	frame  *frame // of the entries; nil until then
	values *vector.Vector
	failed faults
	stored arrow.Array // the values, once a result has needed them
}

// evalByEntry returns nil unless n is a function of a dictionary, for which a table pays.
func (f *frame) evalByEntry(n *Node, need []uint64) (*vector.Vector, faults) {
	if n.only == nil || f.entries != nil {
		return nil, nil
	}
	d, ok := f.array(n.only).(*array.Dictionary)
	if !ok {
		return nil, nil
	}
	t := f.tableOf(n, d, n.sole == nil && d.NullN() > 0)
	t.asked += kernel.Count(need)
	if t.frame == nil && (n.kind == kindColumn || t.asked >= t.dictionary.Len()) {
		t.frame = t.fill(n, d.Dictionary())
	}
	if t.frame == nil || t.frame.Err != nil {
		return nil, nil
	}
	codes, valid := vector.Codes(&f.Scratch, d), f.Copy(need)
	vector.DropNulls(&f.Scratch, valid, d)
	if t.withNull && d.NullN() > 0 {
		codes = append(vector.Alloc[int32](&f.Scratch, f.rows)[:0], codes...)
		nulls := f.Copy(need)
		vector.AndNot(nulls, valid)
		for i := range vector.Rows(nulls) {
			codes[i] = int32(t.dictionary.Len())
		}
		copy(valid, need)
	}
	return f.spreadOver(t.values, t.failed, codes, valid)
}

func (f *frame) tableOf(n *Node, d *array.Dictionary, withNull bool) *entryTable {
	t := f.tables[n]
	if t != nil && t.dictionary == d.Data().Dictionary() && (t.withNull || !withNull) {
		return t
	}
	if t != nil {
		f.stale = append(f.stale, t)
	} else if f.tables == nil {
		f.tables = map[*Node]*entryTable{}
	}
	f.tables[n] = &entryTable{dictionary: d.Data().Dictionary(), withNull: withNull}
	return f.tables[n]
}

// fill allocates from Go's heap and the pool alone, since the table outlives any call.
func (t *entryTable) fill(n *Node, entries arrow.Array) *frame {
	f := &frame{entries: entries}
	if t.withNull {
		f.entries = f.Own(column.Concat(f.Memory(), []arrow.Array{entries, f.Nulls(entries.DataType(), 1)}))
		if f.Err != nil {
			return f
		}
	}
	f.rows = f.entries.Len()
	f.Confine(f.rows, f.entries)
	t.values, t.failed = f.eval(n, f.Filled(f.rows, true))
	if f.Err != nil {
		f.ReleaseAll()
	}
	return f
}

// trimTables frees the tables that are of no more use, or all of them if they have grown too much.
func (f *frame) trimTables() {
	bytes := 0
	for n, t := range f.tables {
		if n.only.family == vector.Other { // its vectors may point to the batch's own array
			f.stale = append(f.stale, t)
			delete(f.tables, n)
		} else if t.frame != nil {
			bytes += t.frame.Held()
		}
	}
	if bytes > mostTableBytes || len(f.tables) > mostTables {
		f.stale = slices.AppendSeq(f.stale, maps.Values(f.tables))
		f.tables = nil
	}
	for _, t := range f.stale {
		if t.frame != nil {
			t.frame.ReleaseAll()
		}
	}
	f.stale = nil
}

// spreadOver gives each valid row the value, or the failure, that its code picks. The result is codes.
func (f *frame) spreadOver(entries *vector.Vector, ofEntries faults, codes []int32, valid []uint64) (*vector.Vector, faults) {
	var failed faults
	for _, entry := range ofEntries {
		failed = append(failed, fault{vector.TakeBits(&f.Scratch, entry.rows, codes, valid), func(row int) error { return entry.explain(int(codes[row])) }})
	}
	failed = failed.only(valid)
	return vector.Coded(&f.Scratch, entries, codes, valid), failed
}

// soleVarying returns the place of the only argument that is not a constant, or -1.
func (n *Node) soleVarying() int {
	varies := func(arg *Node) bool { return !arg.isConst() }
	i := slices.IndexFunc(n.args, varies)
	if slices.ContainsFunc(n.args[i+1:], varies) {
		return -1
	}
	return i
}

// evalUnary runs a test or a step of which one argument varies, on that one's entries if it has fewer than rows.
func (f *frame) evalUnary(n *Node, varying int, need []uint64) (*vector.Vector, faults) {
	v, failed := f.evalCoded(n.args[varying], need)
	rows := f.both(need, v.Valid)
	if v.Entries != nil && v.Entries.Len > kernel.Count(rows) {
		v = v.Decode(&f.Scratch)
	}
	if v.Entries == nil && n.costly {
		v = v.Encode(&f.Scratch, rows)
	}
	run := func(v *vector.Vector, rows []uint64) *call {
		args := make([]*vector.Vector, len(n.args))
		for i, arg := range n.args {
			args[i] = v
			if i != varying {
				args[i] = vector.Repeat(&f.Scratch, arg.family, arg.value, arg.null, v.Len)
			}
		}
		return runStep(&f.Scratch, n, args, v.Len, rows)
	}
	if v.Entries == nil {
		c := run(v, rows)
		return c.out, append(failed, c.faults...)
	}
	c := run(v.Entries, v.Entries.Valid)
	out, more := f.spreadOver(c.out, c.faults, v.Codes, rows)
	return out, append(failed, more...)
}

// storeCodes returns the coded value of n as a dictionary. Batches that share a table share their entries too.
func (f *frame) storeCodes(n *Node, v *vector.Vector, t arrow.DataType) arrow.Array {
	table := f.tables[n]
	if table == nil || table.values != v.Entries {
		table = new(entryTable)
	}
	if table.stored == nil {
		table.stored = v.Entries.Store(memory.DefaultAllocator, t)
	}
	return v.StoreCodes(f.Allocator, table.stored)
}

// EntryColumns calls visit for each column of which some part of n is a function alone, and which
// is therefore better read as codes.
func (n *Node) EntryColumns(visit func(name string)) {
	n.walk(func(part *Node) bool {
		if part.only != nil && part.kind != kindColumn && part.kind != kindIsNull && !part.only.isParameter() &&
			len(part.only.path) == 1 && part.only.family.Is(vector.Flat&^vector.Bool) {
			visit(part.only.path[0])
		}
		return part.only == nil
	})
}

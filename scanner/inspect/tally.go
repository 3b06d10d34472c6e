package inspect

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/scanner"
)

// A tally adds files up, in scan order, into a report.
type tally struct {
	Report
	listing *fragment.Listing

	root       Partition
	partitions map[branch]*Partition
	current    *Partition // that of the last file
	atLevel    []int64    // how many partitions there are with the first 1, 2, ... keys

	columns     []*columnTally
	byName      map[string]*columnTally
	parquetRows scanner.Count // as stored
	hasDeletes  bool
	filled      map[string]bool // the columns that some file has a key or a default for

	metadataAt map[string][]int // the positions in Metadata of each key's values

	lastSchema *arrow.Schema
	lastDrift  []int // of that schema, as positions in Drift
	driftAt    map[Drift]int

	notParquet   int64
	largeGroups  int64
	largestGroup Size
}

// A branch is a key's value within a partition.
type branch struct {
	parent *Partition
	value  string
	isNull bool
}

func newTally(listing *fragment.Listing, verifying bool) *tally {
	t := &tally{
		listing: listing, atLevel: make([]int64, len(listing.Keys)),
		partitions: map[branch]*Partition{}, byName: map[string]*columnTally{}, driftAt: map[Drift]int{}, metadataAt: map[string][]int{},
		filled: map[string]bool{},
	}
	// An empty list is [] in JSON, and not null.
	t.Report = Report{Writers: []string{}, Schema: []Field{}, Columns: []Column{}, Metadata: []Metadata{}, Drift: []Drift{}, Advice: []Advice{}, Problems: []Problem{}}
	t.root.Partitions = []*Partition{}
	if verifying {
		t.Verified = new(Verified)
	}
	for _, field := range listing.Schema.Fields() {
		t.Schema = append(t.Schema, Field{field.Name, cell.FieldTypeName(field), slices.Contains(listing.Keys, field.Name)})
	}
	return t
}

func (t *tally) add(f *file) {
	size := Size{Files: 1, Bytes: f.Bytes}
	for _, g := range f.groups {
		size.Rows = addCounts(size.Rows, g.rows)
		t.addFindings(f.Path, g)
	}
	if f.Deleted != nil && f.err == nil {
		f.deleted = max(int64(size.Rows)-f.live, 0)
		size.Rows = scanner.Count(f.live)
		if t.Table != nil {
			t.Table.DeletedRows += f.deleted
		}
	}
	if f.err != nil {
		size.Rows = scanner.Unknown
		t.Problems = append(t.Problems, Problem{f.Path, f.err})
	}
	t.place(f.Keys, size)
	if f.err != nil {
		return
	}
	t.RowGroups += int64(len(f.groups))
	t.addDrift(f)
	if stored, ok := f.File.(*parquet.File); ok {
		t.addParquet(f, stored)
	} else if f.Bytes > 0 {
		t.notParquet++
		t.addMetadata(f.Path, f.Schema().Metadata().Keys(), f.Schema().Metadata().Values())
	}
}

func (t *tally) addFindings(path string, g group) {
	if t.Verified == nil {
		return
	}
	t.Verified.Rows += max(int64(g.rows), 0)
	t.Verified.Pages += g.Pages
	t.Verified.Checksums += g.Checksums
	for _, fault := range g.Faults {
		t.Problems = append(t.Problems, Problem{path, fault})
	}
}

func (t *tally) addParquet(f *file, stored *parquet.File) {
	if writer := stored.CreatedBy(); writer != "" {
		t.Writers = addName(t.Writers, writer)
	}
	keys, values := stored.KeyValues()
	t.addMetadata(f.Path, keys, values)
	t.hasDeletes = t.hasDeletes || f.deleted > 0
	for key := range f.Keys {
		t.filled[key] = true
	}
	for _, id := range f.FieldIDs {
		t.filled[id.Name] = t.filled[id.Name] || hasDefault(id)
	}
	for i, g := range f.RowGroups() {
		t.parquetRows += scanner.Count(g.Rows)
		if g.Rows > mostGroupRows || g.Bytes > mostGroupBytes {
			t.largeGroups++
			if g.Bytes >= t.largestGroup.Bytes {
				t.largestGroup = Size{Rows: scanner.Count(g.Rows), Bytes: g.Bytes}
			}
		}
		for _, chunk := range stored.Chunks(i) {
			c := t.byName[chunk.Name]
			if c == nil {
				c = newColumnTally(chunk, t.listing)
				t.byName[chunk.Name], t.columns = c, append(t.columns, c)
			}
			c.add(chunk)
			c.rows += g.Rows
			if f.deleted > 0 {
				c.unbounded, c.Nulls = true, scanner.Unknown
			}
		}
	}
}

// place adds a file to the partitions that it is in.
func (t *tally) place(keys map[string]any, size Size) {
	in := &t.root
	in.grow(size)
	for level, key := range t.listing.Keys {
		b := branch{parent: in, isNull: keys[key] == nil}
		if !b.isNull {
			b.value = parquet.Spell(fieldNamed(t.listing.Schema, key), keys[key])
		}
		in = t.partitions[b]
		if in == nil {
			in = &Partition{Key: key}
			if !b.isNull {
				in.Value = new(b.value)
			}
			t.partitions[b], b.parent.Partitions = in, append(b.parent.Partitions, in)
			t.atLevel[level]++
		}
		in.grow(size)
	}
	if in != t.current {
		t.endPartition()
		t.current = in
	}
}

func (t *tally) endPartition() {
	for _, c := range t.columns {
		c.countOverlaps()
	}
}

func (s *Size) grow(by Size) {
	*s = Size{s.Files + by.Files, addCounts(s.Rows, by.Rows), s.Bytes + by.Bytes}
}

func addCounts(a, b scanner.Count) scanner.Count {
	if a < 0 || b < 0 {
		return scanner.Unknown
	}
	return a + b
}

func addName(sorted []string, name string) []string {
	if at, found := slices.BinarySearch(sorted, name); !found {
		return slices.Insert(sorted, at, name)
	}
	return sorted
}

func (t *tally) addDrift(f *file) {
	if schema := f.Schema(); schema != t.lastSchema { // files that are alike mostly share one
		t.lastSchema, t.lastDrift = schema, t.lastDrift[:0]
		for _, d := range differences(f, t.listing.Schema) {
			if _, known := t.driftAt[d]; !known {
				t.driftAt[d] = len(t.Drift)
				t.Drift = append(t.Drift, Drift{Column: d.Column, Type: d.Type, Expected: d.Expected, First: f.Path})
			}
			t.lastDrift = append(t.lastDrift, t.driftAt[d])
		}
	}
	for _, at := range t.lastDrift {
		t.Drift[at].Files++
	}
}

// fieldNamed returns a field without a type if the schema has none of that name.
func fieldNamed(schema *arrow.Schema, name string) arrow.Field {
	if found := schema.FieldIndices(name); len(found) > 0 {
		return schema.Field(found[0])
	}
	return arrow.Field{}
}

func differences(f *file, schema *arrow.Schema) (all []Drift) {
	typeIn := func(s *arrow.Schema, name string) string {
		if field := fieldNamed(s, name); field.Type != nil {
			return cell.FieldTypeName(field)
		}
		return ""
	}
	for _, field := range slices.Concat(schema.Fields(), f.Schema().Fields()) {
		d := Drift{Column: field.Name, Type: typeIn(f.Schema(), field.Name), Expected: typeIn(schema, field.Name)}
		if _, isKey := f.Keys[d.Column]; !isKey && d.Column != f.RowColumn && d.Type != d.Expected && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	return all
}

func (t *tally) finish() *Report {
	t.endPartition()
	t.Size, t.Partitions = t.root.Size, t.root.Partitions
	for _, c := range t.columns {
		c.addAbsent(t.parquetRows, t.filled, t.hasDeletes)
		t.Columns = append(t.Columns, c.finish())
	}
	t.groupMetadata()
	if t.Table == nil { // all advice is to rewrite, which would lose the log
		t.advise()
	}
	return new(t.Report)
}

package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A batch is cut once it has bytesPerRow for each row that it may have, within these bounds: whoever
// asks for short batches may be short of memory. With what one more page can add, text stays under 2 GiB.
const (
	leastBatchBytes = 2 << 20
	bytesPerRow     = 256
	mostBatchBytes  = 64 << 20
)

// A columnSet reads some columns side by side.
type columnSet struct {
	schema  *arrow.Schema
	columns []chunk.Column
	isFlat  []bool
	coded   *arrow.Schema // the schema of the last batch that had codes
}

// An opener is [chunk.Group.Column], or stands in for it.
type opener func(node *schema.Node, want arrow.DataType, codes bool) (chunk.Column, error)

func (s *scan) newColumnSet(wanted *arrow.Schema, dictionaries []string, open opener) (*columnSet, error) {
	n := wanted.NumFields()
	set := &columnSet{schema: withWideCodes(wanted), columns: make([]chunk.Column, n), isFlat: make([]bool, n)}
	coded := column.Among(wanted, dictionaries)
	for i := range n {
		field := wanted.Field(i)
		node := s.file.schema.Find(field.Name)
		if node == nil || node.Leaf != nil && !arrow.TypeEqual(node.Field.Type, field.Type) {
			return nil, fmt.Errorf("the file has no column %q of type %s", field.Name, field.Type)
		}
		if len(wanted.FieldIndices(field.Name)) > 1 {
			return nil, fmt.Errorf("column %q is asked for twice", field.Name)
		}
		var err error
		if set.columns[i], err = open(node, set.schema.Field(i).Type, coded[i]); err != nil {
			return nil, err
		}
		set.isFlat[i] = node.Leaf != nil
	}
	return set, nil
}

// fitFlat returns how many of the rows the flat columns can take at once.
func (set *columnSet) fitFlat(sel chunk.Selection) (int, error) { return set.fit(sel, true) }

func (set *columnSet) fit(sel chunk.Selection, onlyFlat bool) (int, error) {
	for i, column := range set.columns {
		if onlyFlat && !set.isFlat[i] {
			continue
		}
		n, err := column.Fit(sel)
		if err != nil {
			return 0, err
		}
		sel, _ = sel.Split(n)
	}
	return sel.N, nil
}

// take appends as many of the rows as are safe to take at once, and returns their number.
func (set *columnSet) take(sel chunk.Selection) (int, error) {
	n, err := set.fit(sel, false)
	if err != nil {
		return 0, err
	}
	sel, _ = sel.Split(n)
	for _, column := range set.columns {
		if err := column.Append(sel); err != nil {
			return 0, err
		}
	}
	return n, nil
}

func (set *columnSet) bytes() (bytes int) {
	for _, column := range set.columns {
		bytes += column.Bytes()
	}
	return bytes
}

// finish returns the rows taken so far. If the schema has one more field, last is its column.
func (set *columnSet) finish(rows int, last arrow.Array) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, 0, set.schema.NumFields())
	defer func() {
		for _, arr := range arrays {
			arr.Release()
		}
	}()
	for _, column := range set.columns {
		arr, err := column.Finish()
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, arr)
	}
	if last != nil {
		last.Retain()
		arrays = append(arrays, last)
	}
	return array.NewRecordBatch(set.schemaFor(arrays), arrays, int64(rows)), nil
}

// schemaFor returns the set's schema, but with dictionaries where the arrays hold codes.
func (set *columnSet) schemaFor(arrays []arrow.Array) *arrow.Schema {
	for _, schema := range [...]*arrow.Schema{set.schema, set.coded} {
		fits := schema != nil
		for i := 0; fits && i < len(arrays); i++ {
			want, got := schema.Field(i).Type, arrays[i].DataType()
			fits = want.ID() == got.ID() && (!arrow.IsNested(got.ID()) || column.SameType(want, got))
		}
		if fits {
			return schema
		}
	}
	fields, metadata := set.schema.Fields(), set.schema.Metadata()
	for i, arr := range arrays {
		fields[i].Type = arr.DataType()
	}
	set.coded = arrow.NewSchema(fields, &metadata)
	return set.coded
}

// A sink takes the rows that survive.
type sink interface {
	// room returns how many rows the next vector should have if all will survive.
	room() int
	// add takes the survivors of a vector that ends at the given row.
	add(sel chunk.Selection, end int64) error
	// flush comes last.
	flush() error
}

// An output gathers surviving rows into batches, and emits them.
type output struct {
	*columnSet
	group               *chunk.Group
	emit                func(arrow.RecordBatch) error
	mostRows, mostBytes int
	scanned             chunk.Range

	rows, survivors int // in this batch, and in all
	lastRows        int // in the last batch that was cut by its bytes
	numbered        bool
	numbers         []int64
}

func (s *scan) newOutput(req *format.ScanRequest, open opener, emit func(arrow.RecordBatch) error) (*output, error) {
	set, err := s.newColumnSet(req.Schema, req.Dictionaries, open)
	if err != nil {
		return nil, err
	}
	rows := min(max(req.BatchRows, 1), 1<<30)
	if set.schema != req.Schema {
		emit = withNarrowCodes(s.group.Allocator, req.Schema, emit)
	}
	out := &output{
		columnSet: set, group: s.group, emit: emit, scanned: s.rows, numbered: req.RowNumber != "",
		mostRows: rows, mostBytes: min(max(leastBatchBytes, bytesPerRow*rows), mostBatchBytes),
	}
	s.group.BatchBytes = out.mostBytes
	out.lastRows = out.mostBytes / (8*len(set.columns) + 1)
	if out.numbered {
		metadata := req.Schema.Metadata()
		number := arrow.Field{Name: req.RowNumber, Type: arrow.PrimitiveTypes.Int64}
		set.schema = arrow.NewSchema(append(set.schema.Fields(), number), &metadata)
	}
	return out, nil
}

func (o *output) room() int {
	if len(o.columns) == 0 {
		return o.mostRows - o.rows
	}
	return min(o.group.VectorRows(), o.mostRows-o.rows)
}

func (o *output) add(sel chunk.Selection, end int64) error {
	o.survivors += sel.N
	// A vector is cheaper to take whole, and a filtered batch need not be full.
	if sel.Rows != nil && o.rows+sel.N > o.mostRows && 2*o.rows > o.mostRows {
		if err := o.flush(); err != nil {
			return err
		}
	}
	for sel.N > 0 {
		if o.rows == 0 {
			o.expect(sel.N, end)
		}
		piece, _ := sel.Split(min(sel.N, o.mostRows-o.rows))
		n, err := o.take(piece)
		if err != nil {
			return err
		}
		for i := 0; o.numbered && i < n; i++ {
			o.numbers = append(o.numbers, sel.At(i))
		}
		_, sel = sel.Split(n)
		o.rows += n
		isLarge := o.bytes() >= o.mostBytes
		if isLarge {
			o.lastRows = o.rows
		}
		if isLarge || o.rows == o.mostRows {
			if err := o.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// expect sizes the next batch by the share of rows that has survived so far.
func (o *output) expect(waiting int, row int64) {
	share := float64(o.survivors) / float64(row-o.scanned.Start)
	toCome := min(1, 1.1*share) * float64(o.scanned.End-row)
	rows := min(waiting+int(toCome), o.mostRows, o.lastRows+chunk.VectorRows)
	for _, column := range o.columns {
		column.Expect(rows)
	}
}

func (o *output) flush() error {
	if o.rows == 0 {
		return nil
	}
	var numbers arrow.Array
	if o.numbered {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(o.numbers))}
		data := array.NewData(arrow.PrimitiveTypes.Int64, o.rows, buffers, nil, 0, 0)
		numbers, o.numbers = array.MakeFromData(data), nil
	}
	batch, err := o.finish(o.rows, numbers)
	if err != nil {
		return err
	}
	defer batch.Release()
	o.rows = 0
	return passed(o.emit(batch))
}

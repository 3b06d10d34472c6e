package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A morsel is the rows [start, end) of a row group; an end of 0 is the group's.
type morsel struct {
	*openFile
	group      group
	start, end int64
}

func (p morsel) length() int64 {
	if p.end > 0 {
		return p.end - p.start
	}
	return estimate(p.group.RowGroup) - p.start
}

// A reader takes the batches of one morsel from their stored form to the result's.
type reader struct {
	*execution
	morsel
	route     *route
	rest      *expr.Bound // the conditions that the file does not apply
	filtered  bool        // the file applies some, so nextRow is not known
	project   bool
	refused   bool // by emit
	emit      func(arrow.RecordBatch) error
	nextRow   int64         // in the file
	constants []arrow.Array // by column of the route's target; built once, and sliced
}

// decode passes a morsel's matching rows to emit, as the result's columns or as the projection's inputs.
func (ex *execution) decode(ctx context.Context, m morsel, project bool, emit func(arrow.RecordBatch) error) error {
	filter, kept := m.withHint(m.group, ex.hint.Load())
	if !kept {
		for index := m.group.index; index <= m.group.through; index++ {
			m.counted.skipGroup(index, byStatistics)
		}
		return nil
	}
	pushed, rest := m.split(filter)
	r := &reader{execution: ex, morsel: m, route: m.layout.routeFor(ex.projection, rest), rest: rest, filtered: pushed != nil,
		project: project, emit: emit, nextRow: m.group.firstRow + m.start}
	defer r.release()
	request := format.Request{Schema: r.route.request, BatchRows: ex.BatchRows, Allocator: ex.Allocator}
	switch {
	case m.pushdown == nil:
		for index := m.group.index; index <= m.group.through; index++ {
			first := r.nextRow
			counts, err := m.file.Read(ctx, index, &request, r.takeChecked)
			if err == nil {
				m.counted.learnRows(index, r.nextRow-first)
			}
			m.counted.record(index, counts, err)
			if err != nil {
				return err
			}
		}
		return nil
	case pushed == nil && request.Schema.NumFields() == 0:
		m.counted.skipGroup(m.group.index, byFooter)
		return r.takeBlanks(ctx)
	}
	scanRequest := &format.ScanRequest{Request: request, Filter: pushed, Start: m.start, End: m.end, Dictionaries: r.route.coded}
	if pushed != nil && (r.route.numbers || m.group.deleted > 0) {
		scanRequest.RowNumber = positionField.Name
	}
	counts, err := m.pushdown.Scan(ctx, m.group.index, scanRequest, r.takeLive)
	m.counted.record(m.group.index, counts, err)
	if r.filtered && !r.refused && isRowFault(err) {
		return r.blameFiltered(ctx, filter, err)
	}
	return err
}

// takeBlanks stands in for a file from which nothing but the number of rows is needed.
func (r *reader) takeBlanks(ctx context.Context) error {
	most, rows, take := int64(min(r.BatchRows, 1<<20)), r.length(), r.takeLive
	if r.counting && r.rest == nil {
		most, take = math.MaxInt32, r.take
		rows -= r.deleted.Count(r.nextRow, r.nextRow+rows)
	}
	for left := rows; left > 0; left -= most {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := take(array.NewRecordBatch(r.route.request, nil, min(left, most))); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) take(stored arrow.RecordBatch) error {
	if stored.NumRows() == 0 {
		return nil
	}
	batch, err := r.conform(stored)
	if _, misfit := errors.AsType[*format.Error](err); misfit && errors.Is(err, column.ErrTooLarge) && stored.NumRows() > 1 {
		return r.takeHalves(stored)
	}
	if err != nil {
		return err
	}
	result, err := r.compute(batch)
	if errors.Is(err, column.ErrTooLarge) && stored.NumRows() > 1 {
		batch.Release()
		return r.takeHalves(stored)
	}
	if err != nil {
		err = r.blame(stored, batch, err)
	}
	batch.Release()
	r.nextRow += stored.NumRows()
	if result == nil {
		return err
	}
	defer result.Release()
	if r.probing {
		r.counted.noteMatch(r.group.index)
	}
	err = r.emit(result)
	r.refused = err != nil
	return err
}

// takeHalves is for a batch that overflows the schema's types, such as an earlier file's 8-bit codes,
// or whose computed lists are too many.
func (r *reader) takeHalves(stored arrow.RecordBatch) error {
	return column.InHalves(stored, func(half arrow.RecordBatch, _ int) error { return r.take(half) })
}

// compute filters and projects a batch of the target columns. It returns nil if no row is left.
func (r *reader) compute(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	if r.rest != nil {
		if batch, err = r.keepMatches(batch); err != nil {
			return nil, err
		}
		defer batch.Release()
	}
	switch {
	case batch.NumRows() == 0:
		return nil, nil
	case r.project:
		return r.projection.apply(r.Allocator, batch)
	}
	batch.Retain()
	return batch, nil
}

// conform returns the route's target columns.
func (r *reader) conform(stored arrow.RecordBatch) (arrow.RecordBatch, error) {
	if stored.Schema() == r.route.target {
		stored.Retain()
		return stored, nil
	}
	rows := int(stored.NumRows())
	var misfit error // which names its column already
	batch, err := column.MapColumns(r.route.target, rows, func(i int) (arrow.Array, error) {
		switch from := r.route.from[i]; from.kind {
		case constant:
			return r.constant(i, rows)
		case rowNumber:
			return r.rowNumbers(stored), nil
		case converted:
			field := r.route.target.Field(i)
			arr, err := column.Coerce(r.Allocator, stored.Column(from.index), field.Type)
			if errors.Is(err, column.ErrLossy) {
				err = fmt.Errorf("%w; %w", err, remedy.New("hive.Options.Types", "", "gives the column another type"))
			}
			if err != nil {
				misfit = &format.Error{Path: r.Path, Column: field.Name, Err: err}
			}
			return arr, err
		default:
			stored.Column(from.index).Retain()
			return stored.Column(from.index), nil
		}
	})
	return batch, cmp.Or(misfit, err)
}

func (r *reader) constant(i, rows int) (arrow.Array, error) {
	if r.constants == nil {
		r.constants = make([]arrow.Array, len(r.route.from))
	}
	built := r.constants[i]
	if built == nil || built.Len() < rows {
		length := rows
		if built != nil {
			length = max(rows, min(2*built.Len(), r.BatchRows))
			built.Release()
		}
		var err error
		built, err = r.buildConstant(i, length)
		r.constants[i] = built
		if err != nil {
			return nil, fmt.Errorf("%s: %w; ask for fewer rows in a batch", r.Path, err)
		}
	}
	if built.Len() > rows {
		return array.NewSlice(built, 0, int64(rows)), nil
	}
	built.Retain()
	return built, nil
}

func (r *reader) buildConstant(i, rows int) (arrow.Array, error) {
	field := r.route.target.Field(i)
	value := r.Keys[field.Name]
	if !r.route.from[i].coded || value == nil {
		return column.TryConstant(r.Allocator, field.Type, value, rows)
	}
	codes := column.Constant(r.Allocator, arrow.PrimitiveTypes.Int32, int64(0), rows)
	defer codes.Release()
	entry := column.Constant(r.Allocator, field.Type, value, 1)
	defer entry.Release()
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: codes.DataType(), ValueType: field.Type}, codes, entry), nil
}

func (r *reader) rowNumbers(stored arrow.RecordBatch) arrow.Array {
	last := r.route.request.NumFields()
	if int(stored.NumCols()) == last {
		return r.countFrom(r.nextRow, int(stored.NumRows()))
	}
	// Some rows are gone, and the last column says which are left.
	return column.MapFixed(r.Allocator, stored.Column(last), positionField.Type, func(numbers []int64) {
		for i, row := range column.Values[int64](stored.Column(last)) {
			numbers[i] = r.group.firstRow + row
		}
	})
}

func (r *reader) countFrom(first int64, rows int) arrow.Array {
	buffer, numbers := column.NewBuffer[int64](r.Allocator, rows)
	defer buffer.Release()
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	data := array.NewData(arrow.PrimitiveTypes.Int64, len(numbers), []*memory.Buffer{nil, buffer}, nil, 0, 0)
	defer data.Release()
	return array.NewInt64Data(data)
}

// keepMatches applies the rest of the filter, and drops the columns that only it needed.
func (r *reader) keepMatches(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	rows := int(batch.NumRows())
	keep := mem.Get[uint64](kernel.Words(rows))
	defer mem.Put(keep)
	kernel.Fill(keep, rows)
	if err := r.match(batch, keep); err != nil {
		return nil, err
	}
	inputs, err := column.MapColumns(r.route.inputs, rows, func(i int) (arrow.Array, error) {
		batch.Column(i).Retain()
		return batch.Column(i), nil
	})
	if err != nil || kernel.Count(keep) == rows {
		return inputs, err
	}
	defer inputs.Release()
	return column.FilterBatch(r.Allocator, inputs, keep), nil
}

func (r *reader) match(batch arrow.RecordBatch, keep []uint64) error {
	if !r.NoPushdown {
		return r.rest.Match(batch, keep)
	}
	truth, err := r.rest.Eval(r.Allocator, batch)
	if err != nil { // NULL AND a failure has no value, but as a filter it only rules the row out
		return r.rest.Match(batch, keep)
	}
	defer truth.Release()
	flags, _ := truth.(*array.Boolean) // a filter that is NULL has no type
	for row := range truth.Len() {
		if flags == nil || flags.IsNull(row) || !flags.Value(row) {
			keep[row/64] &^= 1 << (row % 64)
		}
	}
	return nil
}

func (r *reader) release() {
	for _, built := range r.constants {
		if built != nil {
			built.Release()
		}
	}
}

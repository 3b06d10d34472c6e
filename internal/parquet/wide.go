package parquet

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

const (
	// leastWide is the number of leaves from which their pages no longer fit in the cache together.
	leastWide = 12
	// A leaf that is being read holds a page of up to about heldPage bytes, and heldState more.
	heldPage, heldState = 256 << 10, 4 << 10
	// mostPasses bounds how often a page is decoded to spare memory.
	mostPasses = 12
)

// A wideOutput first finds all the survivors, and then reads one column after another, each into the
// memory that the last one has left. It gives way to an output if they are too many for one batch,
// unless it is to make a pass over the columns for each batch.
type wideOutput struct {
	scan *scan
	req  *format.ScanRequest
	emit func(arrow.RecordBatch) error

	vectors             []vector
	rows                int
	mostRows, mostBytes int
	inPasses            bool
	sideBySide          *output
}

// A vector is the arguments of one call to add.
type vector struct {
	survivors chunk.Selection
	end       int64
}

var errTooLarge = errors.New("the rows are too large for one batch")

// newSink chooses a wideOutput unless the columns are few, or the filter has much of them to decode anyway.
func (s *scan) newSink(req *format.ScanRequest, emit func(arrow.RecordBatch) error) (sink, error) {
	if req.Schema.NumFields() < leastWide {
		return s.newOutput(req, s.group.Column, emit)
	}
	var stored, held, rowBytes int64
	leaves := s.outputLeaves(req.Schema)
	for _, leaf := range leaves {
		bytes := s.file.leafBytes(s.index, leaf)
		stored, held = stored+bytes, held+min(bytes, heldPage)+heldState
		rowBytes += max(bytes/max(s.group.Rows, 1), int64(column.Width(leaf.Storage)), 4)
		if leaf.TopLevel {
			s.group.Expect(leaf)
		}
	}
	var twice int64
	for _, leaf := range s.filterLeaves(req.Filter) {
		if slices.Contains(leaves, leaf) {
			twice += s.file.leafBytes(s.index, leaf)
		}
	}
	if 8*twice > stored {
		return s.newOutput(req, s.group.Column, emit)
	}
	// The batch may take what the pages would have.
	mostBytes := min(max(held, 4*leastBatchBytes), mostBatchBytes)
	mostRows := min(int(mostBytes/(rowBytes+1)), max(req.BatchRows, 1))
	w := &wideOutput{scan: s, req: req, emit: emit, mostRows: mostRows, mostBytes: int(mostBytes)}
	// Side by side, short chunks would all be in memory whole, and may not fit Go's limit.
	// A pass frees every reader, so no filter can be under way.
	if stored < held && req.Filter == nil && s.group.CheapReads && held > debug.SetMemoryLimit(-1) {
		rows := max((s.group.Rows+mostPasses-1)/mostPasses, min(4*leastBatchBytes, held/mostPasses)/(rowBytes+1))
		if rows <= int64(req.BatchRows) {
			w.inPasses, w.mostRows, w.mostBytes = true, int(rows), int(max(held, 2*rows*rowBytes))
		}
	}
	return w, nil
}

func (w *wideOutput) room() int {
	if w.sideBySide != nil {
		return w.sideBySide.room()
	}
	if w.inPasses {
		return min(w.scan.group.VectorRows(), w.mostRows-w.rows)
	}
	return w.scan.group.VectorRows()
}

func (w *wideOutput) add(sel chunk.Selection, end int64) error {
	if w.sideBySide != nil {
		return w.sideBySide.add(sel, end)
	}
	if sel.N > 0 {
		sel.Rows = slices.Clone(sel.Rows)
		w.vectors, w.rows = append(w.vectors, vector{sel, end}), w.rows+sel.N
	}
	switch {
	case w.rows > w.mostRows:
		return w.start(w.scan.group.Column)
	case w.rows == w.mostRows && w.inPasses:
		return w.flush()
	}
	return nil
}

// start makes an output of the columns that open gives, and brings it up to date.
func (w *wideOutput) start(open opener) (err error) {
	w.scan.group.Rewind()
	if w.sideBySide, err = w.scan.newOutput(w.req, open, w.emit); err != nil {
		return err
	}
	for _, v := range w.vectors {
		if err := w.sideBySide.add(v.survivors, v.end); err != nil {
			return err
		}
	}
	return nil
}

// flush emits the rows so far. More may follow.
func (w *wideOutput) flush() (err error) {
	if w.sideBySide != nil {
		return w.sideBySide.flush()
	}
	var read []arrow.Array
	defer func() { column.ReleaseAll(read) }()
	room := w.mostBytes
	readWhole := func(node *schema.Node, want arrow.DataType, codes bool) (chunk.Column, error) {
		w.scan.group.Release()
		c, err := w.scan.group.Column(node, want, codes)
		if err != nil || w.rows == 0 {
			return finished{}, err
		}
		if err := w.fill(c, room); err != nil {
			return nil, err
		}
		room -= c.Bytes()
		arr, err := c.Finish()
		if err == nil {
			read = append(read, arr)
		}
		return finished{arr}, err
	}
	if err = w.start(readWhole); errors.Is(err, errTooLarge) {
		column.ReleaseAll(read)
		read = nil
		if err := w.start(w.scan.group.Column); err != nil {
			return err
		}
		return w.sideBySide.flush()
	} else if err != nil {
		return err
	}
	whole := w.sideBySide
	w.sideBySide, w.vectors, w.rows = nil, nil, 0
	if w.inPasses {
		w.scan.group.Release()
		w.scan.group.JoinTrails()
	}
	return whole.flush()
}

// fill gives a column all the survivors, unless they take more than so many bytes.
func (w *wideOutput) fill(c chunk.Column, room int) error {
	c.Expect(w.rows)
	for _, v := range w.vectors {
		for rest := v.survivors; rest.N > 0; {
			n, err := c.Fit(rest)
			if err != nil {
				return err
			}
			var piece chunk.Selection
			piece, rest = rest.Split(n)
			if err := c.Append(piece); err != nil {
				return err
			}
			if c.Bytes() > room {
				return errTooLarge
			}
		}
	}
	return nil
}

// finished is a column that has all its rows already.
type finished struct{ rows arrow.Array }

func (finished) Fit(sel chunk.Selection) (int, error) { return sel.N, nil }
func (finished) Append(chunk.Selection) error         { return nil }
func (finished) Expect(int)                           {}
func (finished) Bytes() int                           { return 0 }

func (f finished) Finish() (arrow.Array, error) {
	f.rows.Retain()
	return f.rows, nil
}

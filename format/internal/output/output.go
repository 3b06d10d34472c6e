// Package output holds what the writers of CSV, JSON and Arrow IPC have in common.
package output

import (
	"fmt"
	"io"
	"io/fs"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// State remembers a writer's first error, and whether it is closed.
type State struct {
	Schema *arrow.Schema
	Err    error
	closed bool
}

// Check returns why the batch cannot be written, if it cannot.
func (s *State) Check(batch arrow.RecordBatch) error {
	switch {
	case s.Err != nil:
		return s.Err
	case s.closed:
		return fs.ErrClosed
	case batch.Schema() == s.Schema:
		return nil
	case int(batch.NumCols()) != s.Schema.NumFields():
		return fmt.Errorf("the batch has %d columns, but the writer's schema has %d", batch.NumCols(), s.Schema.NumFields())
	}
	for i, col := range batch.Columns() {
		if field := s.Schema.Field(i); !arrow.TypeEqual(col.DataType(), field.Type) {
			return fmt.Errorf("column %q is %s in the batch, but %s in the writer's schema", field.Name, col.DataType(), field.Type)
		}
	}
	return nil
}

// Fail records err unless there is an earlier error, and returns the first.
func (s *State) Fail(err error) error {
	if s.Err == nil {
		s.Err = err
	}
	return s.Err
}

// Close calls finish the first time, unless a write has failed.
func (s *State) Close(finish func() error) error {
	if !s.closed && s.Err == nil {
		s.Err = finish()
	}
	s.closed = true
	return s.Err
}

// An Encoder appends the text of rows [start, end) of a batch to dst.
type Encoder func(dst []byte, start, end int) []byte

// Text writes batches as text. Turning numbers into digits is slow, so it uses several cores.
type Text struct {
	State
	W     io.Writer
	parts [][]byte
}

const (
	leastPartCells = 2 << 10  // enough work to be worth a goroutine
	mostPartCells  = 16 << 10 // their text stays in the cache
)

// WriteRows writes a batch. Each goroutine gets an Encoder of its own from newEncoder.
func (t *Text) WriteRows(batch arrow.RecordBatch, newEncoder func() Encoder) error {
	if err := t.Check(batch); err != nil {
		return err
	}
	rows, columns, cores := int(batch.NumRows()), max(1, int(batch.NumCols())), runtime.GOMAXPROCS(0)
	partRows := max(1, min(max((rows+cores-1)/cores, leastPartCells/columns), mostPartCells/columns))
	encoders := make([]Encoder, min(cores, (rows+partRows-1)/partRows))
	for i := range encoders {
		encoders[i] = newEncoder()
		if i == len(t.parts) {
			t.parts = append(t.parts, nil)
		}
	}
	for start := 0; start < rows; start += partRows * len(encoders) {
		encode := func(i int) {
			t.parts[i] = encoders[i](t.parts[i][:0], min(start+i*partRows, rows), min(start+(i+1)*partRows, rows))
		}
		var others pipeline.Group
		for i := 1; i < len(encoders); i++ {
			others.Start(func() { encode(i) })
		}
		encode(0)
		others.Join()
		for _, part := range t.parts[:len(encoders)] {
			if err := t.Put(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// Put writes text as it is, unless a write has failed.
func (t *Text) Put(text []byte) error {
	if len(text) > 0 && t.Err == nil {
		_, t.Err = t.W.Write(text)
	}
	return t.Err
}

package json

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/mem"
)

// vet reads the columns whose types are given, so that a record with a value that does not fit
// is a fault of the first pass, which can set it aside.
func (s *surveyor) vet(ctx context.Context, h format.Handle, records input.Span, found *findings) error {
	if s.opts.BadRows == nil || !s.inLines {
		return nil
	}
	trial, planner := &file{plan: new(plan)}, planner{Format: s.format}
	names := found.shape.keys.names()
	like := input.Like(s.opts.Like, names)
	for i, t := range s.opts.Declared(names) {
		if t == nil && like[i] != nil && !isNested(like[i]) {
			t = values.Widest(like[i])
		}
		if t == nil {
			continue
		}
		if column := planner.declare(t, names[i]); column != nil {
			trial.plan.addField(names[i], column)
		}
	}
	if len(trial.plan.children) == 0 {
		return nil
	}
	out, err := input.NewEmitter(arrow.NewSchema(trial.plan.fields(), nil), &format.Request{Allocator: mem.Recycler},
		func(arrow.RecordBatch) error { return nil })
	if err != nil {
		return err
	}
	return trial.parse(ctx, h, records, out)
}

// Skip returns the end of the line. In an array, or among indented records, what follows a fault
// may be the inside of the same record, so nothing is skipped there.
func (s *surveyor) Skip(h format.Handle, at int64) (int64, error) {
	if !s.inLines {
		return at, nil
	}
	text := make([]byte, 4<<10)
	for ; at < s.records.End; at += int64(len(text)) {
		text = text[:min(int64(len(text)), s.records.End-at)]
		if err := input.ReadAt(h, text, at); err != nil {
			return 0, err
		}
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			return at + int64(end) + 1, nil
		}
	}
	return at, nil
}

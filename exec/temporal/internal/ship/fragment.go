package ship

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// A description is what a fragment says of its rows, as plain data.
type description struct {
	Path, RowColumn string
	Bytes           int64
	Keys            []key
	Stats           *fragment.Stats
	Deleted         []byte // the gaps between their positions, as varints
	FieldIDs        int    // from 1, in Cargo.FieldIDs; 0 is none
}

type key struct {
	Name  string
	Value any
}

// describeAll loads the deleted rows of many fragments at once, since each may take requests to an object store.
func (p *packer) describeAll(ctx context.Context, fragments []*fragment.Fragment) ([]description, error) {
	all := make([]description, len(fragments))
	return all, pipeline.Each(ctx, store.RemoteRequests/4, len(all), func(ctx context.Context, _, i int) (err error) {
		all[i], err = p.describe(ctx, fragments[i])
		return err
	})
}

func (p *packer) describe(ctx context.Context, f *fragment.Fragment) (description, error) {
	d := description{Path: f.Path, RowColumn: f.RowColumn, Bytes: f.Bytes, Stats: mapBounds(f.Stats, toWire)}
	for name, value := range f.Keys {
		d.Keys = append(d.Keys, key{name, toWire(value)})
	}
	deleted, err := f.DeletedOf(ctx, -1)
	d.Deleted = gapsOf(deleted)
	return d, err
}

func gapsOf(rows *fragment.RowSet) (gaps []byte) {
	var last int64
	for row := range rows.All() {
		gaps, last = binary.AppendVarint(gaps, row-last), row
	}
	return gaps
}

// idsOf stores the ids once for each run of fragments that share them.
func (p *packer) idsOf(f *fragment.Fragment) int {
	if f.FieldIDs == nil {
		return 0
	}
	ids := f.FieldIDs
	if len(ids) == 0 || len(p.lastIDs) != len(ids) || &p.lastIDs[0] != &ids[0] {
		p.FieldIDs, p.lastIDs = append(p.FieldIDs, packIDs(ids)), ids
	}
	return len(p.FieldIDs)
}

// fragment returns all but Open. ids are the cargo's, unpacked.
func (d description) fragment(ids [][]format.FieldID) *fragment.Fragment {
	f := &fragment.Fragment{Path: d.Path, Bytes: d.Bytes, RowColumn: d.RowColumn, Keys: make(map[string]any, len(d.Keys)), Stats: mapBounds(d.Stats, fromWire)}
	for _, k := range d.Keys {
		f.Keys[k.Name] = fromWire(k.Value)
	}
	if d.FieldIDs > 0 {
		f.FieldIDs = ids[d.FieldIDs-1]
	}
	if len(d.Deleted) > 0 {
		f.Deleted = d.deleted
	}
	return f
}

func (d description) deleted(context.Context) (*fragment.RowSet, error) {
	rows := new(fragment.RowSet)
	for rest, row := d.Deleted, int64(0); len(rest) > 0; {
		gap, size := binary.Varint(rest)
		if size <= 0 {
			return nil, &format.Error{Path: d.Path, Err: format.ErrCorrupt}
		}
		row, rest = row+gap, rest[size:]
		rows.Add(row)
	}
	return rows, nil
}

func mapBounds(stats *fragment.Stats, convert func(any) any) *fragment.Stats {
	if stats == nil {
		return nil
	}
	mapped := &fragment.Stats{Rows: stats.Rows}
	for _, c := range stats.Columns {
		c.Facts.Min, c.Facts.Max = convert(c.Facts.Min), convert(c.Facts.Max)
		mapped.Columns = append(mapped.Columns, c)
	}
	return mapped
}

// toWire turns a value of a type that [expr.Facts] lists into one that gob takes, and any other into nil.
func toWire(value any) any {
	switch value := value.(type) {
	case bool, int64, uint64, float64, string:
		return value
	case decimal128.Num:
		return []uint64{value.LowBits(), uint64(value.HighBits())}
	case decimal256.Num:
		words := value.Array()
		return words[:]
	}
	return nil
}

func fromWire(value any) any {
	switch words, _ := value.([]uint64); len(words) {
	case 2:
		return decimal128.New(int64(words[1]), words[0])
	case 4:
		return decimal256.New(words[3], words[2], words[1], words[0])
	}
	return value
}

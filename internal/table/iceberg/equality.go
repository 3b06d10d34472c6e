package iceberg

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
)

// An equalitySet is the files that delete by the same columns in one partition, or in all. They are loaded into one
// table as data files need them, so that a row is looked up once, however many there are.
type equalitySet struct {
	projection
	columns []measuredField
	files   []*deleteFile

	mu     sync.RWMutex
	latest map[string]int64 // for each key, the highest sequence number that deletes it
}

func (r *deleteReader) describeEquality(d *scopedDelete, file *dataFile) error {
	if len(file.EqualityIDs) == 0 {
		return corruptf("it does not say by which columns %.200q deletes", file.Location)
	}
	if r.manifest.spec.isUnpartitioned() {
		d.partition = everywhere
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(file.EqualityIDs))) {
		f := r.schema.find(id)
		if f == nil || !f.isFlat() {
			return corruptf("it has %.200q delete by the id %d, which is no flat column of the table's", file.Location, id)
		}
		d.columns, d.facts = append(d.columns, f), append(d.facts, file.facts(measured(f)))
	}
	return nil
}

func (x *deleteIndex) addEquality(d scopedDelete) {
	sets := x.equality[d.partition]
	at := slices.IndexFunc(sets, func(s *equalitySet) bool { return slices.Equal(s.fields, d.columns) })
	if at < 0 {
		set := &equalitySet{projection: projection{d.columns, x.schema.storedAs}, latest: map[string]int64{}}
		for _, f := range d.columns {
			set.columns = append(set.columns, measured(f))
		}
		at, sets = len(sets), append(sets, set)
		x.equality[d.partition] = sets
	}
	sets[at].files = append(sets[at].files, d.deleteFile)
}

// A probe is the part of a set that is newer than a data file.
type probe struct {
	set   *equalitySet
	files []*deleteFile
	facts []expr.Facts // of the set's columns, in the data file
}

func (x *deleteIndex) probesOf(file *dataFile, p *partition, sequence int64) (probes []probe) {
	for _, scope := range []partitionKey{everywhere, p.key} {
		for _, set := range x.equality[scope] {
			newer := probe{set: set, files: since(set.files, sequence+1)}
			if len(newer.files) == 0 {
				continue
			}
			for _, f := range set.columns {
				newer.facts = append(newer.facts, file.facts(f))
			}
			probes = append(probes, newer)
		}
	}
	return probes
}

// mayMatch reports whether the statistics let a file of deletes have one of the data file's keys.
func (p probe) mayMatch(d *deleteFile) bool {
	for i, a := range p.facts {
		b := d.facts[i]
		nullsMatch := !a.NoNulls && !b.NoNulls
		if !nullsMatch && (a.AllNull || b.AllNull || !overlap(a, b)) {
			return false
		}
	}
	return true
}

// overlap reports whether the ranges of two facts of one column may have a value in common.
func overlap(a, b expr.Facts) bool { return !below(a.Max, b.Min) && !below(b.Max, a.Min) }

// below is false for what has no bound, and for floats, whose bounds leave out NaN.
func below(a, b any) bool {
	switch a := a.(type) {
	case int64:
		b, ok := b.(int64)
		return ok && a < b
	case string:
		b, ok := b.(string)
		return ok && a < b
	case decimal128.Num:
		b, ok := b.(decimal128.Num)
		return ok && a.Less(b)
	}
	return false
}

// addMatches reads the data file's keys, and adds the rows that a newer file deletes.
func (t target) addMatches(ctx context.Context, rows *fragment.RowSet, p probe) error {
	files := slices.DeleteFunc(slices.Clone(p.files), func(d *deleteFile) bool { return !p.mayMatch(d) })
	if len(files) == 0 {
		return nil
	}
	set := p.set
	if err := t.loadAll(ctx, files, func(ctx context.Context, d *deleteFile) error { return t.loadValues(ctx, set, d) }); err != nil {
		return err
	}
	file, err := t.open(ctx)
	if err != nil {
		return err
	}
	data := &fragment.Fragment{Path: t.path, Keys: map[string]any{}}
	for i, f := range t.partition.fields {
		if f.kind == identity && f.source.parent == nil {
			data.Keys[idName(f.source)] = t.partition.values[i]
		}
	}
	var row int64
	return set.scan(ctx, file, data, true, func(batch arrow.RecordBatch) error {
		set.mu.RLock()
		defer set.mu.RUnlock()
		for key := range keysOf(batch) {
			if sequence, ok := set.latest[string(key)]; ok && sequence > t.sequence {
				rows.Add(row)
			}
			row++
		}
		return nil
	})
}

func (x *deleteIndex) loadValues(ctx context.Context, set *equalitySet, d *deleteFile) error {
	const entryBytes = 48
	return set.scanDeletes(ctx, x.root, d, func(batch arrow.RecordBatch) error {
		set.mu.Lock()
		defer set.mu.Unlock()
		var grown int64
		for key := range keysOf(batch) {
			sequence, ok := set.latest[string(key)]
			if !ok {
				grown += entryBytes + int64(len(key))
			}
			if !ok || sequence < d.sequence {
				set.latest[string(key)] = d.sequence
			}
		}
		return x.hold(grown)
	})
}

// keysOf yields, for each row of some flat columns, bytes that are equal just when the rows are. A null equals a null.
func keysOf(batch arrow.RecordBatch) iter.Seq[[]byte] {
	valid, values := make([]column.Bits, batch.NumCols()), make([]func(row int) []byte, batch.NumCols())
	for i, arr := range batch.Columns() {
		valid[i] = column.Validity(arr.Data())
		switch arr.DataType().ID() {
		case arrow.NULL:
			values[i] = func(int) []byte { return nil }
		case arrow.BOOL:
			flags, mark := column.Booleans(arr.Data()), []byte{1}
			values[i] = func(row int) []byte {
				if flags.Has(row) {
					return mark
				}
				return nil
			}
		default:
			values[i] = column.Text(arr.Data())
		}
	}
	return func(yield func([]byte) bool) {
		var key []byte
		for row := range int(batch.NumRows()) {
			key = key[:0]
			for i, valueOf := range values {
				if valid[i].Has(row) {
					value := valueOf(row)
					key = append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
				} else {
					key = append(key, 0)
				}
			}
			if !yield(key) {
				return
			}
		}
	}
}

package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/table"
)

// A deleteFile is a file of positions or of values, or a deletion vector. One listing reads it at most once.
type deleteFile struct {
	path        string
	rows, bytes int64
	sequence    int64
	fault       error // why it cannot be read; it matters only if it applies to a file that is

	vector    *span                      // in a Puffin file
	locations expr.Facts                 // of the data files that its positions are in
	positions map[string]*roaring.Bitmap // by those locations, once it is loaded

	facts []expr.Facts // of the columns that it deletes by

	mu     sync.Mutex
	loaded atomic.Bool
}

type span struct{ offset, length int64 }

// once calls load until that succeeds, so that one caller's end is not another's error.
func (d *deleteFile) once(load func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault != nil || d.loaded.Load() {
		return d.fault
	}
	err := load()
	d.loaded.Store(err == nil)
	return err
}

// A deleteIndex finds the deletes that apply to a data file. Its lists are in the order of their sequence numbers.
type deleteIndex struct {
	*Table
	byLocation  map[string][]*deleteFile       // vectors, and positions in one data file
	byPartition map[partitionKey][]*deleteFile // other positions
	equality    map[partitionKey][]*equalitySet
	held        atomic.Int64 // about the bytes of all that is loaded
}

// everywhere stands for all partitions.
const everywhere partitionKey = ""

func (s *selection) readDeletes(ctx context.Context, manifests []*manifest) (*deleteIndex, error) {
	readers, err := readManifests(ctx, s.Table, manifests, func(m *manifest) *deleteReader {
		return &deleteReader{partitions: partitions{selection: s, manifest: m}}
	})
	if err != nil {
		return nil, err
	}
	var found []scopedDelete
	for _, r := range readers {
		found = append(found, r.found...)
	}
	slices.SortStableFunc(found, func(a, b scopedDelete) int { return cmp.Compare(a.sequence, b.sequence) })
	x := &deleteIndex{Table: s.Table, byLocation: map[string][]*deleteFile{}, byPartition: map[partitionKey][]*deleteFile{}, equality: map[partitionKey][]*equalitySet{}}
	for _, d := range found {
		switch {
		case d.columns != nil:
			x.addEquality(d)
		case d.location != "":
			x.byLocation[d.location] = append(x.byLocation[d.location], d.deleteFile)
		default:
			x.byPartition[d.partition] = append(x.byPartition[d.partition], d.deleteFile)
		}
	}
	return x, nil
}

// A scopedDelete says what a file's deletes apply to.
type scopedDelete struct {
	*deleteFile
	partition partitionKey
	location  string   // of its one data file, if that is known
	columns   []*field // that it deletes by, in the order of their ids
}

// A deleteReader takes the entries of a manifest of deletes. Only its partition rules one out: the bounds of a
// file of values may be of other columns than those that it deletes by.
type deleteReader struct {
	partitions
	found []scopedDelete
}

func (r *deleteReader) take(e *entry) error {
	file := &e.File
	p, err := r.of(file)
	if p == nil {
		return err
	}
	d := scopedDelete{deleteFile: &deleteFile{rows: file.Rows, bytes: file.Bytes}, partition: p.key}
	if d.sequence, err = e.sequence(r.manifest); err != nil {
		return err
	}
	kind := "parquet"
	switch {
	case file.Content == contentEquality:
		err = r.describeEquality(&d, file)
	case file.Content != contentPositions:
		err = table.Unsupportedf(strings.Clone(file.Location), "a table's file with the content %d", file.Content)
	case strings.EqualFold(file.Format, "puffin"):
		kind, err = "puffin", d.describeVector(file)
	default:
		d.describePositions(file)
	}
	d.path, d.fault = r.resolve(strings.Clone(file.Location))
	d.fault = cmp.Or(d.fault, file.checkReadable(d.path, kind))
	r.found = append(r.found, d)
	return cmp.Or(err, r.count())
}

// since returns the files from a sequence number on.
func since(files []*deleteFile, sequence int64) []*deleteFile {
	first, _ := slices.BinarySearchFunc(files, sequence, func(d *deleteFile, n int64) int { return cmp.Compare(d.sequence, n) })
	return files[first:]
}

// A target is a data file to which deletes may apply.
type target struct {
	*deleteIndex
	path, location string
	open           func(context.Context) (format.File, error)
	partition      *partition
	rows           int64
	own, shared    []*deleteFile // of positions: in it alone, and anywhere in its partition
	probes         []probe
	sequence       int64
}

// applyTo sets a fragment's Deleted, if any deletes may apply to it. It reads nothing, and its work does not grow with their number.
func (x *deleteIndex) applyTo(f *fragment.Fragment, file *dataFile, p *partition, sequence int64) error {
	t := target{deleteIndex: x, path: f.Path, open: f.Open, partition: p, rows: file.Rows, sequence: sequence}
	t.own, t.shared = since(x.byLocation[file.Location], sequence), since(x.byPartition[p.key], sequence)
	if i := slices.IndexFunc(t.own, isVector); i >= 0 { // it has all that the files of positions have
		if slices.ContainsFunc(t.own[i+1:], isVector) {
			return table.Corruptf(f.Path, "the table has more than one deletion vector for it")
		}
		t.own, t.shared = t.own[i:i+1], nil
	}
	t.probes = x.probesOf(file, p, sequence)
	if len(t.own)+len(t.shared)+len(t.probes) > 0 {
		t.location = strings.Clone(file.Location)
		f.Deleted = t.deleted
	}
	return nil
}

func isVector(d *deleteFile) bool { return d.vector != nil }

func (t target) deleted(ctx context.Context) (*fragment.RowSet, error) {
	ctx = table.Unmetered(ctx)
	rows := new(fragment.RowSet)
	if len(t.own) > 0 && isVector(t.own[0]) {
		if err := t.addVector(ctx, rows, t.own[0]); err != nil {
			return nil, err
		}
	} else if err := t.addPositions(ctx, rows); err != nil {
		return nil, err
	}
	for _, p := range t.probes {
		if err := t.addMatches(ctx, rows, p); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// loadAll asks an object store for many files at once. Otherwise, the scan's threads are at other data files.
func (x *deleteIndex) loadAll(ctx context.Context, files []*deleteFile, load func(context.Context, *deleteFile) error) error {
	files = slices.DeleteFunc(slices.Clone(files), func(d *deleteFile) bool { return d.loaded.Load() })
	return pipeline.Each(ctx, x.root.Store.Requests(1), len(files), func(ctx context.Context, _, i int) error {
		return files[i].once(func() error { return inFile(files[i].path, load(ctx, files[i])) })
	})
}

// hold counts memory that loaded deletes take.
func (x *deleteIndex) hold(bytes int64) error {
	if x.held.Add(bytes) > mostDeleteBytes {
		return fmt.Errorf("%w: the table's deletes take over 2 GiB of memory; compact it, or filter by its partitions", format.ErrLimit)
	}
	return nil
}

const mostDeleteBytes = 2 << 30

package appender

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/structs"
	"github.com/dsscan/dsscan/internal/write"
)

// A kind is a struct type, or the schema of some batches.
type kind struct {
	input   write.Input
	goType  reflect.Type // nil for batches, as is the encoder
	encoder *structs.Encoder
	vetter  atomic.Pointer[write.Vetter]
}

// A run is the appender's own copy of some rows.
type run struct {
	kind  *kind
	batch arrow.RecordBatch
}

// kinds remembers the latest that were added.
type kinds struct {
	mu    sync.Mutex
	known []*kind
}

const mostKinds = 64

func (ks *kinds) find(is func(*kind) bool, create func() (*kind, error)) (*kind, error) {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	if i := slices.IndexFunc(ks.known, is); i >= 0 {
		return ks.known[i], nil
	}
	k, err := create()
	if err == nil {
		ks.known = append(ks.known[max(len(ks.known)-mostKinds, 0):], k)
	}
	return k, err
}

// forget drops some vetters, since the dataset is no longer as they found it.
func (ks *kinds) forget(stale func(*write.Vetter) bool) {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	for _, k := range ks.known {
		if v := k.vetter.Load(); v != nil && stale(v) {
			k.vetter.Store(nil)
		}
	}
}

// encode makes a run of each stretch of values that have one struct type.
func (ks *kinds) encode(values []any) (runs []run, err error) {
	types := make([]reflect.Type, len(values))
	for i, value := range values {
		if types[i], err = structs.RowType(value); err != nil {
			return nil, err
		}
	}
	for start, end := 0, 0; start < len(values); start = end {
		t := types[start]
		for end < len(values) && types[end] == t {
			end++
		}
		k, err := ks.find(func(k *kind) bool { return k.goType == t }, func() (*kind, error) {
			encoder, err := structs.NewEncoder(t)
			if err != nil {
				return nil, err
			}
			return &kind{input: write.Input{Schema: encoder.Schema, Storage: encoder.Storage, MayLack: true}, goType: t, encoder: encoder}, nil
		})
		if err != nil {
			return nil, err
		}
		batch, err := k.encoder.Batch(values[start:end])
		if err != nil {
			return nil, err
		}
		runs = append(runs, run{k, batch})
	}
	return runs, nil
}

// copyOf decodes dictionaries, which a copy of their codes would still share.
func (ks *kinds) copyOf(batch arrow.RecordBatch) (run, error) {
	if batch == nil || batch.NumCols() == 0 {
		return run{}, errors.New("the batch has no columns")
	}
	schema := batch.Schema()
	own, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		plain, err := column.TryDecode(memory.DefaultAllocator, batch.Column(i))
		if err != nil {
			return nil, err
		}
		defer plain.Release()
		return column.Compact(memory.DefaultAllocator, plain)
	})
	if err != nil {
		return run{}, err
	}
	k, err := ks.find(func(k *kind) bool { return k.goType == nil && k.input.Schema.Equal(schema) },
		func() (*kind, error) { return &kind{input: write.Input{Schema: schema, MayLack: true}}, nil })
	return run{k, own}, err
}

// vet refuses what a commit would, so that the error reaches the one who added the row.
func (a *Appender) vet(ctx context.Context, r run) error {
	if v := r.kind.vetter.Load(); r.batch.NumRows() == 0 || v != nil && v.Vet(r.batch) == nil {
		return nil
	}
	// The kind is new, or else the dataset may have evolved to hold the rows.
	trial, err := a.beginTrial(ctx, r.kind)
	if err != nil {
		return err
	}
	defer trial.Close()
	v := trial.Vetter()
	if _, err := store(ctx, trial, r.kind, []arrow.RecordBatch{r.batch.NewSlice(0, 1)}); err != nil {
		return err
	}
	r.kind.vetter.Store(v)
	return v.Vet(r.batch)
}

// beginTrial returns a dry run, which can try any number of rows.
func (a *Appender) beginTrial(ctx context.Context, k *kind) (*write.Write, error) {
	o := a.opts.Write
	o.DryRun, o.Progress, o.Notify = true, nil, nil
	return write.Begin(ctx, a.dest, o, k.input, nil)
}

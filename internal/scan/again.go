package scan

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/fragment"
)

// A query that meets a changed dataset starts again leastTries times however long that takes,
// and up to mostTries times within tryingTime.
const (
	leastTries = 10
	mostTries  = 100
	tryingTime = time.Minute
)

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error after which a query must not start again.
func Final(err error) error {
	if !errors.Is(err, fragment.ErrChanged) {
		return err
	}
	return finalError{err}
}

// ReadsOnce reports whether a listing has a stream, whose rows a second try would not get.
func ReadsOnce(listing *fragment.Listing) bool {
	return slices.ContainsFunc(listing.Fragments, func(f *fragment.Fragment) bool { return f.Once })
}

// Again calls try until it ends other than by [fragment.ErrChanged], within reason.
func Again[T any](try func() (T, error)) (T, error) {
	for n, began := 1, time.Now(); ; n++ {
		result, err := try()
		if _, final := errors.AsType[finalError](err); final || !errors.Is(err, fragment.ErrChanged) {
			return result, err
		}
		if n == mostTries || n >= leastTries && time.Since(began) > tryingTime {
			return result, Final(err)
		}
	}
}

// AgainUntilGiven is Again for a sequence that runs its query anew whenever it is ranged over.
// Once that has given a value, its errors stand.
func AgainUntilGiven[V any](values iter.Seq2[V, error]) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		_, err := Again(func() (given bool, _ error) {
			for v, err := range values {
				if err != nil && !given {
					return false, err
				}
				given = true
				if !yield(v, err) {
					break
				}
			}
			return given, nil
		})
		if err != nil {
			yield(*new(V), err)
		}
	}
}

// A Result is a query whose schema is settled, and whose batches can be ranged over once.
type Result struct {
	Schema  *arrow.Schema
	Batches iter.Seq2[arrow.RecordBatch, error]
	Reads   []Read
}

// Promised is for a caller who learns the schema before any row. If the query must start again, it
// does so only while it has the same columns.
func Promised(prepare func() (Result, error)) (Result, error) {
	first, err := Again(prepare)
	if err != nil {
		return Result{}, err
	}
	next, schema := first, first.Schema
	var broken error
	batches := AgainUntilGiven(func(yield func(arrow.RecordBatch, error) bool) {
		current := next
		next = Result{}
		if current.Batches == nil {
			var err error
			if current, err = prepare(); err != nil {
				yield(nil, err)
				return
			}
		}
		if current.Schema != schema && !slices.EqualFunc(schema.Fields(), current.Schema.Fields(), holds) {
			broken = fmt.Errorf("the result's columns are no longer the same: %w", fragment.ErrChanged)
			return
		}
		if current.Schema == schema {
			current.Batches(yield)
			return
		}
		for batch, err := range current.Batches {
			if !yieldAs(schema, batch, err, yield) {
				return
			}
		}
	})
	first.Batches = func(yield func(arrow.RecordBatch, error) bool) {
		batches(yield)
		if broken != nil {
			yield(nil, broken)
		}
	}
	return first, nil
}

func holds(promised, now arrow.Field) bool {
	return promised.Name == now.Name && arrow.TypeEqual(promised.Type, now.Type) && (promised.Nullable || !now.Nullable)
}

func yieldAs(schema *arrow.Schema, batch arrow.RecordBatch, err error, yield func(arrow.RecordBatch, error) bool) bool {
	if err == nil && slices.EqualFunc(schema.Fields(), batch.Schema().Fields(), holds) {
		batch = array.NewRecordBatch(schema, batch.Columns(), batch.NumRows())
		defer batch.Release()
	}
	return yield(batch, err)
}

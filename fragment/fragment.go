// Package fragment says what a dataset is: a schema, and fragments that hold its rows.
//
//	Dataset ── Fragments(filter) ──▶ Listing ──▶ Fragment ── Open ──▶ format.File
//
// Package hive finds datasets in files, [FromBatches] and [FromRows] make one in memory, and [Union]
// joins several end to end. Packages scanner and exec read any of them, and any [Dataset] of your own.
//
// [ObjectStore] and the types that it uses matter only to whoever writes a file system like package s3's.
package fragment

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
)

// ErrChanged is the kind of error given when a file was replaced or removed after it was listed.
var ErrChanged = errors.New("the dataset changed while it was being read; run the query again")

// A Dataset is a schema and a list of fragments. It holds no rows, lists on demand, and is safe for
// concurrent use.
type Dataset interface {
	// Schema is the schema of a scan that has no filter.
	Schema(ctx context.Context) (*arrow.Schema, error)
	// Fragments lists the fragments that may hold a row for which filter is true, judging by their
	// keys. The zero Expr keeps them all. A faulty filter is left for the scanner to report.
	// Listing too many is never wrong: the scanner applies the filter itself.
	Fragments(ctx context.Context, filter expr.Expr) (*Listing, error)
}

// A Listing is the part of a dataset that a filter keeps. It is shared, and must not be changed.
type Listing struct {
	// Schema is what the fragments are read as, keys included. A filter may narrow it.
	Schema *arrow.Schema
	// Partial says that Schema covers only the first fragments, as a [Need] allowed.
	Partial bool
	// Keys names the partition keys: columns of Schema that are in the Keys of every fragment.
	Keys []string
	// Fragments are in scan order.
	Fragments []*Fragment
	// EmptySource, if set, names an input that has no bytes, and so gave no fragments.
	// A write will not replace rows by it.
	EmptySource string
	// Pruned lists the fragments that the filter ruled out, which only totals need; they may lack
	// their Keys. One that has Stats counts as ruled out by those. It is nil if there are none.
	Pruned func(ctx context.Context) ([]*Fragment, error)
	// PrunedTotals is set if they can be counted without listing them.
	PrunedTotals *PrunedTotals

	pick  func(*expr.Bound) *Shortlist
	picks *Listing // itself, unless this is a copy
}

// PrunedTotals counts the fragments that a dataset ruled out by their keys and by their statistics,
// and their bytes, which are -1 if they are not known.
type PrunedTotals struct{ ByKeys, ByStats, Bytes int64 }

// A Fragment is a file, or something that can be read like one.
//
// A cluster's workers open its file themselves if it has a [Location], as those of package hive do.
// The rows of any other are read by the query's process and sent to them.
type Fragment struct {
	// Path names the fragment in messages.
	Path string
	// Bytes is the size of its file, if it has one.
	Bytes int64
	// Keys holds the columns that have one value in all its rows, and wins over stored columns of
	// the same names. Values have the Go types of [expr.Facts]; nil is null.
	Keys map[string]any
	// RowColumn, if set, names an int64 column that numbers the fragment's rows from 0.
	RowColumn string
	// Open describes the stored rows. They are matched to the listing's schema by name.
	Open func(ctx context.Context) (format.File, error)

	// Once says that its rows can be read only once, as a stream's. An action may read any other again.
	Once bool
	// Stats, if set, lets a scan rule the fragment out without opening it.
	Stats *Stats
	// Deleted, if set, gives the rows that are stored but are no part of the dataset. It is called only
	// if the fragment may be read. The others keep their numbers in RowColumn.
	Deleted func(ctx context.Context) (*RowSet, error)
	// FieldIDs, if set, names the stored columns. One that it does not name is not read, whatever it is called.
	FieldIDs []format.FieldID

	location *Location
	located  *Fragment // itself, unless this is a copy
}

// Stats is what a catalog or a log knows of a fragment.
type Stats struct {
	// Rows counts the stored rows, deleted ones too; 0 is unknown.
	Rows    int64
	Columns []ColumnStats
	// Lookup, if set, gives the facts of any other column, for a source that would rather not parse them all.
	// It is not sent to a cluster's workers.
	Lookup func(column expr.Path) expr.Facts
}

// ColumnStats is what holds for a column or a struct's field, in every row that is not deleted.
// The path and the type are those that the listing's schema gives it.
type ColumnStats struct {
	Path  expr.Path
	Facts expr.Facts
}

// Facts proves nothing of a column that has no statistics.
func (s *Stats) Facts(column expr.Path) expr.Facts {
	for _, c := range s.Columns {
		if slices.Equal(c.Path, column) {
			return c.Facts
		}
	}
	if s.Lookup != nil {
		return s.Lookup(column)
	}
	return expr.Facts{MayNotFit: true}
}

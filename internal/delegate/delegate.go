// Package delegate shares one write among machines. Its two types are readers that hive.Write knows:
// given a [Leader] it locks and publishes, and given a [Helper] it only stages files.
package delegate

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Leader has no rows of its own.
type Leader struct {
	array.RecordReader
	// Stage is called under the dataset's lock. It returns the helpers' work in the order of their rows.
	Stage func(context.Context, Order) ([]Staged, error)
}

// A Helper has a share of the rows.
type Helper struct {
	array.RecordReader
	Order  Order
	Staged Staged // set by the write
}

// An Order says where to stage files, and what they are to be like.
type Order struct {
	Dir           string
	Outer         []string // the key=value names that end the destination's path
	Keys, Columns *arrow.Schema
}

// Staged is what one helper has made.
type Staged struct {
	Files                     []File
	Rows, Bytes, SpilledBytes int64
}

// A File is the name of a staged file, and the partition's directory that it is for, with slashes.
type File struct{ Dir, Name string }

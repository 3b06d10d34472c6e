// Package rowgroup lets the dataset writer encode several row groups of one Parquet file at once.
// A parquet.Writer offers [Steps], through package friend.
package rowgroup

import "github.com/apache/arrow-go/v18/arrow"

// Steps are the two halves of writing a row group.
type Steps struct {
	// Encode borrows the batches, which hold some rows. It is safe for concurrent use.
	Encode func(batches []arrow.RecordBatch) (Encoded, error)
	// Append writes and frees a row group that any writer of the same schema and options has encoded.
	// The writer must hold no rows of its own.
	Append func(Encoded) error
}

// An Encoded row group is appended to one file, or else released.
type Encoded interface{ Release() }

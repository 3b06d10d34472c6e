// Package anatomy is what a Parquet file tells package inspect, beyond what a scan needs to know.
package anatomy

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// A File can describe and check how it is stored.
type File interface {
	// CreatedBy names the program that wrote the file.
	CreatedBy() string
	// Chunks describes each stored column of a row group, from the footer alone.
	Chunks(group int) []Chunk
	// Verify reads all of a row group, and goes on after a fault wherever it can.
	Verify(ctx context.Context, group int) Findings
}

// A Chunk is one stored column of one row group.
type Chunk struct {
	Name     string         // with the names of the structs and lists around it, as a.b[]
	Type     arrow.DataType // never nested
	Metadata arrow.Metadata // of its field
	TopLevel bool

	Bytes, UncompressedBytes int64
	Nulls                    int64 // -1 if unknown
	Min, Max                 any   // as in expr.Facts; nil if unknown, or not to be trusted
	Empty                    bool  // it is known to hold only nulls, or no rows

	Compression      string
	Encodings        []string
	PageIndex, Bloom bool
}

// Findings is what verifying a row group came to.
type Findings struct {
	Pages, Checksums int64
	Faults           []error
}

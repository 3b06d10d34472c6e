package format

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// Pushdown is a File that has statistics, knows its row counts, and can filter as it decodes.
type Pushdown interface {
	File
	// Facts returns what the file's statistics prove of a column in a row group.
	Facts(group int, column expr.Path) expr.Facts
	// Leaves counts the stored columns, and so the values in a row.
	Leaves() int
	// Scan is Read, for only the rows that a ScanRequest selects. It emits no empty batch.
	Scan(ctx context.Context, group int, req *ScanRequest, emit func(arrow.RecordBatch) error) (Counts, error)
}

// A LeafReader is a [Pushdown] that can leave out leaves of lists and maps too. In a request's Schema, the
// structs within those may lack fields, and a map's values have the null type if they are not wanted.
type LeafReader interface {
	Pushdown
	// ReadsLeaves only marks the ability.
	ReadsLeaves()
}

// A ScanRequest is a Request for some of a row group's rows.
type ScanRequest struct {
	Request
	// Filter, if set, keeps the rows where it is true. Its columns have the types that they have
	// in the file, and need not be in Schema.
	Filter *expr.Bound
	// Start and End select the rows [Start, End) of the row group; an End of 0 is its end.
	// Counts of ranges that do not overlap add up.
	Start, End int64
	// RowNumber, if set, names one more column, after those of Schema:
	// each row's int64 position in the row group.
	RowNumber string
	// Dictionaries names columns that the caller would rather have as codes. In any batch, such a
	// column may be an *array.Dictionary with int32 indices in place of its type in Schema.
	// Batches that share a dictionary share its arrow.ArrayData. Of a nested column, it is the text within.
	Dictionaries []string
}

// Counts is the work that one Read or Scan did.
type Counts struct {
	Rows   int64 // rows of which any value was decoded, whether or not they were kept
	Values int64 // cells in the pages that were decoded
	Pages  Pages
	// Skipped, if set, is why no data page had to be decoded.
	Skipped Reason
}

// Pages counts the data pages of the columns that a scan needed.
type Pages struct {
	Read         int64
	ByIndex      int64 // skipped because the page index rules out their rows
	ByDictionary int64 // skipped because no dictionary entry matches
	ByFilter     int64 // skipped because other conditions left none of their rows
}

// A Reason says why a row group was skipped after its statistics had kept it.
type Reason string

// The reasons that a [Pushdown] file may give.
const (
	BloomFilter Reason = "bloom_filter"
	Dictionary  Reason = "dictionary"
	PageIndex   Reason = "page_index"
)

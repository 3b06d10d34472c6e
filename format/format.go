// Package format says what a file format offers a scan: a schema, row groups, and their rows as
// Arrow record batches. The formats themselves are in the folders below this one.
//
//	Format ── Open ──▶ File ── Read ──▶ record batches
//	                    └─ Pushdown: also statistics, and a filter applied while decoding
//
// To add a format, implement [Format] and [File], and pass it in the dataset's options. The scanner
// filters, converts and counts whatever a File does not. An [Error] tells the user where a fault lies.
//
// [Pushdown], [Renamer], [Inferrer] and [Streamer] are optional. No interface here will gain a method, and
// a field that a request gains will be one that a format can ignore.
package format

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A Format opens files of one kind.
type Format interface {
	// Name is the word that selects the format, such as "parquet".
	Name() string
	// Extensions lists the endings of its files' names, in lower case, such as ".parquet".
	Extensions() []string
	// Recognizes reports whether a file that starts with head is of this format.
	// head holds up to HeadBytes bytes.
	Recognizes(head []byte) bool
	// Open reads what is needed to describe the file. It leaves no Handle open.
	Open(ctx context.Context, src Source, opts OpenOptions) (File, error)
}

// HeadBytes is the most that [Format.Recognizes] is shown.
const HeadBytes = 4096

// An Inferrer is a Format whose files do not store their types, so that the types must come from
// the values of all the files that are read together.
type Inferrer interface {
	Format
	// OpenAll is like Open for each source, but a column has one type in all the files that have it.
	OpenAll(ctx context.Context, srcs []Source, opts OpenOptions) ([]File, error)
}

// OpenOptions tunes [Format.Open]. The zero value works.
type OpenOptions struct {
	// Schema, if set, gives the types of the columns that it names to a format that would
	// otherwise infer them. That format reads its other columns as text.
	Schema *arrow.Schema
	// Types is like Schema, except that the other columns are still inferred. It wins over Schema.
	Types []arrow.Field
	// Like gives types to the columns that those two do not name. They only stand in for inference: a file
	// need not have such a column, and gets a wider type where its values need one, as 2.5 does beside integers.
	Like []arrow.Field
	// Sample holds more files of the same source, for [Inferrer.OpenAll]. Their values have a say in
	// the types, so that those do not depend on which files are read. One that is faulty is passed over.
	Sample []Source
	// SampleBytes is about how much is read from the start of each file of Sample; 0 is all of it.
	SampleBytes int64
	// Threads bounds the goroutines that one call uses; 0 means one per core.
	Threads int
	// TempDir is where to put scratch files; empty means the system's default.
	TempDir string
	// Notify receives what the user should hear of but is no error. It may be nil.
	Notify func(Notice)
}

// A Source is a file that can be opened any number of times, by several goroutines at once.
type Source struct {
	// Path names the file in messages.
	Path string
	// Open fails if the file has changed since it was first opened.
	Open func(ctx context.Context) (Handle, error)
}

// A Handle is an open file, used by one goroutine at a time.
// ReadAt keeps the contract of [io.ReaderAt]: a short read comes with an error.
type Handle interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A File describes an opened file. It holds no descriptor, and is safe for concurrent use.
type File interface {
	// Schema has no two columns of one name.
	Schema() *arrow.Schema
	RowGroups() []RowGroup
	// Read passes the rows of one row group to emit, in order and on the calling goroutine, and
	// stops at emit's first error, which it returns as it is. A batch is released when emit
	// returns; emit retains it to keep it. The counts hold even when the error is not nil.
	Read(ctx context.Context, group int, req *Request, emit func(arrow.RecordBatch) error) (Counts, error)
}

// A RowGroup is a run of a file's rows that can be read without the others.
type RowGroup struct {
	Rows  int64 // -1 if only reading it can tell
	Bytes int64 // about how much of the file it takes
}

// Rows returns the number of rows that a file stores, or -1 if only reading it can tell.
func Rows(f File) (rows int64) {
	for _, g := range f.RowGroups() {
		if g.Rows < 0 {
			return -1
		}
		rows += g.Rows
	}
	return rows
}

// A Request says what to read of a row group.
type Request struct {
	// Schema is that of the batches: some columns of the file's schema, in any order. It may have none.
	// For a [Pushdown] file, a struct may lack some of its fields.
	Schema *arrow.Schema
	// BatchRows is the most rows that a batch may have.
	BatchRows int
	// Allocator provides the batches' buffers. What it returns need not be zeroed.
	Allocator memory.Allocator
}

// A Writer encodes batches of one schema into one file.
type Writer interface {
	// Write retains whatever it still needs of the batch.
	Write(batch arrow.RecordBatch) error
	// Close finishes the file and frees the writer's buffers, even after an error.
	// It does not close the underlying stream.
	Close() error
}

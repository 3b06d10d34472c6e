package parquet

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/parquet"
)

// WriteOptions tunes a [Writer]. The zero value works.
type WriteOptions struct {
	// Compression is the codec of the pages. The default is [Zstd].
	Compression Compression
	// CompressionLevel trades time for size: up to 22 for Zstd, 9 for Gzip and 11 for Brotli.
	// 0 is the codec's default, and the only level of the others.
	CompressionLevel int
	// RowGroupRows is the most rows in a row group. The default is 524,288.
	RowGroupRows int64
	// RowGroupBytes ends a row group early, once its rows take this much memory as Arrow.
	// The default is 64 MiB, or 1 GiB if RowGroupRows is set.
	RowGroupBytes int64
	// PageRows is the most rows in a page, which is the least that a reader can skip.
	// The default is 16,384.
	PageRows int
	// Bloom names the columns, or the fields of structs as "a.b", that get bloom filters.
	Bloom []string
	// Metadata is stored in the footer, beside and over the schema's own.
	Metadata map[string]string
	// NoDictionary stores every value plain, but for a column that Polars has marked as categories.
	NoDictionary bool
	// Threads bounds the column chunks that are encoded at once; 0 means one per core.
	Threads int
}

// Compression names a codec. Its UnmarshalText method accepts the names in any case,
// and also "lz4" and "uncompressed".
type Compression = parquet.Compression

// The codecs that a [Writer] can use.
const (
	Zstd         Compression = parquet.Zstd
	Snappy       Compression = parquet.Snappy
	Gzip         Compression = parquet.Gzip
	LZ4Raw       Compression = parquet.LZ4Raw
	Brotli       Compression = parquet.Brotli
	Uncompressed Compression = parquet.Uncompressed
)

// A Writer writes one Parquet file, with statistics, a page index and page checksums.
// It holds one row group's batches at a time. It is not safe for concurrent use.
type Writer struct{ engine *parquet.Writer }

// NewWriter checks the schema and the options, which may be nil. It writes nothing yet.
func NewWriter(out io.Writer, schema *arrow.Schema, opts *WriteOptions) (*Writer, error) {
	engine, err := parquet.NewWriter(out, schema, (*parquet.WriteOptions)(opts), nil)
	if err != nil {
		return nil, err
	}
	return &Writer{engine}, nil
}

// Write adds a batch, and retains it until its row group is written. A column may be
// dictionary-encoded where the schema says plain, and the reverse.
func (w *Writer) Write(batch arrow.RecordBatch) error { return w.engine.Write(batch) }

// Flush ends the current row group, if it has rows, and writes it.
func (w *Writer) Flush() error { return w.engine.Flush() }

// Close writes the last row group and the footer. It does not close the underlying stream.
// After an error it only frees the writer's batches, and returns that error.
func (w *Writer) Close() error { return w.engine.Close() }

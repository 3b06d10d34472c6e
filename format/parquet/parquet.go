// Package parquet reads and writes Apache Parquet files.
//
// A scan skips row groups and pages by their statistics, bloom filters and dictionaries, and
// decodes the other columns only for the rows that pass its filter.
package parquet

import (
	"context"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/parquet"
)

// Format is the Parquet format. Its files implement [format.Pushdown].
type Format struct{}

// Name returns "parquet".
func (Format) Name() string { return "parquet" }

// Extensions returns the endings of Parquet files' names.
func (Format) Extensions() []string { return []string{".parquet", ".parq", ".pq"} }

// Recognizes reports whether head starts a Parquet file, even an encrypted one.
func (Format) Recognizes(head []byte) bool { return parquet.Recognizes(head) }

// Open reads the file's footer.
func (Format) Open(ctx context.Context, src format.Source, _ format.OpenOptions) (format.File, error) {
	return parquet.Open(ctx, src)
}

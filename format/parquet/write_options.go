package parquet

import (
	"fmt"
	"strings"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format/parquet/internal/encode"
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
	// Threads bounds the columns that are encoded at once; 0 means one per core.
	Threads int
}

// Compression names a codec.
type Compression string

// The codecs that a [Writer] can use.
const (
	Zstd         Compression = "zstd"
	Snappy       Compression = "snappy"
	Gzip         Compression = "gzip"
	LZ4Raw       Compression = "lz4_raw"
	Brotli       Compression = "brotli"
	Uncompressed Compression = "none"
)

// UnmarshalText accepts the codecs' names in any case, and also "lz4" and "uncompressed".
func (c *Compression) UnmarshalText(text []byte) error {
	name, _, _, err := Compression(text).resolve()
	if err == nil {
		*c = name
	}
	return err
}

func (c Compression) resolve() (name Compression, id pq.CompressionCodec, highestLevel int, err error) {
	switch Compression(strings.ToLower(string(c))) {
	case Zstd, "":
		return Zstd, pq.Zstd, 22, nil
	case Snappy:
		return Snappy, pq.Snappy, 0, nil
	case Gzip:
		return Gzip, pq.Gzip, 9, nil
	case LZ4Raw, "lz4":
		return LZ4Raw, pq.Lz4Raw, 0, nil
	case Brotli:
		return Brotli, pq.Brotli, 11, nil
	case Uncompressed, "uncompressed":
		return Uncompressed, pq.Uncompressed, 0, nil
	}
	return "", 0, 0, fmt.Errorf("unknown compression %q: use zstd, snappy, gzip, lz4_raw, brotli or none", string(c))
}

func (o *WriteOptions) codec() (encode.Codec, error) {
	name, id, highest, err := o.Compression.resolve()
	switch level := o.CompressionLevel; {
	case err != nil:
	case level != 0 && highest == 0:
		err = fmt.Errorf("compression %s has no levels", name)
	case level < 0 || level > highest:
		err = fmt.Errorf("compression %s has the levels 1 to %d, not %d", name, highest, level)
	}
	return encode.Codec{ID: id, Level: o.CompressionLevel}, err
}

// bloomLeaves reports, for each leaf, whether it gets a bloom filter.
func (o *WriteOptions) bloomLeaves(leaves []*encode.Leaf) ([]bool, error) {
	wanted := make([]bool, len(leaves))
	for _, name := range o.Bloom {
		found := false
		for i, leaf := range leaves {
			if leaf.Within(name) {
				wanted[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("there is no column %q to give a bloom filter", name)
		}
	}
	return wanted, nil
}

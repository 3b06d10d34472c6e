package parquet

import (
	"fmt"
	"strings"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/parquet/encode"
)

// WriteOptions has the fields of its namesake in format/parquet, which documents them.
type WriteOptions struct {
	Compression      Compression
	CompressionLevel int
	RowGroupRows     int64
	RowGroupBytes    int64
	PageRows         int
	Bloom            []string
	Metadata         map[string]string
	NoDictionary     bool
	Threads          int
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

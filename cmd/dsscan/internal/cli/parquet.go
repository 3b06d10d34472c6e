package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/format/parquet"
)

// parquetFlags tunes Parquet files, whether a query or a write makes them.
type parquetFlags struct{ options parquet.WriteOptions }

func (p *parquetFlags) declare(flags *pflag.FlagSet) {
	o := &p.options
	flags.Var(value{"CODEC", func(text string) error { return o.Compression.UnmarshalText([]byte(text)) }},
		"compression", "zstd (default), snappy, gzip, lz4, brotli or none")
	flags.Var(parsed("N", &o.CompressionLevel, atLeast(1)), "compression-level", "The codec's own level")
	flags.Var(parsed("N", &o.RowGroupRows, atLeast[int64](1)), "row-group-rows", "The most rows in a row group")
	flags.Var(parsed("SIZE", &o.RowGroupBytes, parseSize), "row-group-bytes", "About the most memory that a row group's rows take")
	flags.Var(parsed("N", &o.PageRows, atLeast(1)), "page-rows", "The most rows in a page")
	flags.Var(names("COLUMNS", &o.Bloom), "bloom", "Add bloom filters, which speed up = and IN")
	flags.Var(value{"KEY=VALUE", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("expected KEY=VALUE")
		}
		if o.Metadata == nil {
			o.Metadata = map[string]string{}
		}
		o.Metadata[key] = value
		return nil
	}}, "metadata", "Store a pair in each footer; may be repeated")
	flags.BoolVar(&o.NoDictionary, "no-dictionary", false, "Encode no column with a dictionary")
}

// share bounds a query's one file by the user's threads and memory limit, each 0 if not given.
// A row group is in memory until it is whole.
func (p *parquetFlags) share(threads int, memoryLimit int64) {
	const usualRowGroup = 64 << 20
	o := &p.options
	o.Threads = threads
	if quarter := memoryLimit / 4; o.RowGroupBytes == 0 && (quarter < usualRowGroup || o.RowGroupRows > 0) {
		o.RowGroupBytes = quarter
	}
}

// tuned reports whether any flag but --compression was given.
func (p *parquetFlags) tuned() bool {
	o := p.options
	return o.CompressionLevel != 0 || o.RowGroupRows != 0 || o.RowGroupBytes != 0 || o.PageRows != 0 ||
		o.Bloom != nil || o.Metadata != nil || o.NoDictionary
}

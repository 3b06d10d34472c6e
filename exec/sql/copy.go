package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/replace"
)

// copyOptions is what a COPY asks for.
type copyOptions struct {
	hive.WriteOptions
	format, compression string
	overwrite           *bool // nil unless it is given
	append, array       bool
	csv                 csv.WriteOptions
}

func (o *copyOptions) set(options []syntax.Option) error {
	return setOptions("COPY", options, map[string]setter{
		"format":       choice(&o.format, "parquet", "csv", "json", "arrow"),
		"compression":  choice(&o.compression, "zstd", "snappy", "gzip", "lz4", "lz4_raw", "brotli", "none", "uncompressed"),
		"partition_by": list(&o.PartitionBy),
		"overwrite":    flag(func(on bool) { o.overwrite = &on }),
		"append":       flag(func(on bool) { o.append = on }),
		"header":       flag(func(on bool) { o.csv.NoHeader = !on }),
		"delimiter":    character(&o.csv.Delimiter), "delim": character(&o.csv.Delimiter), "sep": character(&o.csv.Delimiter),
		"null": text(&o.csv.Null), "nullstr": text(&o.csv.Null),
		"array":             flag(func(on bool) { o.array = on }),
		"compression_level": integer(1, func(n int) { o.Parquet.CompressionLevel = n }),
		"row_group_size":    integer(1, func(n int) { o.Parquet.RowGroupRows = int64(n) }),
	})
}

// settle fills in what the options leave to a file's name, and refuses one that the format would ignore.
func (o *copyOptions) settle(name string) error {
	name = strings.ToLower(name)
	if codec := map[string]string{".gz": "gzip", ".zst": "zstd"}[filepath.Ext(name)]; codec != "" {
		name, o.compression = strings.TrimSuffix(name, filepath.Ext(name)), cmp.Or(o.compression, codec)
	}
	extension := filepath.Ext(name)
	for _, f := range []format.Format{parquet.Format{}, json.Format{}, ipc.Format{}} {
		if o.format == "" && slices.Contains(f.Extensions(), extension) {
			o.format = f.Name()
		}
	}
	if o.format == "" && extension != "" && extension != ".txt" && !slices.Contains(csv.Format{}.Extensions(), extension) {
		return fmt.Errorf("no format goes by %s; add a FORMAT of parquet, csv, json or arrow", extension)
	}
	o.format, o.compression = cmp.Or(o.format, "csv"), strings.Replace(o.compression, "uncompressed", "none", 1)
	switch {
	case o.format != "csv" && o.csv != csv.WriteOptions{}:
		return fmt.Errorf("HEADER, DELIMITER and NULL do not apply to %s", o.format)
	case o.format != "json" && o.array:
		return fmt.Errorf("ARRAY does not apply to %s", o.format)
	case o.format == "parquet" && o.compression != "":
		codec := o.compression
		o.compression = ""
		return o.Parquet.Compression.UnmarshalText([]byte(codec))
	case !slices.Contains([]string{"", "none", "gzip", "zstd"}, o.compression):
		return fmt.Errorf("the COMPRESSION of %s is gzip, zstd or none", o.format)
	case extension == ".tsv" || extension == ".tab":
		o.csv.Delimiter = cmp.Or(o.csv.Delimiter, '\t')
	}
	return nil
}

func (t task) copy(ctx context.Context) (result hive.WriteResult, err error) {
	target := t.values.fill(t.Target)
	if target.Kind != syntax.String || target.Text == "-" {
		return result, errors.New("expected the path of a file or a directory")
	}
	options := slices.Clone(t.Options)
	for i := range options {
		options[i].Values = slices.Clone(options[i].Values)
		for j, value := range options[i].Values {
			options[i].Values[j] = t.values.fill(value)
		}
	}
	o := &copyOptions{WriteOptions: t.Write}
	if err := o.set(options); err != nil {
		return result, err
	}
	var path string
	if o.FS, path, err = t.locate(target.Text); err != nil {
		return result, err
	}
	if err := store.CheckURL(o.FS, path); err != nil {
		return result, err
	}
	if o.PartitionBy != nil || strings.HasSuffix(target.Text, "/") || isDirectory(ctx, store.New(o.FS), path) {
		return t.copyToDataset(ctx, path, o)
	}
	return t.copyToFile(ctx, path, o)
}

func (t task) copyToDataset(ctx context.Context, path string, o *copyOptions) (result hive.WriteResult, err error) {
	o.format = cmp.Or(o.format, "parquet")
	switch overwrite := o.overwrite != nil && *o.overwrite; {
	case o.format != "parquet":
		return result, fmt.Errorf("a directory of %s files is not supported; use FORMAT parquet, or name one file", o.format)
	case overwrite && o.append:
		return result, errors.New("OVERWRITE and APPEND contradict each other")
	case overwrite:
		o.Mode = hive.Overwrite
	case o.append:
		o.Mode = hive.Append
	default:
		o.Mode = hive.ErrorIfExists
	}
	if err := o.settle(""); err != nil {
		return result, err
	}
	schema, err := t.rows().Schema(ctx)
	if err != nil {
		return result, err
	}
	o.PartitionBy = slices.Clone(o.PartitionBy)
	for i, key := range o.PartitionBy {
		if found := matching(key, wordsOf(t.namesOf(schema)), func(name string) string { return name }); len(found) == 1 {
			o.PartitionBy[i] = found[0]
		}
	}
	result, err = t.actions().Write(ctx, t.rows(), path, &o.WriteOptions)
	if errors.Is(err, hive.ErrExists) {
		err = fmt.Errorf("%s: %w; add the option APPEND or OVERWRITE", path, hive.ErrExists)
	}
	return result, err
}

func (t task) copyToFile(ctx context.Context, path string, o *copyOptions) (result hive.WriteResult, err error) {
	if o.append {
		return result, errors.New("APPEND to one file is not supported; a path that ends in / is a dataset, which can grow")
	}
	if _, err := store.New(o.FS).Stat(ctx, path); err == nil && o.overwrite != nil && !*o.overwrite {
		return result, fmt.Errorf("%s: %w", path, hive.ErrExists)
	}
	if err := cmp.Or(o.settle(path), replace.Check(ctx, o.FS, path)); err != nil {
		return result, err
	}
	limits := (*run.Runner)(t.runner()).Options()
	o.Parquet.Threads = cmp.Or(o.Parquet.Threads, limits.Threads)
	o.Parquet.RowGroupBytes = cmp.Or(o.Parquet.RowGroupBytes, min(limits.MemoryLimit/4, 64<<20)) // a row group is in memory until it is whole
	rows, err := t.actions().Reader(ctx, t.rows())
	if err != nil {
		return result, err
	}
	defer rows.Release()
	if traced, ok := rows.(scan.TracedReader); ok {
		if err := scan.CheckNanoseconds(ctx, rows.Schema(), traced.Reads()); err != nil {
			return result, err
		}
	}
	result.Files = 1
	encode := func(w io.Writer) (err error) {
		result.Rows, err = o.encode(countingWriter{w, &result.Bytes}, rows)
		return err
	}
	if o.DryRun {
		err = encode(io.Discard)
	} else {
		err = replace.File(ctx, o.FS, path, encode)
	}
	return result, err
}

// encode writes a whole file, and counts its rows.
func (o *copyOptions) encode(w io.Writer, rows array.RecordReader) (n int64, err error) {
	var compressor io.WriteCloser
	switch o.compression {
	case "gzip":
		compressor = gzip.NewWriter(w)
	case "zstd":
		if compressor, err = zstd.NewWriter(w); err != nil {
			return 0, err
		}
	}
	if compressor != nil {
		w = compressor
		defer func() { err = cmp.Or(err, compressor.Close()) }()
	}
	writer, err := o.newWriter(w, rows.Schema())
	for err == nil && rows.Next() {
		n, err = n+rows.RecordBatch().NumRows(), writer.Write(rows.RecordBatch())
	}
	if err = cmp.Or(err, rows.Err()); err != nil {
		return 0, err
	}
	return n, writer.Close()
}

func (o *copyOptions) newWriter(w io.Writer, schema *arrow.Schema) (format.Writer, error) {
	if o.format == "parquet" {
		return parquet.NewWriter(w, schema, &o.Parquet)
	}
	if o.format == "arrow" {
		return ipc.NewWriter(w, schema, &ipc.WriteOptions{File: true})
	}
	if err := cell.CheckZones(schema.Fields()...); err != nil {
		return nil, fmt.Errorf("column %w; cast it to timestamptz", err)
	}
	if o.format == "json" {
		return json.NewWriter(w, schema, &json.WriteOptions{Array: o.array})
	}
	return csv.NewWriter(w, schema, &o.csv)
}

type countingWriter struct {
	w     io.Writer
	bytes *int64
}

func (c countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	*c.bytes += int64(n)
	return n, err
}

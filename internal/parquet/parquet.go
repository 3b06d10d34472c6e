// Package parquet is the engine that reads and writes Parquet files. Its public face is format/parquet.
//
// A scan of a row group narrows it in steps, each cheaper than the next:
//
//	bloom filters   rule out the row group for = and IN           prune.go
//	page index      rules out ranges of rows, or proves them      prune.go
//	dictionaries    rule out pages; a condition is tested once    filter.go
//	                for each entry, and then looked up by code
//	filter columns  are decoded a vector at a time, into a mask   filter.go
//	output columns  are copied for the surviving rows only        output.go
//	                and one after another if they are many        wide.go
//
// The packages below it are its layers: meta (Thrift), schema (types and nesting),
// stats (what statistics prove), codec, decode (encodings), chunk (pages to arrays) and encode.
package parquet

import (
	"bytes"
	"context"

	"github.com/dsscan/dsscan/format"
)

// Recognizes reports whether head starts a Parquet file, even an encrypted one.
func Recognizes(head []byte) bool {
	return bytes.HasPrefix(head, []byte(plainMagic)) || bytes.HasPrefix(head, []byte(encryptedMagic))
}

// Open reads the file's footer.
func Open(ctx context.Context, src format.Source) (format.File, error) {
	return withFooter(ctx, src, func(size int64, tail, footer []byte) (format.File, error) {
		return newFile(src, size, tail, footer)
	})
}

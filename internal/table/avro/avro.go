// Package avro cuts Avro's container files into blocks, for twmb/avro to decode. Unlike that library's reader, it
// leaves parsing the schema to a caller who has many files of one, and lets several goroutines share a file.
// BenchmarkManifest in package iceberg compares the two.
package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/avro"

	"github.com/dsscan/dsscan/format"
)

// The limits of one file.
const (
	mostRecords     = 1 << 22
	mostSchemaBytes = 1 << 20
	mostBlockBytes  = 64 << 20 // decompressed
	mostFileBytes   = 1 << 30  // decompressed
)

const (
	magic     = "Obj\x01"
	syncBytes = 16
)

// A File is a header, and blocks that are still compressed. Its errors name no path.
type File struct {
	Metadata map[string][]byte
	Records  int64
	blocks   []block
	codec    codec
	expanded atomic.Int64 // the bytes that they have given so far
}

type block struct {
	records int64
	data    []byte
}

var metadataSchema = sync.OnceValue(func() *avro.Schema { return avro.MustParse(`{"type": "map", "values": "bytes"}`) })

// Open checks the framing of a whole file, whose content it keeps.
func Open(content []byte) (*File, error) {
	rest, ok := bytes.CutPrefix(content, []byte(magic))
	if !ok {
		return nil, corruptf("it is not an Avro file")
	}
	f := new(File)
	rest, err := metadataSchema().Decode(rest, &f.Metadata, avro.AliasInput())
	switch {
	case err != nil || len(rest) < syncBytes:
		return nil, corruptf("its Avro header is cut short")
	case len(f.Schema()) > mostSchemaBytes:
		return nil, limitf("its Avro schema takes over 1 MiB")
	}
	if f.codec, err = codecOf(string(f.Metadata["avro.codec"])); err != nil {
		return nil, err
	}
	return f, f.cutBlocks(rest[syncBytes:], rest[:syncBytes])
}

func (f *File) cutBlocks(rest, marker []byte) error {
	for len(rest) > 0 {
		records, n := binary.Varint(rest)
		size, m := binary.Varint(rest[max(n, 0):])
		if n <= 0 || m <= 0 || records < 0 || size < 0 || size > int64(len(rest)-n-m-syncBytes) {
			return corruptf("its Avro block %d is cut short", len(f.blocks)+1)
		}
		if records > mostRecords-f.Records {
			return limitf("it has over %d records", mostRecords)
		}
		data := rest[n+m:][:size]
		var ok bool
		rest, ok = bytes.CutPrefix(rest[n+m+len(data):], marker)
		if !ok {
			return corruptf("its Avro block %d lacks the marker that ends it", len(f.blocks)+1)
		}
		if records > 0 {
			f.blocks, f.Records = append(f.blocks, block{records, data}), f.Records+records
		}
	}
	return nil
}

// Schema returns the writer's, as JSON.
func (f *File) Schema() []byte { return f.Metadata["avro.schema"] }

// A Part is a run of a file's blocks.
type Part struct {
	file   *File
	blocks []block
}

// Parts cuts the file into at most n parts, in order.
func (f *File) Parts(n int) (parts []Part) {
	const leastRecords = 1024
	var start int
	var records int64
	for i, b := range f.blocks {
		records += b.records
		if records > max(f.Records/int64(n), leastRecords) || i == len(f.blocks)-1 {
			parts, start, records = append(parts, Part{f, f.blocks[start : i+1]}), i+1, 0
		}
	}
	return parts
}

// Each calls take for each record, with the rest of its block, which lasts only as long as the call.
// take returns what follows the record.
func (p Part) Each(take func(data []byte) (rest []byte, err error)) error {
	d := decompressors.Get().(*decompressor)
	defer decompressors.Put(d)
	for _, b := range p.blocks {
		data, err := p.file.expand(d, b.data)
		for i := int64(0); i < b.records && err == nil; i++ {
			data, err = take(data)
		}
		if err != nil {
			return err
		}
		if len(data) > 0 {
			return corruptf("%d bytes follow the records of an Avro block", len(data))
		}
	}
	return nil
}

func corruptf(message string, args ...any) error {
	return fmt.Errorf("%w: %s", format.ErrCorrupt, fmt.Sprintf(message, args...))
}

func limitf(message string, args ...any) error {
	return fmt.Errorf("%w: %s", format.ErrLimit, fmt.Sprintf(message, args...))
}

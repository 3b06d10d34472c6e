package main

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

// A page is the compressed part of a page's body.
type page struct {
	offset         int64
	size, inflated int
	codec          format.CompressionCodec
}

// A pageBatch is about a megabyte of one file's pages.
type pageBatch struct {
	path  string
	pages []page
}

type extent struct{ start, end int64 }

// A recorder is a file system that notes what is read of each file.
type recorder struct {
	afero.Fs
	mu    sync.Mutex
	reads map[string][]extent
}

func (r *recorder) Open(name string) (afero.File, error) {
	file, err := r.Fs.Open(name)
	return recordedFile{file, r}, err
}

type recordedFile struct {
	afero.File
	to *recorder
}

func (f recordedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.to.mu.Lock()
	f.to.reads[f.Name()] = append(f.to.reads[f.Name()], extent{offset, offset + int64(len(p))})
	f.to.mu.Unlock()
	return f.File.ReadAt(p, offset)
}

// joined merges the reads that touch, since a large page is read in parts.
func joined(reads []extent) (runs []extent) {
	slices.SortFunc(reads, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for _, read := range reads {
		if last := len(runs) - 1; last >= 0 && read.start <= runs[last].end {
			runs[last].end = max(runs[last].end, read.end)
		} else {
			runs = append(runs, read)
		}
	}
	return runs
}

// neededPages returns the pages that a scan reads most of.
func neededPages(ctx context.Context, path, filter, columns string) (batches []pageBatch, err error) {
	opts := &scanner.Options{Threads: 1}
	if opts.Filter, err = expr.Parse(filter); err != nil {
		return nil, err
	}
	if opts.Columns, err = expr.ParseList(columns); err != nil {
		return nil, err
	}
	files := &recorder{Fs: afero.NewOsFs(), reads: map[string][]extent{}}
	ds, err := hive.Open(ctx, path, &hive.Options{FS: files})
	if err != nil {
		return nil, err
	}
	for _, err := range scanner.New(ds, opts).Batches(ctx) {
		if err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files.reads)) {
		pages, err := pagesOf(path)
		if err != nil {
			return nil, err
		}
		size, runs := 1<<30, joined(files.reads[path])
		for _, p := range pages {
			holds := func(e extent) bool { return e.start <= p.offset && p.offset+int64(p.size/2) <= e.end }
			if !slices.ContainsFunc(runs, holds) {
				continue
			}
			if size > 1<<20 {
				batches, size = append(batches, pageBatch{path: path}), 0
			}
			last := &batches[len(batches)-1]
			last.pages, size = append(last.pages, p), size+p.inflated
		}
	}
	return batches, nil
}

func pagesOf(path string) (pages []page, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			chunk := column.MetaData
			at := chunk.DataPageOffset
			if chunk.DictionaryPageOffset > 0 {
				at = chunk.DictionaryPageOffset
			}
			for end := at + chunk.TotalCompressedSize; at < end; {
				var header format.PageHeader
				rest := bytes.NewReader(data[at:end])
				if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&header); err != nil {
					return nil, err
				}
				p := page{end - int64(rest.Len()), int(header.CompressedPageSize), int(header.UncompressedPageSize), chunk.Codec}
				at = p.offset + int64(p.size)
				pages = append(pages, withoutLevels(p, header.DataPageHeaderV2.V))
			}
		}
	}
	return pages, nil
}

// withoutLevels leaves out what a v2 page stores raw.
func withoutLevels(p page, v2 format.DataPageHeaderV2) page {
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		p.codec = format.Uncompressed
	}
	levels := int(v2.DefinitionLevelsByteLength + v2.RepetitionLevelsByteLength)
	return page{p.offset + int64(levels), p.size - levels, p.inflated - levels, p.codec}
}

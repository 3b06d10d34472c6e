package dataset

import (
	"context"
	"errors"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// A Classifier tells a write which of the files that it has listed a query would read.
type Classifier struct{ reader *Dataset }

// NewClassifier is for the dataset at root. threads bounds its calls to the file system.
func NewClassifier(fsys *store.FS, root string, threads int) Classifier {
	return Classifier{&Dataset{opts: Options{Threads: threads}, fs: fsys, formats: newFormatSet(&Options{}), sources: []*source{{path: root, dir: root}}}}
}

// FormatOf returns the format that a file's name tells of, or nil.
func (c Classifier) FormatOf(path string) format.Format { return c.reader.formats.byName(path) }

// Parquet returns the dataset's files among some that have content, if it is of Parquet files.
// Otherwise it returns the path of a file of other data, if there is one.
func (c Classifier) Parquet(ctx context.Context, files []*store.File) (data []*store.File, other string, err error) {
	src := c.reader.sources[0]
	all := &dir{source: src}
	for _, f := range files {
		all.files = append(all.files, &file{File: f, kind: store.Regular, byName: c.FormatOf(f.Path)})
	}
	formats := map[*source]choice{}
	parts, _, err := c.reader.classify(ctx, []*dir{all}, formats)
	if errors.Is(err, ErrLayout) { // no file is Parquet, and the others are of several formats
		return nil, files[slices.IndexFunc(all.files, func(f *file) bool { return f.byName != nil })].Path, nil
	}
	// A name such as x.parquet.bak is read only where there is nothing else, and so need not go.
	if len(parts) > 0 && (!IsParquet(formats[src].format) || !formats[src].usual) {
		return nil, parts[0].Path, nil
	}
	for _, p := range parts {
		data = append(data, p.File)
	}
	return data, "", err
}

package iceberg

import (
	"context"
	"sync"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/table"
)

// atItsSize reads a file at the size that a manifest gives it, which spares an object store a request.
// Tables are about whose sizes are wrong, so if that fails, it asks for the real one.
func atItsSize[T any](ctx context.Context, root *table.Root, path string, size int64, read func(size int64) (T, error)) (T, error) {
	content, err := read(size)
	if err == nil || size < 0 {
		return content, err
	}
	if entry, unknown := root.Stat(ctx, path); unknown == nil && entry.Size != size {
		return read(entry.Size)
	}
	return content, err
}

// dataFragment returns a fragment whose Location learns the file's real size when it is opened,
// as it is before a cluster gets it.
func (t *Table) dataFragment(path string, size, rows int64) *fragment.Fragment {
	f := t.root.Fragment(path, size)
	asLogged, location := f.Open, f.Location()
	var corrected sync.Once
	f.Open = func(ctx context.Context) (format.File, error) {
		file, err := atItsSize(ctx, t.root, path, size, func(actual int64) (format.File, error) {
			if actual == size {
				return asLogged(ctx)
			}
			corrected.Do(func() { location.Size = actual })
			return t.root.Fragment(path, actual).Open(ctx)
		})
		if err != nil {
			return nil, err
		}
		return file, checkFile(file, path, rows, t.schema.storedAs != nil)
	}
	return f
}

// checkFile refuses a Parquet file that is not the one that its manifest describes, or whose columns would all be null for want of ids.
func checkFile(file format.File, path string, rows int64, namesAreMapped bool) error {
	switch {
	case rows >= 0 && format.Rows(file) != rows:
		return table.Corruptf(path, "it has %d rows, but the table's manifest says %d", format.Rows(file), rows)
	case !namesAreMapped && file.Schema().NumFields() > 0 && !file.(*parquet.File).HasFieldIDs():
		return table.Corruptf(path, "its columns have no field ids, and the table has no schema.name-mapping.default to give them any")
	}
	return nil
}

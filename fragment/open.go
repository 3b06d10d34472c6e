package fragment

import (
	"context"
	"fmt"

	"github.com/dsscan/dsscan/format"
)

// File calls Open, and gives the columns the names that FieldIDs has for them.
func (f *Fragment) File(ctx context.Context) (format.File, error) {
	file, err := f.Open(ctx)
	if err != nil || f.FieldIDs == nil {
		return file, err
	}
	renamer, ok := file.(format.Renamer)
	if !ok {
		return nil, &format.Error{Path: f.Path, Err: fmt.Errorf("%w: field ids, in a file that is not Parquet", format.ErrUnsupported)}
	}
	return renamer.Renamed(f.FieldIDs), nil
}

// Rows returns the number of rows that are not deleted, or -1 if only reading them can tell.
// It opens the file only if the statistics lack its count.
func (f *Fragment) Rows(ctx context.Context) (int64, error) {
	var stored int64
	if f.Stats != nil {
		stored = f.Stats.Rows
	}
	if stored <= 0 {
		file, err := f.Open(ctx)
		if err != nil {
			return 0, err
		}
		stored = format.Rows(file)
	}
	if stored < 0 {
		return -1, nil
	}
	deleted, err := f.DeletedOf(ctx, stored)
	return stored - deleted.Len(), err
}

// DeletedOf calls Deleted, if that is set, and checks the positions against the number of rows that
// the file stores, unless that is -1.
func (f *Fragment) DeletedOf(ctx context.Context, stored int64) (*RowSet, error) {
	if f.Deleted == nil {
		return nil, nil
	}
	deleted, err := f.Deleted(ctx)
	if err != nil {
		return nil, err
	}
	if stored >= 0 && deleted.Count(0, stored) != deleted.Len() {
		return nil, &format.Error{Path: f.Path, Err: fmt.Errorf("%w: a row is marked as deleted that is not among its %d", format.ErrCorrupt, stored)}
	}
	return deleted, nil
}

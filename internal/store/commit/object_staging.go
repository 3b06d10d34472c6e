package commit

import (
	"context"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A StagedObject is a [StagedFile] in an object store.
type StagedObject struct {
	upload fragment.Upload
	name   string
	size   int64
}

// NewObject is NewFile for a staging area in an object store.
func (s Staging) NewObject(ctx context.Context) *StagedObject {
	name := s.NewFile().Name()
	return &StagedObject{upload: store.Objects(s.FS, s.Dir).Upload(ctx, paths.Join(s.Dir, name)), name: name}
}

// Name is for [Move.Staged].
func (o *StagedObject) Name() string { return o.name }

// Size returns the bytes written.
func (o *StagedObject) Size() int64 { return o.size }

func (o *StagedObject) Write(p []byte) (int, error) {
	n, err := o.upload.Write(p)
	o.size += int64(n)
	return n, err
}

// Close does nothing, since an upload holds no descriptor. A later Write carries on.
func (o *StagedObject) Close() error { return nil }

// Finish stores the object.
func (o *StagedObject) Finish() error { return o.upload.Commit() }

// Abandon aborts the upload.
func (o *StagedObject) Abandon() { o.upload.Abort() }

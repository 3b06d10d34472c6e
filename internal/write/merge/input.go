package merge

import (
	"bytes"
	"context"
	"io"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

const (
	mostWindowBytes = 32 << 20
	// footerBytes is about what an open file holds besides its content.
	footerBytes = 64 << 10
)

// An input opens files a window at a time, side by side. It can read a window's files whole,
// since a small one then takes one request in place of many.
type input struct {
	files       []*store.File
	requests    int
	windowBytes int64 // 0 if only footers are to be read ahead

	from    int // the first of the window's files
	opened  []*parquet.File
	buffers [][]byte
	whole   bool
}

func (c *Config) newInput(files []*store.File) *input {
	return &input{files: files, requests: files[0].FS.Requests(1), windowBytes: min(c.MemoryLimit/4, mostWindowBytes)}
}

// each visits the files [from, to). A file is valid only during its visit, but for its footer.
func (in *input) each(ctx context.Context, from, to int, forRows bool, visit func(int, *parquet.File) error) error {
	for i := from; i < to; i++ {
		if i < in.from || i >= in.from+len(in.opened) || forRows && !in.whole {
			if err := in.load(ctx, i, forRows); err != nil {
				return err
			}
		}
		if err := visit(i, in.opened[i-in.from]); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) load(ctx context.Context, from int, forRows bool) error {
	in.release()
	n, room := 0, in.windowBytes
	for ; from+n < len(in.files) && room >= in.files[from+n].Size+footerBytes; n++ {
		room -= in.files[from+n].Size + footerBytes
	}
	// Where one window has them all, it serves for their footers and then their rows.
	in.from, in.whole = from, forRows || n == len(in.files)
	buffered := in.whole && n > 0
	if !in.whole {
		n = min(len(in.files)-from, store.RemoteRequests)
	}
	in.opened, in.buffers = make([]*parquet.File, max(n, 1)), make([][]byte, n)
	return pipeline.Each(ctx, in.requests, len(in.opened), func(ctx context.Context, _, i int) (err error) {
		f := in.files[from+i]
		if buffered {
			in.buffers[i] = mem.Get[byte](int(f.Size))
			if f, err = readWhole(ctx, f, in.buffers[i]); err != nil {
				return err
			}
		}
		in.opened[i], err = open(ctx, f)
		return err
	})
}

func (in *input) release() {
	for _, buffer := range in.buffers {
		mem.Put(buffer)
	}
	in.opened, in.buffers = nil, nil
}

func readWhole(ctx context.Context, f *store.File, content []byte) (*store.File, error) {
	handle, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	if _, err := handle.ReadAt(content, 0); err != nil {
		return nil, &format.Error{Path: f.Path, Err: err}
	}
	return inMemory(f.Path, content), nil
}

func inMemory(path string, content []byte) *store.File {
	return store.Section{SectionReader: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}.File(path)
}

func open(ctx context.Context, f *store.File) (*parquet.File, error) {
	opened, err := parquet.Open(ctx, f.Source())
	if err != nil {
		return nil, err
	}
	return opened.(*parquet.File), dataset.CheckVersion(f.Path, opened.Schema())
}

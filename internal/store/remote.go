package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/web"
)

// RemoteRequests is how many calls to an object store to make at once, however few the cores.
const RemoteRequests = 64

const (
	defaultReadAhead = 16 << 20
	// leastFetch takes hardly longer than one byte does.
	leastFetch = 64 << 10
)

// Objects returns the store that holds a path, or nil if the path is no URL.
func Objects(fsys afero.Fs, path string) fragment.ObjectStore {
	if objects, ok := fsys.(fragment.ObjectStore); ok && paths.IsURL(path) {
		return objects
	}
	return nil
}

// CheckURL fails if the path is a URL that is malformed, or that the file system would take for
// the name of a directory.
func CheckURL(fsys afero.Fs, path string) error {
	if !paths.IsURL(path) {
		return nil
	}
	if paths.IsWeb(path) {
		return fmt.Errorf("%s: a file on the web can only be read", paths.Shown(path))
	}
	if err := paths.Check(path); err != nil {
		return err
	}
	if Objects(fsys, path) == nil {
		return fmt.Errorf("%s: a URL needs an object store as the FS in the options, such as that of package fragment/s3", path)
	}
	return nil
}

// A supply is what a context offers to the objects that are opened under it.
type supply struct {
	cache     *RangeCache
	filling   bool
	readAhead int64
}

type supplyKey struct{}

// WithRangeCache returns a context under which reads of an object look in a cache first, which may be
// nil. For what the cache lacks, each handle fetches ahead by about readAhead bytes.
func WithRangeCache(ctx context.Context, cache *RangeCache, readAhead int64) context.Context {
	return context.WithValue(ctx, supplyKey{}, supply{cache: cache, readAhead: readAhead})
}

// Filling returns a context under which all that is read of one object stays in the cache.
func (s *RangeCache) Filling() context.Context {
	return context.WithValue(s.ctx, supplyKey{}, supply{cache: s, filling: true})
}

func (f *File) readRange(ctx context.Context, p []byte, offset int64) (err error) {
	if f.web != nil {
		err = f.web.ReadRange(ctx, web.Version{Size: f.Size, Tag: f.etag}, p, offset)
	} else {
		err = Objects(f.FS.Afero, f.Path).ReadRange(ctx, f.Path, f.etag, p, offset)
	}
	switch {
	case f.isLogged() && errors.Is(err, fs.ErrNotExist):
		return ErrMissing
	case f.isLogged() && errors.Is(err, fragment.ErrChanged):
		return fmt.Errorf("%w: it does not have the %d bytes that the table's log says", format.ErrCorrupt, f.Size)
	}
	if errors.Is(err, fragment.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		_ = f.changed()
		return fragment.ErrChanged
	} else if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err // the format names the file
	}
	return err
}

// An object is an open file of an object store. Opening it asks nothing of the store.
type object struct {
	ctx       context.Context
	shared    *RangeCache // may be nil
	own       *RangeCache
	filling   bool // own is the context's
	readAhead int64

	// What nobody announced is fetched as it is read, in growing blocks while the reads are in a row.
	last     *block
	lastSpan span
	nextSize int64
}

func (f *File) openObject(ctx context.Context) *object {
	o := &object{ctx: ctx, own: &RangeCache{ctx: ctx, file: f}, readAhead: defaultReadAhead}
	given, _ := ctx.Value(supplyKey{}).(supply)
	if given.readAhead > 0 {
		o.readAhead = given.readAhead
	}
	s := given.cache
	if given.filling && s.file == nil {
		s.file = f
	}
	switch {
	case s == nil || s.file != f:
	case given.filling:
		o.own, o.filling = s, true
	default:
		o.shared = s
	}
	return o
}

// prefetching is a handle of an object.
type prefetching struct {
	*handle
	object *object
}

var _ Prefetcher = prefetching{}

func (h prefetching) Prefetch(runs ...[]Range) {
	o := h.object
	lacking := o.lacks(merge(runs...))
	total := lacking.bytes()
	if total <= o.readAhead || o.filling {
		o.own.keep(lacking)
		return
	}
	for _, ranges := range runs {
		lacking = o.lacks(merge(ranges))
		o.own.stream(lacking, int64(float64(o.readAhead)*float64(lacking.bytes())/float64(total)))
	}
}

func (o *object) lacks(wanted spans) spans { return o.own.lacks(o.shared.lacks(wanted)) }

// ReadAt may read less than it is asked to.
func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	if blocks := o.shared.from(offset); len(blocks) > 0 && blocks[0].start <= offset {
		return blocks[0].read(o.ctx, p, offset)
	}
	if blocks := o.own.from(offset); len(blocks) > 0 && blocks[0].start <= offset {
		if blocks[0].run != nil {
			o.own.reach(blocks[0], offset+int64(len(p)))
		}
		return blocks[0].read(o.ctx, p, offset)
	}
	if o.last != nil && o.last.start <= offset && offset < o.last.end {
		return o.last.read(o.ctx, p, offset)
	}
	return o.readUnannounced(p, offset)
}

func (o *object) readUnannounced(p []byte, offset int64) (int, error) {
	size := int64(leastFetch)
	if o.lastSpan.start <= offset && offset <= o.lastSpan.end+leastFetch {
		size = max(size, o.nextSize)
	}
	wanted := o.lacks(spans{{offset, offset + max(size, int64(len(p)))}})[0]
	size = wanted.end - wanted.start
	o.lastSpan, o.nextSize = wanted, min(4*size, o.readAhead/2)
	switch {
	case o.filling:
		o.own.keep(spans{wanted})
	case size <= int64(len(p)):
		if err := o.own.file.readRange(o.ctx, p[:size], offset); err != nil {
			return 0, err
		}
		return int(size), nil
	default:
		o.dropLast()
		o.last = &block{span: wanted}
		o.own.fetch(o.last)
	}
	return o.ReadAt(p, offset)
}

func (o *object) dropLast() {
	if o.last != nil {
		o.last.drop()
	}
}

func (o *object) Close() error {
	o.dropLast()
	if !o.filling {
		o.own.Release()
	}
	return nil
}

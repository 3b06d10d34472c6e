package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/web"
)

// webSources is the files of a dataset that are on the web.
type webSources struct {
	client *web.Client
	named  map[string]int // how many URLs are shown alike
	all    []*source
	fresh  bool // no listing has been made since they were described
}

// webSource makes no request.
func (d *Dataset) webSource(url string) (*source, error) {
	w, shown := &d.web, paths.Shown(url)
	if !d.fs.IsSystem(".") { // it may be there to confine the caller's paths
		return nil, fmt.Errorf("%s: a URL cannot be read with that FS in the options", shown)
	}
	if w.client == nil {
		w.client, w.named = web.NewClient(d.opts.HTTPClient), map[string]int{}
	}
	remote, err := w.client.File(url)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: shown, Err: err}
	}
	src := &source{path: shown, remote: remote, byName: d.formats.byName(path.Base(shown))}
	if w.named[shown]++; w.named[shown] > 1 {
		src.path += fmt.Sprintf("#%d", w.named[shown])
	}
	w.all = append(w.all, src)
	return src, nil
}

// describeWeb asks for the present version of each file that has not been copied, and reports whether any is new.
func (d *Dataset) describeWeb(ctx context.Context) (changed bool, err error) {
	files := make([]*store.File, len(d.web.all))
	requests, ctx, cancel := pipeline.WithContext(ctx)
	defer requests.Join()
	defer cancel()
	requests.SetLimit(store.OpenAtOnce(store.RemoteRequests))
	for i, src := range d.web.all {
		if src.stream != nil && src.stream.IsCopy() {
			continue
		}
		requests.Go(func() (err error) {
			files[i], src.free, err = store.WebFile(ctx, src.path, src.remote, d.opts.TempDir)
			if errors.Is(err, fs.ErrNotExist) && hasWildcard(src.path) {
				err = fmt.Errorf("%w; a web server cannot be listed, so name each file", err)
			}
			return err
		})
	}
	err = requests.Wait()
	for i, src := range d.web.all {
		if files[i] != nil && (src.stream == nil || files[i].IsCopy() || files[i].Stamp != src.stream.Stamp) {
			src.stream, changed = files[i], true
		}
	}
	return changed, err
}

package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table/source"
)

const (
	maxDatasets       = 64
	defaultCacheBytes = 64 << 20
)

// locate returns the file system of a path that a statement may reach, and its spelling there.
func (c *Catalog) locate(path string) (afero.Fs, string, error) {
	switch {
	case path == "":
		return nil, "", errors.New("the path is empty")
	case source.IsInCatalog(path):
		return nil, "", source.CheckPath(path)
	case c.Unconfined != nil:
		fsys, err := c.Unconfined(path)
		return fsys, path, err
	case c.Dir == "":
		return nil, "", fmt.Errorf("%s: %w", paths.Shown(path), store.ErrOutside)
	}
	confined, err := store.Confine(c.Dir)
	if err != nil {
		return nil, "", err
	}
	path, err = confined.Resolve(path)
	return confined, path, err
}

// locateAll also sets the file system in some options.
func (c *Catalog) locateAll(given []string, opts *hive.Options) ([]string, error) {
	opts.FS = nil
	located := make([]string, len(given))
	for i, path := range given {
		fsys, path, err := c.locate(path)
		if err != nil {
			return nil, err
		}
		if fsys != nil {
			opts.FS = fsys
		}
		located[i] = path
	}
	return located, nil
}

// open returns the dataset of some paths of plain files. Variant tells its options from others.
func (c *Catalog) open(ctx context.Context, given []string, opts hive.Options, variant string) (*hive.Dataset, error) {
	located, err := c.locateAll(given, &opts)
	if err != nil {
		return nil, err
	}
	return c.openLocated(ctx, located, opts, variant)
}

func (c *Catalog) openLocated(ctx context.Context, located []string, opts hive.Options, variant string) (*hive.Dataset, error) {
	opts.CacheBytes = cmp.Or(opts.CacheBytes, defaultCacheBytes)
	key := fmt.Appendf(nil, "%q", variant)
	for _, path := range located {
		key = fmt.Appendf(key, "%q", path)
		if !paths.IsURL(path) { // a dataset follows any change but that of a file into a directory
			entry, err := store.New(opts.FS).Stat(ctx, path)
			key = fmt.Append(key, entry.Kind, err == nil)
		}
	}
	if known := c.datasets.remember(string(key), nil); known != nil {
		return known, nil
	}
	opened, err := hive.OpenAll(ctx, located, &opts)
	if err != nil {
		return nil, err
	}
	return c.datasets.remember(string(key), opened), nil
}

// A datasetCache has the datasets that were used last. One that it drops may still be in use, and is left to the collector.
type datasetCache struct {
	mu     sync.Mutex
	recent []cachedDataset // the latest last
}

type cachedDataset struct {
	key string
	*hive.Dataset
}

// remember returns the dataset of a key. If there is none yet, that is fresh, which may be nil.
func (c *datasetCache) remember(key string, fresh *hive.Dataset) *hive.Dataset {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.recent, func(d cachedDataset) bool { return d.key == key })
	switch {
	case i >= 0:
		fresh = c.recent[i].Dataset
		c.recent = slices.Delete(c.recent, i, i+1)
	case fresh == nil:
		return nil
	case len(c.recent) == maxDatasets:
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, cachedDataset{key, fresh})
	return fresh
}

func (c *datasetCache) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.recent {
		err = errors.Join(err, d.Close())
	}
	c.recent = nil
	return err
}

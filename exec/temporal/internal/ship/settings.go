package ship

import (
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// Settings returns those with which a file system makes its requests for a path, if it makes any.
func Settings(fsys afero.Fs, path string) fragment.RequestSettings {
	if objects, ok := fsys.(fragment.Configurable); ok && paths.IsURL(path) {
		return objects.RequestSettings()
	}
	return fragment.RequestSettings{}
}

// noteCharges records the one setting that reading a source needs.
func (c *Cargo) noteCharges(fsys afero.Fs, path string) {
	if !Settings(fsys, path).RequesterPays {
		return
	}
	if c.RequesterPays == nil {
		c.RequesterPays = map[string]bool{}
	}
	_, bucket, _ := paths.Split(path)
	c.RequesterPays[bucket] = true
}

package scratch

import (
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestSweepInAnObjectStore(t *testing.T) {
	bucket := s3test.New(t)
	fsys := bucket.Front(t, nil).FS
	leased, unleased := NewName(), NewName()
	for _, key := range []string{leased + "/lease", leased + "/job", unleased + "/0-0-try1", "data/lease"} {
		bucket.Put(t, key, []byte("x"))
	}
	own := Dir{bucket.URL + "/own", func(string) (afero.Fs, error) { return fsys, nil }}
	if err := own.Put(t.Context(), leaseName, true); err != nil {
		t.Fatal(err)
	}
	// The store's clock cannot be set, so a negative life stands for a day that has passed.
	for _, c := range []struct {
		life          time.Duration
		removed, left int
	}{{time.Hour, 0, 5}, {-time.Hour, 2, 2}} {
		removed := len(own.sweep(t.Context(), bucket.URL, c.life))
		if left := bucket.Keys(t); removed != c.removed || len(left) != c.left {
			t.Errorf("with a life of %v, %d were removed and %q are left", c.life, removed, left)
		}
	}
}

package s3

import (
	"testing"
	"time"

	"github.com/dsscan/dsscan/internal/store/retry"
)

func set[T any](t *testing.T, setting *T, value T) {
	usual := *setting
	*setting = value
	t.Cleanup(func() { *setting = usual })
}

func SetCopyPartBytes(t *testing.T, n int64)     { set(t, &copyPartBytes, n) }
func SetStallTime(t *testing.T, d time.Duration) { set(t, &retry.StallTime, d) }

func SetParts(t *testing.T, most int32, bytes int64) {
	set(t, &mostParts, most)
	set(t, &usualPartBytes, bytes)
}

// LargestObject adds up the parts of the longest upload.
func LargestObject(opts Options, amazon bool) (size int64) {
	for u := (&upload{fs: New(&opts), grows: amazon}); u.parts < mostParts; u.parts++ {
		size += u.partBytes()
	}
	return size
}

package s3

import (
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/internal/store/paths"
)

// A place is an object or a directory. The key of a bucket itself is empty.
type place struct{ bucket, key string }

func parse(name string) (place, error) {
	if !paths.IsURL(name) {
		return place{}, fmt.Errorf("%s is not an s3:// URL", name)
	}
	if err := paths.Check(name); err != nil {
		return place{}, err
	}
	scheme, bucket, key := paths.Split(name)
	if !strings.EqualFold(scheme, "s3") {
		return place{}, fmt.Errorf("%s:// is not supported, only s3://", scheme)
	}
	return place{bucket, key}, nil
}

// parseObject is parse, for what cannot be a bucket.
func parseObject(name string) (place, error) {
	at, err := parse(name)
	if err == nil && at.key == "" {
		err = fmt.Errorf("%s names a bucket, and no object in it", name)
	}
	return at, err
}

func (p place) String() string { return strings.TrimSuffix("s3://"+p.bucket+"/"+p.key, "/") }

// inDirectoryBucket goes by the endings that Amazon reserves for those, and for their access points.
func (p place) inDirectoryBucket() bool {
	return strings.HasSuffix(p.bucket, "--x-s3") || strings.HasSuffix(p.bucket, "--xa-s3")
}

// prefix is how the keys below a directory start.
func (p place) prefix() string {
	if p.key == "" {
		return ""
	}
	return p.key + "/"
}

// Package paths is path/filepath for paths that may be URLs, such as s3://bucket/key.
// A URL's separator is always a slash, and its bucket is a root.
package paths

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

// IsURL reports whether p starts with a scheme. One letter is a drive, not a scheme.
func IsURL(p string) bool {
	scheme, _, ok := strings.Cut(p, "://")
	return ok && len(scheme) > 1 && strings.Trim(scheme, letters+digits) == ""
}

// Split takes a URL apart. The key is clean, and has no slash at either end.
func Split(url string) (scheme, bucket, key string) {
	scheme, rest, _ := strings.Cut(url, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	return scheme, bucket, path.Clean("/" + key)[1:]
}

// Check fails if a URL has no usable bucket. Its message does not repeat credentials.
func Check(url string) error {
	scheme, bucket, _ := Split(url)
	switch {
	case strings.ContainsAny(bucket, ":@"):
		return errors.New(scheme + ":// is followed by a bucket, with no credentials and no port; those come from the environment")
	case bucket == "":
		return fmt.Errorf("%s: the URL names no bucket", url)
	case strings.Trim(bucket, letters+digits+"._-") != "" || strings.Trim(bucket, ".") == "":
		return fmt.Errorf("%s: %q is not the name of a bucket", url, bucket)
	}
	return nil
}

// Clean is [filepath.Clean].
func Clean(p string) string {
	if !IsURL(p) {
		return filepath.Clean(p)
	}
	scheme, bucket, key := Split(p)
	if key == "" {
		return scheme + "://" + bucket
	}
	return scheme + "://" + bucket + "/" + key
}

// Dir is [filepath.Dir], for a clean path.
func Dir(p string) string {
	if !IsURL(p) {
		return filepath.Dir(p)
	}
	return Clean(p + "/..")
}

// Join is [filepath.Join].
func Join(dir string, below ...string) string {
	if !IsURL(dir) {
		return filepath.Join(append([]string{dir}, below...)...)
	}
	return Clean(dir + "/" + filepath.ToSlash(filepath.Join(below...)))
}

// Within reports whether a clean path is dir or lies below it. Both are absolute, or neither is.
func Within(dir, path string) bool {
	if dir == "." {
		return !IsURL(path) && filepath.IsLocal(path)
	}
	rest, ok := strings.CutPrefix(path, dir)
	isSeparator := func(c byte) bool { return c == '/' || c == filepath.Separator }
	return ok && (rest == "" || isSeparator(rest[0]) || isSeparator(dir[len(dir)-1]))
}

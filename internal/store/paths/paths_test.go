package paths

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestURLsKeepTheirSchemeAndBucket(t *testing.T) {
	for _, c := range [][2]string{
		{Clean("s3://b//x/./y/"), "s3://b/x/y"},
		{Clean("s3://b/"), "s3://b"},
		{Clean("s3://b/../other/x"), "s3://b/other/x"},
		{Dir("s3://b/x/y"), "s3://b/x"},
		{Dir("s3://b/x"), "s3://b"},
		{Dir("s3://b"), "s3://b"},
		{Join("s3://b", ".", filepath.Join("k=1", "f")), "s3://b/k=1/f"},
		{Clean("a//b/"), filepath.Join("a", "b")},
		{Join("dir/s3://b", "f"), filepath.Join("dir", "s3:", "b", "f")},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestCheck(t *testing.T) {
	if err := Check("s3://my-bucket.2/at=12:00/a@b"); err != nil {
		t.Error(err)
	}
	for _, url := range []string{"s3://", "s3:///x", "s3://*/x", "s3://a=b", "s3://../x", "s3://id:hush@b/x", "s3://id:hu/hush@b/x"} {
		if err := Check(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

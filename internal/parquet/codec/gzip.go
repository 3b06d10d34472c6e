package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
)

var gzipReaders sync.Pool

func gunzip(dst, src []byte) error {
	r, _ := gzipReaders.Get().(*gzip.Reader)
	if r == nil {
		r = new(gzip.Reader)
	}
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return fillFrom(r, dst)
}

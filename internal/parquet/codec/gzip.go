package codec

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/dsscan/dsscan/internal/parquet/inflate"
)

var gzipReaders sync.Pool

func gunzip(dst, src []byte) error {
	if inflate.Gunzip(dst, src) {
		return nil
	}
	// The library reads the rare forms, such as several members, and names what is wrong with the rest.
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

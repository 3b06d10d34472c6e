package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/format"
)

// A codec decompresses a block. The result lasts until the decompressor is used again.
type codec func(d *decompressor, block []byte) ([]byte, error)

func codecOf(name string) (codec, error) {
	switch name {
	case "", "null":
		return func(_ *decompressor, block []byte) ([]byte, error) { return block, nil }, nil
	case "deflate":
		return (*decompressor).deflate, nil
	case "snappy":
		return (*decompressor).snappy, nil
	case "zstandard", "zstd":
		return (*decompressor).zstandard, nil
	case "bzip2":
		return (*decompressor).bzip2, nil
	}
	return nil, fmt.Errorf("%w: the Avro codec %.40q", format.ErrUnsupported, name)
}

// A decompressor is kept for the next block, since some writers make one of each record.
type decompressor struct {
	in       bytes.Reader
	out      bytes.Buffer
	inflater io.Reader
	zstd     *zstd.Decoder
}

var decompressors = sync.Pool{New: func() any { return new(decompressor) }}

var errTooLarge = errors.New("the block is too large")

func (f *File) expand(d *decompressor, block []byte) ([]byte, error) {
	d.in.Reset(block)
	d.out.Reset()
	data, err := f.codec(d, block)
	switch {
	case errors.Is(err, errTooLarge) || len(data) > mostBlockBytes:
		return nil, limitf("an Avro block takes over 64 MiB, decompressed")
	case err != nil:
		return nil, corruptf("cannot decompress an Avro block: %v", err)
	case f.expanded.Add(int64(len(data))) > mostFileBytes:
		return nil, limitf("it takes over 1 GiB, decompressed")
	}
	return data, nil
}

func (d *decompressor) drain(r io.Reader) ([]byte, error) {
	_, err := d.out.ReadFrom(io.LimitReader(r, mostBlockBytes+1))
	return d.out.Bytes(), err
}

func (d *decompressor) deflate([]byte) ([]byte, error) {
	if d.inflater == nil {
		d.inflater = flate.NewReader(&d.in)
	} else if err := d.inflater.(flate.Resetter).Reset(&d.in, nil); err != nil {
		return nil, err
	}
	return d.drain(d.inflater)
}

func (d *decompressor) bzip2([]byte) ([]byte, error) { return d.drain(bzip2.NewReader(&d.in)) }

func (d *decompressor) zstandard([]byte) (_ []byte, err error) {
	if d.zstd == nil {
		// With a concurrency of 1, it starts no goroutine, and need not be closed.
		if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*mostBlockBytes)); err != nil {
			return nil, err
		}
	}
	if err := d.zstd.Reset(&d.in); err != nil {
		return nil, err
	}
	return d.drain(d.zstd)
}

func (d *decompressor) snappy(block []byte) ([]byte, error) {
	end := max(len(block)-crc32.Size, 0)
	size, err := snappy.DecodedLen(block[:end])
	if err != nil {
		return nil, err
	} else if size > mostBlockBytes {
		return nil, errTooLarge
	}
	d.out.Grow(size)
	data, err := snappy.Decode(d.out.AvailableBuffer()[:size], block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return data, err
}

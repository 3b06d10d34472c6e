package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/format"
)

// read returns the content of a file of one block, each of whose bytes is a record.
func read(codec string, records int64, block []byte) (string, error) {
	marker := strings.Repeat("m", syncBytes)
	content := append(binary.AppendVarint([]byte(magic+"\x02\x14avro.codec"), int64(len(codec))), codec+"\x00"+marker...)
	content = binary.AppendVarint(binary.AppendVarint(content, records), int64(len(block)))
	f, err := Open(append(append(content, block...), marker...))
	if err != nil {
		return "", err
	}
	var got []byte
	err = f.Parts(2)[0].Each(func(data []byte) ([]byte, error) {
		got = append(got, data[0])
		return data[1:], nil
	})
	return string(got), err
}

func TestBzip2(t *testing.T) {
	if got, err := read("bzip2", 2, []byte("\x42\x5a\x68\x31\x31\x41\x59\x26\x53\x59\xe9\x93\xfd\xcd\x00\x00\x00\x01\x00\x30\x00\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x0e\x99\x3f\xdc\xd0")); got != "ab" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBlocksThatAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 256 MiB")
	}
	zeros := make([]byte, mostBlockBytes+1)
	var deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, flate.BestSpeed)
	if _, err := deflater.Write(zeros); err != nil || deflater.Close() != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	for _, c := range []struct {
		codec   string
		records int64
		block   []byte
		want    error
	}{
		{"xz", 1, []byte("a"), format.ErrUnsupported},
		{"null", 1, []byte("ab"), format.ErrCorrupt},
		{"null", -1, []byte("a"), format.ErrCorrupt},
		{"null", mostRecords + 1, []byte("a"), format.ErrLimit},
		{"snappy", 1, []byte("\x01\x00asum!"), format.ErrCorrupt},
		{"snappy", 1, []byte("\xff\xff\xff\x7fsum!"), format.ErrLimit},
		{"deflate", 1, deflated.Bytes(), format.ErrLimit},
		{"zstandard", 1, bytes.Repeat(encoder.EncodeAll(zeros[:1<<20], nil), 1000), format.ErrLimit},
	} {
		if _, err := read(c.codec, c.records, c.block); !errors.Is(err, c.want) {
			t.Errorf("%s, with %d records: got %v, want %v", c.codec, c.records, err, c.want)
		}
	}
}

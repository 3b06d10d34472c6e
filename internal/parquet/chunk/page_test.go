package chunk

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

func TestOnlyAWholeLiteralIsUsedInPlace(t *testing.T) {
	noise := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	p := pager{chunk: &meta.Chunk{Codec: meta.Snappy}}
	p.current.UncompressedBytes = int64(len(noise))
	body := snappy.Encode(nil, noise)
	if !bytes.Equal(p.asLiteral(body), noise) {
		t.Error("noise is not found as it is")
	}
	shorter := bytes.Clone(body)
	shorter[3]--
	for name, other := range map[string][]byte{
		"compressed": snappy.Encode(nil, make([]byte, len(noise))), "cut short": body[:len(body)-1], "of a shorter literal": shorter, "empty": nil,
	} {
		if p.asLiteral(other) != nil {
			t.Errorf("a page that is %s is taken for a literal", name)
		}
	}
}

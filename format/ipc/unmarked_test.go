package ipc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// unmarked frames a stream as before version 0.15: padding takes the place of each continuation mark.
func unmarked(t *testing.T, stream string) string {
	h, _ := formattest.Source(stream).Open(t.Context())
	var old []byte
	for at := int64(0); ; {
		m, err := readMessage(h, at)
		if errors.Is(err, io.EOF) {
			return string(le.AppendUint32(old, 0))
		} else if err != nil {
			t.Fatal(err)
		}
		metadata := stream[at+8:m.body.Start] + "\x00\x00\x00\x00"
		old = append(le.AppendUint32(old, uint32(len(metadata))), metadata+stream[m.body.Start:m.body.End]...)
		at = m.body.End
	}
}

func TestStreamFromBeforeTheContinuationMark(t *testing.T) {
	wide := make([]arrow.Field, 500) // its schema is longer than a head
	for i := range wide {
		wide[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: arrow.PrimitiveTypes.Int8, Nullable: true}
	}
	streams := []string{byArrow(t, wide, `[{"c7":1}]`)}
	for seed := range model.Seeds(40) {
		if _, opts, content := randomFile(t, seed, 20); !opts.File {
			streams = append(streams, content)
		}
	}
	for i, stream := range streams {
		old := unmarked(t, stream)
		if !(Format{}).Recognizes([]byte(old[:min(len(old), format.HeadBytes)])) {
			t.Errorf("stream %d is not recognized", i)
		}
		got, want := formattest.Read(t, Format{}, format.OpenOptions{}, old), formattest.Read(t, Format{}, format.OpenOptions{}, stream)
		if got.Err != nil || got.String() != want.String() {
			t.Errorf("stream %d: got %s, want %s", i, got, want)
		}
	}
}

func TestOtherContentIsNoStream(t *testing.T) {
	heads := []string{"", "\x00\x00\x00\x00", strings.Repeat("\x00", 100), "date,id\n1,2\n", "d\x00,\x00i\x00\n\x001\x00,\x002\x00", "PAR1\x15\x04\x15\x08"}
	r := model.Rand(1)
	for range 2000 {
		head := make([]byte, 8+r.IntN(200))
		for i := range head {
			head[i] = model.Pick(r, 0, 0, byte(r.Uint32()))
		}
		heads = append(heads, string(head))
	}
	for _, head := range heads {
		if (Format{}).Recognizes([]byte(head)) {
			t.Errorf("%q is taken for Arrow", head)
		}
	}
}

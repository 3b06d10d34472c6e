package input_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/spill"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestCompressedText(t *testing.T) {
	const text, want = "a,b\nö,1\n", "a:text b:int64 | ö 1"
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, content := range []string{gzipped(text), zstandard(text), gzipped(wide), gzipped(text[:5]) + gzipped(text[5:])} {
		formattest.Read(t, csv.Format{}, format.OpenOptions{}, content).Expect(t, want, "")
		if !(csv.Format{}).Recognizes([]byte(content)) {
			t.Errorf("%q is not recognized", content)
		}
		if err := formattest.Read(t, csv.Format{}, format.OpenOptions{}, content[:len(content)-3]).Err; !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("cut short: %v", err)
		}
	}
}

func TestNamedEncodings(t *testing.T) {
	const text, want = "a,b\nö,1\n", "a:text b:int64 | ö 1"
	for name, from := range map[string]encoding.Encoding{
		"utf-32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
		"UTF_32BE": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
		"utf-32":   utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		content, _ := from.NewEncoder().String(text)
		formattest.Read(t, csv.Format{Encoding: name}, format.OpenOptions{}, content).Expect(t, want, "")
	}
	formattest.Read(t, csv.Format{Encoding: "iso-2022-kr"}, format.OpenOptions{}, text).Expect(t, "!unknown encoding", "")
}

func TestLargeCopyLeavesNoFile(t *testing.T) {
	text, dir := formattest.Sample("%s,%s,%d,%d,%s,%s\n", 100_000), t.TempDir()
	src, err := input.Decompress(t.Context(), formattest.Source(zstandard(text)), &input.Spool{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	h, _ := src.Open(t.Context())
	got := make([]byte, h.Size()-7)
	if err := input.ReadAt(h, got, 7); err != nil || string(got) != text[7:] {
		t.Fatalf("the copy differs (%v)", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 && os.PathSeparator == '/' {
		t.Fatalf("%s is left", left[0].Name())
	}
	_, err = input.Decompress(t.Context(), formattest.Source(zstandard(text)), &input.Spool{Dir: dir + "/missing"})
	if _, ok := errors.AsType[*spill.Error](err); !ok {
		t.Fatal(err)
	}
}

func TestStopping(t *testing.T) {
	stop := errors.New("stop")
	if _, err := formattest.Drain(t.Context(), csv.Format{}, "a\n1\n", func(arrow.RecordBatch) error { return stop }); err != stop { //nolint:errorlint // it must not be wrapped
		t.Errorf("emit's error became %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := formattest.Drain(ctx, csv.Format{}, "a\n1\n", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestFilesOpenedOneByOneShareAScratchFile(t *testing.T) {
	dir := t.TempDir()
	first := input.SharedSpool(dir)
	if input.SharedSpool(dir) != first {
		t.Error("a second file got a spool of its own")
	}
	if other := t.TempDir(); input.SharedSpool(other).Dir != other {
		t.Error("a spool is in the wrong directory")
	}
}

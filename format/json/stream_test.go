package json

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestAStreamReadsAsAFileDoes(t *testing.T) {
	r, opts := model.Rand(1), formattest.Given(t, "n:int64, late:list<string>")
	head := strings.Repeat(`{"n":1}`+"\n", 20)
	rows := []string{`{"n":22}` + "\n", "{\n\"n\"\n:\n3,\n\"late\":[\n\"a\"\n]\n}\r\n", "\n", `{} {"n":null}`, `{"late":["` + strings.Repeat("é", 40) + `"]}` + "\n"}
	endings := []string{"", "", `{"n":7}`, "{\"n\":\n", `{"n":"x"}` + "\n", "oops\n{}\n"}
	for range 300 {
		text := head
		for range r.IntN(40) {
			text += model.Pick(r, rows...)
		}
		text += model.Pick(r, endings...)
		size := 1 + r.Int64N(60)
		got := formattest.ReadStream(t, func(ctx context.Context, head format.Source, rest io.Reader, opts format.OpenOptions) (format.File, error) {
			return Format{}.openStream(ctx, head, rest, opts, size)
		}, opts, text, len(head)+r.IntN(min(4, len(text)-len(head)+1)))
		if want := formattest.Read(t, Format{}, opts, text); got.String() != want.String() {
			t.Fatalf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAnArrayIsNoStream(t *testing.T) {
	text := "[\n" + strings.Repeat("{},\n", 20) + "{}]\n"
	for _, headBytes := range []int{len(text) - 4, len(text)} {
		if got := formattest.ReadStream(t, Format{}.OpenStream, formattest.Given(t, "a:int8"), text, headBytes); !errors.Is(got.Err, format.ErrUnsupported) {
			t.Errorf("got %s", got)
		}
	}
}

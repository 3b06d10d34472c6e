package csv

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func (s sized) stream(ctx context.Context, head format.Source, rest io.Reader, opts format.OpenOptions) (format.File, error) {
	return s.openStream(ctx, head, rest, opts, s.sizes)
}

func TestAStreamReadsAsAFileDoes(t *testing.T) {
	r, opts := model.Rand(1), formattest.Given(t, "n:int64, s:string")
	head := "n,s\n" + strings.Repeat("1,a\n", 20)
	rows := []string{"22,b\n", "3,\"c\n\nd\"\n", "4,\"e\"\"\"\r\n", "\n", "5, f \n", ",\r", "6," + strings.Repeat("é", 40) + "\n"}
	endings := []string{"", "", "7,last", "8,\"open\n", "9223372036854775808,misfit\n9,z\n", "1,2,3\n9,z\n"}
	for range 300 {
		text := head
		for range r.IntN(40) {
			text += model.Pick(r, rows...)
		}
		text += model.Pick(r, endings...)
		want := formattest.Read(t, Format{}, opts, text)
		small := sized{Format{}, sizes{1 + r.Int64N(60), 2 + r.IntN(30)}}
		got := formattest.ReadStream(t, small.stream, opts, text, len(head)+r.IntN(min(4, len(text)-len(head)+1)))
		if got.String() != want.String() || want.Err == nil && !slices.Equal(got.Notices, want.Notices) {
			t.Fatalf("%q\n got %s %q\nwant %s %q", text, got, got.Notices, want, want.Notices)
		}
	}
}

func TestTheEndOfAStream(t *testing.T) {
	small := sized{Format{}, sizes{9, 5}}
	text := "n\n" + strings.Repeat("1\n\n", 20) + "2\n\n\n"
	got := formattest.ReadStream(t, small.stream, formattest.Given(t, "n:int8"), text, 40)
	got.Expect(t, "n:int8"+strings.Repeat(" | 1 | null", 20)+" | 2", "2 empty rows")

	text = "s,n\n" + strings.Repeat("x,1\n", 30) + "Total,30\n\n"
	formattest.ReadStream(t, small.stream, formattest.Given(t, "s:string, n:int8"), text, 90).Expect(t, "!line 32,SkipFooter", "")
}

func TestStreamsThatNeedACopy(t *testing.T) {
	lines := strings.Repeat("1\n", 20)
	for text, f := range map[string]Format{"a\n" + lines: {SkipFooter: 1}, "b\n" + lines: {Encoding: "latin1"}, "\xE9\n" + lines: {}, "a\n1\n": {}} {
		if got := formattest.ReadStream(t, f.OpenStream, formattest.Given(t, "a:int8"), text, len(text)); !errors.Is(got.Err, format.ErrUnsupported) {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

// With a schema only the first rows are observed, and a later value must not be misread for that.
func TestAValueAfterTheSample(t *testing.T) {
	for _, c := range []struct{ name, schema, early, late, want string }{
		{"a point", "a:double, b:int8", "1,1", "1.5,1", "1.5 1"},
		{"thousands or a decimal", "a:double, b:int8", "1,1", `"1,234",1`, "!line 42,Decimal"},
		{"a point between semicolons", "a:double, b:int8", "1;1", "1.234;1", "!line 42,Decimal"},
		{"another column vouches", "a:double, b:double", "1;2,5", "1.234;2,5", "1234 2.5"},
		{"a doubt that is settled late", "a:double, b:int8", "1.234;1", "1,5;1", "1234 1 | 1.5 1"},
		{"an order that nothing showed", "a:date, b:int8", ",1", "03/04/2031,1", "!line 42,DateOrder"},
		{"an order that is settled late", "a:date, b:int8", "01/01/2031,1", "03/14/2031,1", "2031-03-14 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			header := "a,b\n"
			if strings.Contains(c.early, ";") {
				header = "a;b\n"
			}
			text := header + strings.Repeat(c.early+"\n", 40) + c.late + "\n"
			got := formattest.Read(t, sized{Format{}, sizes{100, 50}}, formattest.Given(t, c.schema), text)
			if c.want[0] == '!' {
				got.Expect(t, c.want, "")
			} else if !strings.HasSuffix(got.String(), " | "+c.want) {
				t.Errorf("got %s, which should end in %s", got, c.want)
			}
		})
	}
}

package rowkey

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

func TestRunsAndViewsAreKeys(t *testing.T) {
	text, int64s := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	runsOf := func(t arrow.DataType) arrow.DataType { return arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, t) }
	const lists = `[["z"], ["a", "a", null, ""], null, [], ["longer than a view holds"]]`
	for _, c := range []struct {
		held arrow.DataType
		json string
	}{
		{runsOf(int64s), `[1, 1, 1, null, null, 2]`},
		{runsOf(text), `["a", "a", null, "b", "b"]`},
		{arrow.ListOf(runsOf(text)), lists},
		{arrow.ListViewOf(text), lists},
		{arrow.LargeListViewOf(text), lists},
		{arrow.ListOf(arrow.BinaryTypes.StringView), lists},
	} {
		whole, _, err := array.FromJSON(memory.DefaultAllocator, c.held, strings.NewReader(c.json))
		if err != nil {
			t.Fatal(err)
		}
		want, viewer := array.NewSlice(whole, 1, int64(whole.Len())), new(Viewer)
		col, err := viewer.View(want)
		if err != nil || !Supports(c.held) {
			t.Fatalf("%s is no key: %v", c.held, err)
		}
		format := NewFormat([]arrow.DataType{c.held})
		keys, err := (&Encoder{Format: format}).Encode([]Column{col}, want.Len())
		viewer.Close()
		if err != nil {
			t.Fatal(err)
		}
		got, err := (&Decoder{Format: format}).Decode(nil, dirty{}, keys.Words, keys.Spans)
		if err != nil {
			t.Fatal(err)
		}
		for i := range want.Len() {
			if g, w := cell.JSONFormatter(got[0])(nil, i), cell.JSONFormatter(want)(nil, i); string(g) != string(w) {
				t.Errorf("%s: got %s, want %s", c.held, g, w)
			}
		}
	}
}

// Other readers compare whole views, and refuse those with stray bytes.
func TestShortViewsArePaddedWithZeros(t *testing.T) {
	arr, err := Build(dirty{}, arrow.BinaryTypes.StringView, &Cells{Data: []byte("a"), Start: []uint32{0}, Len: []uint32{1}})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(arr.Data().Buffers()[1].Bytes()[4:16]); strings.TrimRight(got, "\x00") != "a" {
		t.Errorf("the view holds %q", got)
	}
}

package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
)

func TestPath(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{"data.items", `{"x":[{"a":9}],"data":{"items":[{"a":1}, {"b":"x","a":2.5}],"next":{"a":9}}}`, twoRows},
		{"$.rows", "{\"rows\":[{\"a\":1}],\"x\":{}}\n{\"rows\":[]}\n{\"rows\":null}\n{\"rows\":[{\"b\":\"x\",\"a\":2.5}]}\n", twoRows},
		{"pages.rows", `[{"pages":[{"rows":[{"a":1}]},{"rows":[{"b":"x","a":2.5}]}]}]`, twoRows},
		{"odata.value", `{"odata.value":[{"a":1}]}`, "a:int64 | 1"},
		{"data.items", "{\"data\":{\"items\":[]}}\n{\"data\":{\"rows\":[]}}", `!line 2,no "items",["rows"]`},
		{"data", `{"data":{"a":1}}`, "!an array of rows"},
		{"data", "{\"data\":[{\"a\":1},\n2]}", "!line 2,an object for each row"},
		{"data", `{"data":[{"a":1}],"next":`, "!ends inside"},
		{"data", `{"data":[{"a":1}`, "!ends inside"},
	} {
		for _, groupBytes := range []int64{1, 7, 1 << 20} {
			formattest.Read(t, sized{Format{Path: c.path}, groupBytes}, format.OpenOptions{}, c.text).Expect(t, c.want, "")
		}
	}
}

func TestPathThroughALargeDocument(t *testing.T) {
	const rows = 3000
	var text strings.Builder
	fmt.Fprintf(&text, `{"about":"%s","rows":[`, strings.Repeat("x", 1<<20))
	for i := range rows {
		fmt.Fprintf(&text, `{"n":%d,"s":"%s"},`, i, strings.Repeat("y", i%999))
	}
	text.WriteString(`{"n":0.5}]}`)
	got := formattest.Read(t, sized{Format{Path: "rows"}, 100_000}, format.OpenOptions{}, text.String())
	if got.Err != nil || len(got.Table.Rows) != rows+1 {
		t.Fatalf("%.200s", got)
	}
	for i, n := range got.Table.Column("n")[:rows] {
		if n != float64(i) {
			t.Fatalf("row %d has %v", i, n)
		}
	}
	opts := format.OpenOptions{Sample: []format.Source{formattest.Source(`{"rows":[{"n":0.5},` + strings.Repeat(`{"n":1},`, 99))}, SampleBytes: 50}
	formattest.Read(t, Format{Path: "rows"}, opts, `{"rows":[{"n":1}]}`).Expect(t, "n:float64 | 1", "")
}

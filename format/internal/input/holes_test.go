package input_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A file with bad rows reads as it does without them, and each is kept once, with its line.
func TestBadRows(t *testing.T) {
	for name, c := range map[string]struct {
		format     func(*format.BadRows) format.Format
		head, good string
		bad        []string
	}{
		"csv": {func(to *format.BadRows) format.Format { return csv.Format{BadRows: to} }, "n,x\n1,0.5\n2,0.5\n3,0.5\n", "%d,\"2.5\"\r\n",
			[]string{"1", "a,b,c", "1,\"a\nb\",3", `1,"a"b`, "1,\xFF", "many,word", "1.5,word"}},
		"json": {func(to *format.BadRows) format.Format { return json.Format{BadRows: to} }, "", "{\"n\":%d,\"x\":2.5}\r\n",
			[]string{`{"x":"word",`, `{"y":`, "[1]", "oops", `{"x":"a`, `{"x":1,"x":2}`, "{\"x\":\"\xFF\"}", `{"n":"many","x":true}`, `{"n":[1]}`}},
	} {
		for seed := range model.Seeds(20) {
			r := model.Rand(seed)
			clean := c.head + strings.Repeat(fmt.Sprintf(c.good, 0), 9)
			dirty := clean
			var want []string
			for i := range 60 {
				good := strings.Repeat(fmt.Sprintf(c.good, i), model.Pick(r, 0, 0, 1, 5, 300))
				bad := model.Pick(r, c.bad...)
				want = append(want, fmt.Sprintf("%d %s", 1+strings.Count(dirty, "\n"), bad))
				clean, dirty = clean+good, dirty+bad+"\n"+good
			}
			var kept format.BadRows
			opts := format.OpenOptions{Types: formattest.Given(t, "n:int32").Schema.Fields()}
			for range 2 {
				formattest.Read(t, c.format(&kept), opts, dirty).Expect(t, formattest.Read(t, c.format(nil), opts, clean).String(), "")
			}
			var got []string
			for _, row := range kept.All() {
				got = append(got, fmt.Sprintf("%d %s", row.Line, row.Text))
				if row.Reason == "" || row.Path != "input" {
					t.Fatalf("%s, seed %d: %+v", name, seed, row)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s, seed %d:\n got %q\nwant %q", name, seed, got, want)
			}
		}
	}
}

func TestAnOpenQuoteCostsOneLine(t *testing.T) {
	var kept format.BadRows
	formattest.Read(t, csv.Format{BadRows: &kept}, format.OpenOptions{}, "a,b\n1,x\n2,\"y\n3,z\n").Expect(t, "a:int64 b:text | 1 x | 3 z", "")
	if rows := kept.All(); len(rows) != 1 || rows[0].Text != `2,"y` || !strings.Contains(rows[0].Reason, "never closed") {
		t.Errorf("got %+v", rows)
	}
}

func TestBadRowsOfASampleAreNotKept(t *testing.T) {
	var kept format.BadRows
	opts := format.OpenOptions{Sample: []format.Source{formattest.Source("{\"a\":2.5}\noops\n")}}
	formattest.Read(t, json.Format{BadRows: &kept}, opts, `{"a":1}`).Expect(t, "a:float64 | 1", "")
	if rows := kept.All(); rows != nil {
		t.Errorf("got %+v", rows)
	}
}

func TestOnlyLinesOfJSONAreSetAside(t *testing.T) {
	for _, text := range []string{"[{\"a\":1},\n{oops},\n{\"a\":2}]", "{\n\"a\": oops,\n\"b\":\n{\"a\":2}\n}"} {
		formattest.Read(t, json.Format{BadRows: new(format.BadRows)}, format.OpenOptions{}, text).Expect(t, "!line 2,invalid JSON", "")
	}
}

func TestTooManyBadRows(t *testing.T) {
	f := json.Format{BadRows: &format.BadRows{MaxBytes: 1000}}
	formattest.Read(t, f, format.OpenOptions{}, strings.Repeat("oops\n", 100)).Expect(t, "!limit exceeded,invalid JSON", "")
}

package display

import (
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
)

func TestSummaryFitsAnyWidth(t *testing.T) {
	hostile := "\x1b]0;title\a\n" + strings.Repeat("語", 5000)
	columns := []exec.ColumnSummary{{
		Name: "m3", Type: "float64", Kind: "number", Rows: 1000, Nulls: 999, Distinct: new(int64(3)), Approximate: true,
		Min: new("1"), Max: new("9"), Mean: new("3.14159265"), Q25: new("2"), Median: new("3"), Q75: new("4"),
		Histogram: []exec.ValueCount{{Rows: 800}, {Rows: 0}, {Rows: 1}},
	}, {
		Name: hostile, Type: "string", Kind: "text", Rows: 1000, Distinct: new(int64(1)), Min: &hostile, Max: &hostile,
		Common: []exec.ValueCount{{Value: hostile, Rows: 1000}},
	}}
	for width := 30; width <= 220; width += 5 {
		text := Summary{Width: width, Histograms: true}.Draw("in", columns)
		for line := range strings.SplitSeq(text, "\n") {
			if Width(line) > width || Escape(line) != line {
				t.Fatalf("in %d cells: %q", width, line)
			}
		}
		for _, want := range []string{"█ ▁", "~3", "3.14159", "999 (>99%)", `"\x1b]0;title\a`} {
			if !strings.Contains(text, want) {
				t.Fatalf("in %d cells, %s is missing from\n%s", width, want, text)
			}
		}
	}
}

package csv

import (
	stdcsv "encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// FuzzRead checks that where a file is cut changes nothing, and that what opens can be read.
func FuzzRead(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.text, uint8(7), uint8(0))
	}
	f.Fuzz(checkCuts)
}

func checkCuts(t *testing.T, text string, size, flags uint8) {
	options := Format{KeepEmptyRows: flags&1 != 0, KeepSpaces: flags&2 != 0, PadRows: flags&4 != 0, Comment: flags >> 3 & 1 * '#', SkipFooter: int(flags >> 4 & 1)}
	whole := formattest.Read(t, options, format.OpenOptions{Threads: 1}, text)
	cut := formattest.Read(t, sized{options, sizes{1 + int64(size), 2 + int(size)/3}}, format.OpenOptions{Threads: 1}, text)
	// With several faults, which is met first may differ.
	if whole.Table != nil && whole.Err != nil || (whole.Err == nil) != (cut.Err == nil) || whole.Err == nil && whole.String() != cut.String() {
		t.Fatalf("whole: %s\ncut:   %s", whole, cut)
	}
}

func TestRandomDamage(t *testing.T) {
	r := model.Rand(1)
	for range 2000 {
		checkCuts(t, formattest.Splice(r, model.Pick(r, readCases...).text, model.Pick(r, readCases...).text), uint8(r.IntN(30)), uint8(r.IntN(32)))
	}
}

// divide returns the fields of text by index or by split, or nil if that refuses them.
func divide(d *dialect, text string, indexed bool) (columns [][]string) {
	b := &block{dialect: d, buffer: append([]byte(text), make([]byte, values.Padding)...)}
	if indexed && !b.index(b.buffer[:len(text)], len(text)) || !indexed && b.split(b.buffer[:len(text)], len(text), true) != nil {
		return nil
	}
	for c := range d.width {
		var column []string
		for _, cell := range b.column(c) {
			column = append(column, cell.In(b.buffer))
			if cell.Len < 0 {
				column[len(column)-1] = "null"
			}
		}
		columns = append(columns, column)
	}
	return columns
}

func TestIndexAgreesWithSplit(t *testing.T) {
	r, indexed := model.Rand(1), 0
	for range 20_000 {
		d := &dialect{delimiter: ',', quote: model.Pick[byte](r, '"', '"', 0), width: 1 + r.IntN(3), keepSpaces: r.IntN(2) == 0}
		var text []byte
		for range 1 + r.IntN(12) {
			for c := range d.width {
				text = append(text, model.Pick(r, "abcdefghijklm", "1", "", " x ", `""`, `"a""b"`, `"a,b"`, "\"\r\n\"", `" "`)...)
				text = append(text, map[bool]string{true: ",", false: model.Pick(r, "\n", "\r\n")}[c < d.width-1]...)
			}
		}
		if r.IntN(3) == 0 {
			text = slices.Insert(text, r.IntN(len(text)), model.Pick[byte](r, '"', ',', '\r', '\n', ' '))
		}
		fast := divide(d, string(text), true)
		if fast == nil {
			continue
		}
		indexed++
		if !slices.EqualFunc(fast, divide(d, string(text), false), slices.Equal) {
			t.Fatalf("%q: index gives %q, and split %q", text, fast, divide(d, string(text), false))
		}
	}
	if indexed < 4000 {
		t.Fatalf("only %d texts were indexed", indexed)
	}
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	for seed := range model.Seeds(100) {
		r := model.Rand(seed)
		want := &model.Table{}
		var text strings.Builder
		w := stdcsv.NewWriter(&text)
		for range 200 {
			record := []string{"x", "x", "x"}
			for c := range record {
				for range r.IntN(5) {
					record[c] += model.Pick(r, "a", `"`, ",", "\n", " ", "\na,b,c\n", "é")
				}
			}
			_ = w.Write(record)
			want.Rows = append(want.Rows, []any{record[0], record[1], record[2]})
		}
		w.Flush()
		f := sized{Format{Header: HeaderAbsent, KeepSpaces: true}, sizes{1 + r.Int64N(300), 2 + r.IntN(200)}}
		got := formattest.Read(t, f, format.OpenOptions{}, text.String())
		if got.Err != nil {
			t.Fatalf("seed %d: %v", seed, got.Err)
		}
		want.Schema = got.Table.Schema
		if diff := model.Diff(want, got.Table); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

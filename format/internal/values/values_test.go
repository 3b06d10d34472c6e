package values

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// lay puts values side by side, so that a parser which reads past a cell is caught.
func lay(words []string) (text []byte, cells []Cell) {
	for _, word := range words {
		cells, text = append(cells, Cell{int32(len(text)), int32(len(word))}), append(text, word...)
	}
	return append(text, strings.Repeat("7", Padding)...), cells
}

// read returns the type and the values of a column. plain is whether to use the tight loops.
func read(t testing.TB, words []string, plain bool) (result, notice string) {
	text, cells := lay(words)
	var e Evidence
	var o Observer
	if plain {
		o.Observe(&e, text, cells)
	} else {
		for _, word := range words {
			o.ObserveOne(&e, word)
		}
	}
	c, said := e.Resolve(Dialect{}, &Hints{})
	if said != nil {
		notice = said.Error()
	}
	if IsText(c.Type) {
		return "text", notice
	}
	if !plain { // a sign or a space leaves the value as it is, but is never plain
		for i, word := range words {
			if e.kind() == numberKind && word != "" && isDigit(word[0]) {
				words[i] = "+" + word
			} else if e.kind() == momentKind && len(word) >= 10 && word[4] == '-' {
				words[i] = strings.Replace(word, "-", "/", 2)
			}
		}
		text, cells = lay(words)
	}
	converted, err := c.Convert(memory.DefaultAllocator, text, cells)
	if err != nil {
		t.Fatalf("%q: %v", words, err)
	}
	defer converted.Release()
	result = cell.TypeName(c.Type)
	for i := range words {
		result += " " + strings.Trim(string(cell.JSONFormatter(converted)(nil, i)), `"`)
	}
	return result, notice
}

var columns = []struct{ words, want, notice string }{
	{"1|-20||NA|+3|−4", "int64 1 -20 null null 3 -4", ""},
	{"9223372036854775807|-9223372036854775808", "int64 9223372036854775807 -9223372036854775808", ""},
	{"1|9223372036854775808", "text", ""},
	{"1|007", "text", ""},
	{"+4712345678", "text", ""},
	{"192.168.100.200", "text", ""},
	{"1|2.5|1e3|.5|NaN|-inf", "float64 1 2.5 1000 0.5 NaN -Infinity", ""},
	{"0.30000000000000004|0.10000000000000001", "float64 0.30000000000000004 0.1", ""},
	{"0.5|9007199254740993", "decimal(38,1) 0.5 9007199254740993.0", ""},
	{"12345678901234567.89|1e-2", "decimal(38,2) 12345678901234567.89 0.01", ""},
	{"1.5|1e999", "text", "exactly"},
	{"1.5|1e-999", "text", "exactly"},
	{"1.234,5|2", "float64 1234.5 2", ""},
	{"1 234,5|1\u00A0000", "float64 1234.5 1000", ""},
	{"1'234.5|12,34,567", "float64 1234.5 1234567", ""},
	{"1.234|2.345", "float64 1.234 2.345", ""},
	{"1,234|2,345", "text", "Decimal"},
	{"1.5|2,5", "text", "mixes"},
	{"1|2|about 3", "text", `"about 3"`},
	{"1|2|-", "text", `"-"`},
	{"TRUE|false|", "bool true false null", ""},
	{"yes|No", "bool true false", ""},
	{"NO|NA", "text", ""},
	{"T|N", "text", ""},
	{"NA|NULL", "text", ""},
	{"2032-02-29|2031/3/4|4 Mar 2031|March 4, 2031", "date 2032-02-29 2031-03-04 2031-03-04 2031-03-04", ""},
	{"2031-02-28|2031-02-29", "text", "2031-02-29"},
	{"2031-03", "text", ""},
	{"1.2.10|1.3.12", "text", ""},
	{"03.04.2031", "date 2031-04-03", ""},
	{"3/4/2031|3/14/2031|2031-01-02", "date 2031-03-04 2031-03-14 2031-01-02", ""},
	{"13/4/2031|4/13/2031", "text", "others the month"},
	{"13.04.2031|03/04/2031", "text", "DateOrder"},
	{"31/12/99|01-Jan-05", "text", "FirstYear"},
	{"3/14/2031  5:06 PM|Mar  4 2031  5:06AM|2031-03-04  05:06:07", "timestamp[us] 2031-03-14T17:06:00 2031-03-04T05:06:00 2031-03-04T05:06:07", ""},
	{"4711|12E3", "text", "Options.Types"},
	{"1E5|2E3", "text", "Options.Types"},
	{"1.2E3|1E+03|12e-3", "float64 1200 1000 0.012", ""},
	{"2031-03-04|3/14/2031 12:05 AM|2031-03-04T05:06:07.5", "timestamp[us] 2031-03-04T00:00:00 2031-03-14T00:05:00 2031-03-04T05:06:07.5", ""},
	{"2031-03-04 05:06:07Z|2031-03-04 05:06:07.123456789+0530", "timestamp[ns, tz=UTC] 2031-03-04T05:06:07Z 2031-03-03T23:36:07.123456789Z", ""},
	{"2031-03-04 05:06:07Z|2031-03-04 05:06:07", "text", "offset"},
	{"9999-12-31 00:00:00|2031-03-04 05:06:07.123456789", "text", "nanoseconds"},
	{"05:06|1:02:03 pm", "time[us] 05:06:00 13:02:03", ""},
	{"3:15", "text", ""},
}

func TestColumns(t *testing.T) {
	for _, c := range columns {
		got, notice := read(t, strings.Split(c.words, "|"), true)
		if got != c.want || !strings.Contains(notice, c.notice) || c.notice == "" && notice != "" {
			t.Errorf("%s:\n got %s (%s)\nwant %s (%s)", c.words, got, notice, c.want, c.notice)
		}
	}
}

func compareTwins(t *testing.T, words []string) {
	fast, _ := read(t, words, true)
	if slow, _ := read(t, words, false); fast != slow {
		t.Fatalf("%q:\n  plain %s\ngeneral %s", words, fast, slow)
	}
}

func TestPlainLoopsAgreeWithGeneralParsers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	digits := func(n int) string { return fmt.Sprintf("%019d", r.Uint64N(1e19))[:n] }
	for range 30_000 {
		style, point := r.IntN(4), string(points[r.IntN(2)])
		layout := []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05.999999", "2006-01-02 15:04:05.999Z"}[r.IntN(4)]
		words := make([]string, 3)
		for i := range words {
			word := []byte([]string{"", "-"}[r.IntN(2)] + digits(1+r.IntN(1+r.IntN(19))))
			if style == 1 {
				word = append(word, point+digits(1+r.IntN(1+r.IntN(12)))...)
			} else if style > 1 {
				word = time.UnixMicro(r.Int64N(8e15)-3e15).UTC().AppendFormat(nil, layout)
			}
			if r.IntN(6) == 0 {
				word[r.IntN(len(word))] = "0139/:.,- \xC3"[r.IntN(11)]
			}
			words[i] = string(word)
		}
		compareTwins(t, words)
	}
}

func TestPlainDateKnowsEveryDay(t *testing.T) {
	for day := time.Date(1901, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2100; day = day.AddDate(0, 0, 1) {
		text, _ := lay([]string{day.Format(time.DateOnly)})
		if days, ok := plainDate(text, 0); ok == (day.Format("0102") == "0229") || ok && int64(days)*86400 != day.Unix() {
			t.Fatalf("%v: %d, %v", day, days, ok)
		}
	}
}

func TestFloatsAreTheNearest(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		word := strconv.FormatFloat(r.NormFloat64()*float64(powersOfTen[r.IntN(9)]), 'f', 1+r.IntN(16), 64)
		want, _ := strconv.ParseFloat(word, 64)
		if got, _ := read(t, []string{"0.5", word}, true); got != "float64 0.5 "+string(cell.AppendFloat(nil, want, 64)) {
			t.Fatalf("%s: got %s", word, got)
		}
	}
}

// FuzzColumn checks that every inferred type takes all of its values.
func FuzzColumn(f *testing.F) {
	for _, c := range columns {
		f.Add(c.words)
	}
	f.Fuzz(func(t *testing.T, words string) { compareTwins(t, strings.Split(words, "|")) })
}

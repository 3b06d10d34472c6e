package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// Labels, in lower case.
var (
	totalWords = []string{
		"total", "totals", "grand total", "subtotal", "sub-total", "sub total", "sum", "summe", "zwischensumme", "gesamt", "gesamtsumme",
		"gesamtergebnis", "insgesamt", "total général", "sous-total", "total general", "totaal", "totale", "totalt", "suma", "razem",
		"toplam", "итого", "合計", "合计",
	}
	// Any word of these or of totalWords makes a label suspect.
	wholeWords = []string{"all", "(all)", "overall", "combined", "alle", "ensemble"}
	// These go with totals.
	summaryWords = []string{"average", "avg", "mean", "median", "min", "minimum", "max", "maximum", "count", "mittelwert", "moyenne"}
)

// How many lines may follow a row of totals that is found, and how many of those may look like rows.
const maxBelowTotals, maxRowsBelowTotals = 20, 4

// A footer is a row that may hold totals, and the lines below it. It is kept out of the table until
// the rows above it are added up.
type footer struct {
	input.Span
	lines    int    // that are not blank
	label    string // empty if there is none
	plain    bool   // the label can only mean totals
	explicit bool   // it also starts the row, and no row of data follows
	numbers  map[int]string
}

// findFooter takes the end of the table out of the records, if it looks like totals.
func (l *layout) findFooter(h format.Handle) error {
	tail, tailAt, err := l.tail(h)
	end, rows := l.records.End, 0
	for lines := 1; err == nil && lines <= 1+maxBelowTotals && rows <= maxRowsBelowTotals; lines++ {
		line, start := l.lastLineOf(tail)
		if start == 0 && (lines > 1 || tailAt == l.firstRowAt) || l.quote != 0 && bytes.Count(line, []byte{l.quote})%2 != 0 {
			break
		}
		found, isRow := l.asTotals(line, lines == 1)
		if found != nil && (l.footer == nil || found.plain) {
			found.Span, found.lines, found.explicit = input.Span{Start: tailAt + int64(start), End: end}, lines, found.explicit && rows == 0
			l.footer, l.records.End = found, found.Start
			if found.plain {
				break
			}
		}
		tail, rows = tail[:start], rows+count(isRow)
	}
	return err
}

// asTotals returns nil unless a line has numbers, and a label that is like Total or, if it is the last, none.
// It also reports whether the line could be data, and is no note or mean.
func (l *layout) asTotals(line []byte, last bool) (f *footer, isRow bool) {
	r := readSample(l.dialect, append(slices.Clip(line), '\n'), true)
	if len(r.records) == 0 || len(r.records[0].fields) > l.width || len(r.records[0].fields) < l.width && !l.padRows {
		return nil, false
	}
	fields := r.records[0].fields
	var observer values.Observer
	f, words, leading := &footer{}, 0, 0
	var numbers []int
	for i, field := range fields {
		switch value := r.value(field); r.classify(&observer, values.WithoutCurrency(value)) {
		case values.Missing:
		case values.Number:
			numbers = append(numbers, i)
		default:
			words++
			if words == 1 {
				f.label, leading = value, len(numbers)
			}
		}
	}
	label := strings.ToLower(strings.TrimRight(f.label, ": "))
	isRow = !r.isTitle(r.records[0]) && !slices.Contains(summaryWords, label)
	f.plain = slices.Contains(totalWords, label) || f.label == "All" && slices.Contains(l.header, "All") // the margins of pandas
	f.explicit = f.plain && leading == 0 && (len(numbers) > 0 || last && bytes.ContainsAny(line, "0123456789"))
	likely := f.plain || last && words == 0 && r.value(fields[0]) == "" || slices.ContainsFunc(strings.Fields(label), func(word string) bool {
		return slices.Contains(totalWords, word) || slices.Contains(wholeWords, word)
	})
	if !f.explicit && (!likely || len(numbers) == 0) {
		return nil, isRow
	}
	if leading < len(numbers) { // those before the label are keys, such as a year
		numbers = numbers[leading:]
	}
	f.numbers = map[int]string{}
	for _, i := range numbers {
		f.numbers[i] = values.WithoutCurrency(r.value(fields[i]))
	}
	return f, isRow
}

// settleTotals leaves the footer out, puts it back, or fails.
func (s *surveyor) settleTotals(ctx context.Context, h format.Handle) error {
	row := s.footer
	terms, err := s.addUp(ctx, h)
	switch {
	case err != nil:
		return err
	case row.lines == 1 && (row.explicit && terms >= 0 || row.plain && terms > 1):
		s.notice("left out the last row, %q, which holds the totals of the others; %w", row.label, remedy.New("csv.Format.SkipFooter", "-1", "reads it"))
		return nil
	case row.label != "" && terms > 1:
		return row.doubt(fmt.Sprintf("%q is the sum of the rows above it", row.label))
	case row.explicit && terms < 0:
		return row.doubt(fmt.Sprintf("%q looks like a row of totals, but adding up the plain numbers above does not give it", row.label))
	case row.explicit:
		return row.doubt(fmt.Sprintf("%q looks like a row of totals", row.label))
	case terms > 2: // fewer often add up by chance
		return row.doubt("the last row has no label, and is the sum of the others")
	}
	return s.putBackFooter(ctx, h)
}

func (f *footer) doubt(finding string) error {
	effect := "leaves it out"
	if f.lines > 1 {
		effect = "leaves out all from there"
	}
	return doubt(f.Start, "%s; %w, and %w", finding,
		remedy.New("csv.Format.SkipFooter", strconv.Itoa(f.lines), effect), remedy.New("csv.Format.SkipFooter", "-1", "reads it as data"))
}

func (s *surveyor) putBackFooter(ctx context.Context, h format.Handle) error {
	s.records.End = s.footer.End
	_, found, err := s.Scan(ctx, h, s.footer.Span, input.MaxRecord)
	if err != nil {
		return err
	}
	return s.Accept(s.footer.Span, found)
}

// addUp returns -1 unless each number in the footer's first row is the sum of its column, and else the most
// terms that one of the sums has.
func (s *surveyor) addUp(ctx context.Context, h format.Handle) (terms int, err error) {
	sums := make([]values.Sum, s.width)
	for records := range s.text.Around(s.records) {
		reader := blockReader{handle: h, starts: records, end: records.End, blockSize: s.file.blockSize, maxRecord: input.MaxRecord}
		if _, err := reader.each(ctx, &s.dialect, func(b *block) error {
			for c := range s.footer.numbers {
				for _, cell := range b.column(c) {
					sums[c].Add(cell.In(b.buffer))
				}
			}
			return nil
		}); err != nil {
			return 0, err
		}
	}
	terms = -1
	for c, total := range s.footer.numbers {
		n, ok := sums[c].Is(total)
		if !ok {
			return -1, nil
		}
		terms = max(terms, n)
	}
	return terms, nil
}

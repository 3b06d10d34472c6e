package csv

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

var totalWords = []string{
	"total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "insgesamt",
	"total général", "total general", "totaal", "totale", "totalt", "suma", "razem", "toplam", "итого", "合計", "合计",
}

// maxBelowTotals is how many lines, such as means and notes, may follow a row of totals that is found.
const maxBelowTotals = 4

// A footer is a row that may hold totals, and the lines below it. It is kept out of the table until
// the rows above it are added up.
type footer struct {
	input.Span
	lines    int    // that are not blank
	label    string // empty if there is none
	explicit bool   // it is the last row, and starts with one of totalWords
	numbers  map[int]string
}

// findFooter takes the end of the table out of the records, if it looks like totals.
func (l *layout) findFooter(h format.Handle) error {
	tail, tailAt, err := l.tail(h)
	for lines := 1; err == nil && lines <= 1+maxBelowTotals; lines++ {
		line, start := l.lastLineOf(tail)
		if start == 0 && (lines > 1 || tailAt == l.firstRowAt) || l.quote != 0 && bytes.Count(line, []byte{l.quote})%2 != 0 {
			break
		}
		if found := l.asTotals(line, lines == 1); found != nil {
			found.Span, found.lines = input.Span{Start: tailAt + int64(start), End: l.records.End}, lines
			l.footer, l.records.End = found, found.Start
			break
		}
		tail = tail[:start]
	}
	return err
}

// asTotals returns nil unless a line has numbers, and a label that starts like Total or, if it is the last, none.
func (l *layout) asTotals(line []byte, last bool) *footer {
	r := readSample(l.dialect, append(slices.Clip(line), '\n'), true)
	if len(r.records) == 0 || len(r.records[0].fields) > l.width || len(r.records[0].fields) < l.width && !l.padRows {
		return nil
	}
	fields := r.records[0].fields
	var observer values.Observer
	f, words, leading := &footer{}, 0, 0
	var numbers []int
	for i, field := range fields {
		switch value := r.value(field); r.classify(&observer, value) {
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
	first, _, _ := strings.Cut(label, " ")
	f.explicit = last && leading == 0 && slices.Contains(totalWords, label) && bytes.ContainsAny(line, "0123456789")
	likely := slices.Contains(totalWords, label) || slices.Contains(totalWords, first) || last && words == 0 && r.value(fields[0]) == ""
	if !f.explicit && (!likely || len(numbers) == 0) {
		return nil
	}
	if leading < len(numbers) { // those before the label are keys, such as a year
		numbers = numbers[leading:]
	}
	f.numbers = map[int]string{}
	for _, i := range numbers {
		f.numbers[i] = r.value(fields[i])
	}
	return f
}

// settleTotals leaves the footer out, puts it back, or fails.
func (s *surveyor) settleTotals(ctx context.Context, h format.Handle) error {
	row := s.footer
	terms, err := s.addUp(ctx, h)
	switch {
	case err != nil:
		return err
	case row.lines > 1 && terms > 1:
		return doubt(row.Start, "%q is the sum of the rows above it, but is not the last row; --skip-footer %d leaves out all from there, "+
			"and --skip-footer 0 reads it as data", row.label, row.lines)
	case row.explicit && terms >= 0, row.label != "" && terms > 1:
		s.notice("left out the last row, %q, which holds the totals of the others; --skip-footer 0 reads it", row.label)
		return nil
	case row.explicit:
		return doubt(row.Start, "the last row starts with %q, but is not the sum of the others; %s", row.label, footerAdvice)
	case terms > 2: // fewer often add up by chance
		return doubt(row.Start, "the last row has no label, and is the sum of the others; %s", footerAdvice)
	}
	return s.putBackFooter(ctx, h)
}

const footerAdvice = "--skip-footer 1 leaves it out, and --skip-footer 0 reads it as data"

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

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

// A lastRow is one that may hold totals. It is kept out of the table until the rows above it are added up.
type lastRow struct {
	input.Span
	label    string // empty if there is none
	explicit bool   // the label is one of totalWords, and does not just start with one
	numbers  map[int]string
}

// findTotals takes the last row out of the records if it looks like totals.
func (l *layout) findTotals(h format.Handle) error {
	line, start, err := l.lastLine(h)
	if err != nil || start == l.firstRowAt || l.width < 2 || l.quote != 0 && bytes.Count(line, []byte{l.quote})%2 != 0 {
		return err
	}
	r := readSample(l.dialect, append(line, '\n'), true)
	if len(r.records) == 0 || len(r.records[0].fields) > l.width || len(r.records[0].fields) < l.width && !l.padRows {
		return nil
	}
	row := &lastRow{Span: input.Span{Start: start, End: l.records.End}, numbers: map[int]string{}}
	var observer values.Observer
	words := 0
	for i, field := range r.records[0].fields {
		switch value := r.value(field); r.classify(&observer, value) {
		case values.Missing:
		case values.Number:
			row.numbers[i] = value
		default:
			if words++; words == 1 && len(row.numbers) == 0 {
				row.label = value
			}
		}
	}
	label := strings.ToLower(strings.TrimRight(row.label, ": "))
	first, _, _ := strings.Cut(label, " ")
	row.explicit = slices.Contains(totalWords, label) && bytes.ContainsAny(line, "0123456789")
	if row.explicit || len(row.numbers) > 0 && (slices.Contains(totalWords, first) || words == 0 && r.value(r.records[0].fields[0]) == "") {
		l.lastRow, l.records.End = row, start
	}
	return nil
}

// settleTotals leaves the last row out, puts it back, or fails.
func (s *surveyor) settleTotals(ctx context.Context, h format.Handle) error {
	row := s.lastRow
	terms, err := s.addUp(ctx, h)
	switch {
	case err != nil:
		return err
	case row.explicit && terms >= 0, row.label != "" && terms > 1:
		s.notice("left out the last row, %q, which holds the totals of the others; --skip-footer 0 reads it", row.label)
		return nil
	case row.explicit:
		return doubt(row.Start, "the last row starts with %q, but is not the sum of the others; %s", row.label, footerAdvice)
	case terms > 2: // fewer often add up by chance
		return doubt(row.Start, "the last row has no label, and is the sum of the others; %s", footerAdvice)
	}
	return s.putBackLastRow(ctx, h)
}

const footerAdvice = "--skip-footer 1 leaves it out, and --skip-footer 0 reads it as data"

func (s *surveyor) putBackLastRow(ctx context.Context, h format.Handle) error {
	s.records.End = s.lastRow.End
	_, found, err := s.Scan(ctx, h, s.lastRow.Span, input.MaxRecord)
	if err != nil {
		return err
	}
	return s.Accept(s.lastRow.Span, found)
}

// addUp returns -1 unless each number in the last row is the sum of its column, and else the most
// terms that one of the sums has.
func (s *surveyor) addUp(ctx context.Context, h format.Handle) (terms int, err error) {
	sums := make([]values.Sum, s.width)
	for records := range s.text.Around(s.records) {
		reader := blockReader{handle: h, starts: records, end: records.End, blockSize: s.file.blockSize, maxRecord: input.MaxRecord}
		if _, err := reader.each(ctx, &s.dialect, func(b *block) error {
			for c := range s.lastRow.numbers {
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
	for c, total := range s.lastRow.numbers {
		if !sums[c].Is(total) {
			return -1, nil
		}
		terms = max(terms, sums[c].Terms)
	}
	return terms, nil
}

package csv

import (
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// maxTitles is the most records that are skipped above a table.
const maxTitles = 50

// findTable returns the index of the table's first record, and whether all above it are surely titles.
func (r *reading) findTable(header Header) (top int, sure bool) {
	records := r.records[:min(len(r.records), maxTitles+1)]
	if r.width == 1 { // a title and a blank line look just like a value and a null
		for i := 1; i < min(len(records), 4) && header != HeaderAbsent && r.contrast(i-1).typed == 0; i++ {
			if records[i].afterBlank && r.judge(i) == surelyNames {
				return i, false
			}
		}
		return 0, true
	}
	used := 0
	for _, record := range r.records {
		used = max(used, r.filled(record)*count(r.fits(record)))
	}
	isSparse := func(record sampled) bool { return 2*r.filled(record) <= used+1 && r.filled(record) < used }
	top = slices.IndexFunc(records, func(record sampled) bool {
		return r.fits(record) && (header == HeaderAbsent || !isSparse(record) && !r.isLabel(record))
	})
	if top <= 0 {
		return 0, true
	}
	below := r.judge(top)
	if below != surelyNames || header == HeaderAbsent { // the header may have gaps, or the wrong length
		for top > 0 && !records[top].afterBlank && (!r.isTitle(records[top-1]) || below == surelyData && r.fits(records[top-1])) {
			top--
		}
		below = r.judge(top)
	}
	parted, rowBelow := false, false
	for i, record := range slices.Backward(records[:top]) {
		c := r.contrast(i)
		parted = parted || records[i+1].afterBlank
		isRow := !r.isLabel(record) && (r.filled(record) > 1 || c.typed > 0)
		switch {
		case below != surelyNames || header == HeaderAbsent:
			sure = r.isTitle(record) && !isRow && (parted || r.isLabel(record)) && (below != surelyData || header != DetectHeader)
		case isRow && (rowBelow || r.fits(record) && c.alike > 0): // another table, or a row of this one
			sure = false
		default:
			sure = parted || r.isTitle(record) || isSparse(record) && r.filled(record) < used-1 && r.isCovered(record, records[top])
		}
		rowBelow = isRow && !record.afterBlank
		if !sure {
			return top, false
		}
	}
	return top, true
}

// isCovered reports whether the header has a name below each cell of a record, which then at most names groups of columns.
func (r *reading) isCovered(record, header sampled) bool {
	for i, field := range record.fields {
		if r.value(field) != "" && (i >= len(header.fields) || r.value(header.fields[i]) == "") {
			return false
		}
	}
	return true
}

// isTitle reports whether a record is a label, or has only its first cell filled.
func (r *reading) isTitle(record sampled) bool {
	return r.filled(record) == 1 && r.value(record.fields[0]) != "" || r.isLabel(record)
}

// isLabel reports whether a record reads like "Exported by:,Ada".
func (r *reading) isLabel(record sampled) bool {
	return strings.HasSuffix(r.value(record.fields[0]), ":") && r.filled(record) <= 2 && !r.isQuoted(r.text, record.fields[0])
}

// fits allows for a delimiter at the end of the header alone, or of the rows alone.
func (r *reading) fits(record sampled) bool {
	n := len(record.fields)
	return n == r.width || n == r.width+1 && r.value(record.fields[r.width]) == "" || n == r.width-1 && n > 1 && r.lastColumnIsEmpty()
}

func (r *reading) lastColumnIsEmpty() bool {
	return !slices.ContainsFunc(r.records, func(record sampled) bool {
		return len(record.fields) == r.width && r.value(record.fields[r.width-1]) != ""
	})
}

// maxGaps is how many runs of empty rows in a file are looked into.
const maxGaps = 16

// checkGap fails if what follows some empty rows is another table, or a note below this one.
func (l *layout) checkGap(h format.Handle, gap int64) error {
	text, whole, err := l.sample(h, gap)
	if err != nil {
		return err
	}
	r := readSample(l.dialect, text, whole)
	row := slices.IndexFunc(r.records, func(record sampled) bool { return !r.isTitle(record) })
	found := row >= 0 && r.judge(row) == surelyNames && r.contrast(row).typed == 0 && r.line(r.records[row]) != l.headerLine
	if row != 0 && len(r.records) > 0 {
		first := r.value(r.records[0].fields[0])
		found = found || new(values.Observer).Classify(first) == values.Word && (strings.Contains(first, ":") || l.width > 2 && strings.Contains(first, " "))
	}
	if !found {
		return nil
	}
	return doubt(gap+int64(r.records[0].start), "%q follows an empty row, and seems to start another table or a note; %w and %w choose one table, and %w",
		values.Excerpt(r.line(r.records[0])), setSkipLines, setSkipFooter, remedy.New("csv.Format.KeepEmptyRows", "true", "reads all as rows"))
}

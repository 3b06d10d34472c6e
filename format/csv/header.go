package csv

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dsscan/dsscan/format/internal/values"
)

// rowsBelow is how many rows a header is compared with.
const rowsBelow = 20

// A verdict says what the first row of a table holds.
type verdict uint8

const (
	likelyNames verdict = iota // text above text, which is a header by custom
	surelyNames
	surelyData
	unclear
)

// A contrast compares the cells of a record with the values below each.
type contrast struct {
	apart    int // cells that stand out from typed values
	byQuotes int // those of them that do so only by their quotes
	alike    int // typed cells with their like below
	typed    int
	homely   int // other cells that are more like the values below than like a name

	numbers        []int // the typed cells that are integers
	yearsBelow     int   // how many of those are above years
	amongFractions int   // and how many above many values, of which none is an integer
	typedBelow     []bool
}

func (r *reading) contrast(row int) (c contrast) {
	var observer values.Observer
	record := r.records[row]
	rows := r.records[row+1 : min(len(r.records), row+1+rowsBelow)]
	c.typed = countFunc(record.fields, func(field values.Cell) bool { return r.classify(&observer, r.value(field)).Typed() })
	if c.typed == 0 && r.width > 1 { // a header may be repeated
		rows = slices.DeleteFunc(slices.Clone(rows), func(other sampled) bool { return r.line(other) == r.line(record) })
	}
	c.typedBelow = make([]bool, len(record.fields))
	var below []string
	for i, field := range record.fields {
		own := r.value(field)
		class := r.classify(&observer, own)
		same, typed, quoted := 0, 0, false
		below = below[:0]
		for _, other := range rows {
			if i >= len(other.fields) {
				continue
			}
			value := r.value(other.fields[i])
			if found := r.classify(&observer, value); found != values.Missing {
				below, quoted = append(below, value), quoted || r.isQuoted(r.text, other.fields[i])
				same, typed = same+count(found == class), typed+count(found.Typed())
			}
		}
		c.typedBelow[i] = 2*typed > len(below)
		if n, err := strconv.Atoi(own); err == nil {
			c.numbers, c.yearsBelow = append(c.numbers, n), c.yearsBelow+count(2*countFunc(below, isYear) > len(below))
			c.amongFractions += count(len(below) >= rowsBelow/2 && !slices.ContainsFunc(below, isInteger))
		}
		quotedAsName := r.isQuoted(r.text, field) && !quoted && !strings.ContainsRune(own, rune(r.delimiter))
		switch {
		case class == values.Missing:
			// pandas and R leave the column of row numbers without a name.
			rowNumbers := i == 0 && own == "" && len(below) > 0 && (below[0] == "0" || below[0] == "1" || field.Len > 0)
			c.homely += count(c.typedBelow[i] && !rowNumbers)
		case class.Typed() && same > 0 && !quotedAsName:
			c.alike++
		case c.typedBelow[i]:
			c.apart, c.byQuotes = c.apart+1, c.byQuotes+count(class.Typed() && same > 0)
		case len(rows) == 0:
			c.homely += count(areLikeCodes(own, own))
		case len(below) > 0:
			c.homely += count(slices.Contains(below, own) || class == values.Answer && same == len(below) ||
				countFunc(below, func(value string) bool { return areLikeCodes(own, value) }) == len(below))
		}
	}
	return c
}

// judge says whether a record could be the header of those below it.
func (r *reading) judge(row int) verdict {
	c := r.contrast(row)
	// Tables that are laid out by year or by position have numbers for names.
	n, rising, counting := len(c.numbers), true, true
	years := n == c.typed && c.yearsBelow == 0
	for i, number := range c.numbers {
		years = years && isYear(strconv.Itoa(number))
		rising, counting = rising && (i == 0 || number > c.numbers[i-1]), counting && number == c.numbers[0]+i
	}
	positions := n == c.typed && n > 2 && counting && (c.numbers[0] == 0 || c.numbers[0] == 1 && (n > 4 || c.apart > 0))
	switch {
	case row == len(r.records)-1 && c.typed > 0:
		return surelyData
	case c.byQuotes > 0 && c.byQuotes == c.apart && c.homely > 0:
		return unclear
	case c.apart > 0 && (c.alike == 0 || years || positions),
		years && n > 1 && (counting || rising && n > 2),
		(years || positions) && n > 0 && c.amongFractions == n,
		positions && n > rowsBelow/2 && n < r.filled(r.records[row]):
		return surelyNames
	case c.alike > c.apart && (c.apart == 0 || c.homely > c.apart) && !years && !positions:
		return surelyData
	case c.typed == 0 && c.homely == 0, years && n > 0 && c.alike == 0 && c.homely == 0:
		return likelyNames
	}
	return unclear
}

func isInteger(s string) bool {
	_, err := strconv.Atoi(s)
	return err == nil
}

func isYear(s string) bool {
	n, err := strconv.Atoi(s)
	return err == nil && n >= 1900 && n <= 2100
}

// areLikeCodes reports whether two values are of one form that no one names a column in: an address,
// or mostly digits, as in $5 and K0017.
func areLikeCodes(a, b string) bool {
	both := func(mark string) bool { return strings.Contains(a, mark) && strings.Contains(b, mark) }
	isCode := func(s string) bool {
		return countFunc([]rune(s), unicode.IsDigit) > countFunc([]rune(s), unicode.IsLetter)
	}
	return both("@") || both("://") || isCode(a) && (len(a) == len(b) || a[0] == b[0]) && isCode(b)
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func countFunc[T any](all []T, counts func(T) bool) (n int) {
	for _, one := range all {
		n += count(counts(one))
	}
	return n
}

// hasRowNames reports whether a record is the header of R's write.table, which has no cell above the
// names of the rows. Any other header that is one short could as well lack its last name.
func (r *reading) hasRowNames(row int) bool {
	header, rows := r.records[row], r.records[row+1:]
	if len(header.fields) != r.width-1 || r.fits(header) || r.contrast(row).typed > 0 && !r.allQuoted(header) {
		return false
	}
	var observer values.Observer
	quoted, matrix, cents := r.allQuoted(header), r.width > 2, r.delimiter == ','
	names := map[string]bool{}
	for _, record := range rows {
		if len(record.fields) != r.width {
			return false
		}
		name, last := r.value(record.fields[0]), r.value(record.fields[r.width-1])
		names[name], quoted = true, quoted && r.isQuoted(r.text, record.fields[0])
		cents = cents && len(last) <= 2 // the last comma may be a decimal mark
		for i, field := range record.fields {
			class := r.classify(&observer, r.value(field))
			matrix = matrix && (i == 0) == (class == values.Word || class == values.Answer)
		}
	}
	return len(names) == len(rows) && (quoted || matrix && !cents)
}

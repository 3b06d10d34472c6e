package values

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// A Class is what one value looks like, whatever its column turns out to be.
type Class uint8

// The classes. Those from Number on are typed.
const (
	Missing Class = iota // empty, a word for null, NaN or an infinity
	Word
	Answer // such as Y or no, which alone may be any word
	Number
	Date
	Time
	Boolean
)

// Typed reports whether a value is a number, a date, a time, true or false.
func (c Class) Typed() bool { return c >= Number }

// Classify returns the class of a value.
func (o *Observer) Classify(s string) Class {
	if s == "" || o.isNullWord(s) {
		return Missing
	}
	var m moment
	switch word := booleanWord(s); {
	case word > 1:
		return Answer
	case word >= 0:
		return Boolean
	case o.numeral.scan(s, '.', true) || o.numeral.scan(s, ',', true):
		if o.numeral.special {
			return Missing
		}
		return Number
	case !m.scan(s, false):
		return Word
	case m.traits&hasDate != 0:
		return Date
	}
	return Time
}

// WithoutCurrency returns an amount such as -$5 as a plain number.
func WithoutCurrency(s string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Sc, r) {
			return -1
		}
		return r
	}, s))
}

// A Sum adds up numbers as each decimal mark reads them. The zero value is empty.
type Sum struct {
	terms                  int // that are not zero
	totals, sizes, largest [len(points)]float64
	numeral                numeral
}

// read returns a number as the ith decimal mark reads it.
func (s *Sum) read(text string, i int) (float64, bool) {
	if !s.numeral.scan(text, points[i], true) || s.numeral.special {
		return 0, false
	}
	f, err := strconv.ParseFloat(s.numeral.String(), 64)
	return f, err == nil
}

// Add adds a value, if it is a number.
func (s *Sum) Add(text string) {
	text = WithoutCurrency(text)
	var terms [len(points)]float64
	var ok [len(points)]bool
	for i := range points {
		terms[i], ok[i] = s.read(text, i)
	}
	for i, term := range terms {
		if !ok[i] && ok[1-i] {
			term = math.NaN() // this mark is not the column's
		}
		s.totals[i], s.sizes[i] = s.totals[i]+term, s.sizes[i]+math.Abs(term)
		s.largest[i] = max(s.largest[i], math.Abs(term))
	}
	if terms != [len(points)]float64{} {
		s.terms++
	}
}

// Is reports whether the sum, rounded to as many places as total has, is total. The number of terms
// says how unlikely that is by chance: it is 0 if rounding hides the total, or all terms but one.
func (s *Sum) Is(total string) (terms int, ok bool) {
	const floatError = 1e-13
	for i := range points {
		f, ok := s.read(total, i)
		slack := math.Pow10(-s.numeral.scale)/2 + s.sizes[i]*floatError
		if !ok || math.IsNaN(s.totals[i]) || math.Abs(f-s.totals[i]) > slack {
			continue
		}
		if math.Abs(f) <= slack || s.sizes[i]-s.largest[i] <= slack {
			return 0, true
		}
		return s.terms, true
	}
	return 0, false
}

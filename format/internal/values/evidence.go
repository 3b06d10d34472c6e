package values

import (
	"cmp"
	"math/bits"
)

type kind uint8

const (
	numberKind kind = iota
	momentKind
	clockKind
	booleanKind
	textKind
	kinds
)

// points are the decimal marks, in the order of Evidence.numbers.
const points = ".,"

// enoughText is how many values of no other type make it pointless to look at more.
const enoughText = 16

// Evidence is what a column's values show of its type. The zero value has seen none.
type Evidence struct {
	// Partial says that there are values which it has not seen.
	Partial bool

	counts      [kinds]int64
	examples    [kinds]example
	numbers     [len(points)]numberFacts
	largest     uint64  // the greatest magnitude of an integer
	codes       bool    // some digits are no quantity
	oddExponent example // the first number that is spelled like 12E3
	moments     traits
	booleans    uint16 // a bit for each of booleanWords
	filled      bool
	presumed    bool // a decimal mark is ruled out by what surrounds the values
	lists       bool // the commas may not be decimal marks
}

// An example is a value to quote in a notice, and the file that has it.
type example struct{ text, path string }

// Filled reports whether any cell was not empty.
func (e *Evidence) Filled() bool { return e.filled }

// IsText reports whether no further value can change the outcome.
func (e *Evidence) IsText() bool { return e.counts[textKind] >= enoughText }

// AreNumbersBut reports whether there are quantities, and just so many other values.
func (e *Evidence) AreNumbersBut(others int64) bool {
	for k := numberKind + 1; k < kinds; k++ {
		others -= e.counts[k]
	}
	return others == 0 && e.counts[numberKind] > 0 && !e.codes
}

// Merge adds what other has seen.
func (e *Evidence) Merge(other *Evidence) {
	for k := range kinds {
		e.counts[k] += other.counts[k]
		e.examples[k] = cmp.Or(e.examples[k], other.examples[k])
	}
	for i := range e.numbers {
		e.numbers[i].merge(other.numbers[i])
	}
	e.codes, e.filled = e.codes || other.codes, e.filled || other.filled
	e.Partial, e.oddExponent = e.Partial || other.Partial, cmp.Or(e.oddExponent, other.oddExponent)
	e.presumed, e.lists = e.presumed || other.presumed, e.lists || other.lists
	e.largest = max(e.largest, other.largest)
	e.moments |= other.moments
	e.booleans |= other.booleans
}

// An Observer gathers Evidence. It is for one goroutine.
type Observer struct {
	Dialect
	Path    string
	numeral numeral
}

// Observe adds cells to the evidence. Empty cells show nothing.
func (o *Observer) Observe(e *Evidence, text []byte, cells []Cell) {
	for len(cells) > 0 && !e.IsText() {
		if e.counts[numberKind] > 0 {
			cells = o.observePlainNumbers(e, text, cells)
		} else if e.counts[momentKind] > 0 {
			cells = observePlainMoments(e, text, cells)
		}
		if len(cells) > 0 {
			o.ObserveOne(e, cells[0].In(text))
			cells = cells[1:]
		}
	}
}

// ObserveOne is Observe for one value of any spelling.
func (o *Observer) ObserveOne(e *Evidence, s string) {
	if s == "" {
		return
	}
	e.filled = true
	m := moment{firstYear: o.FirstYear}
	switch word := booleanWord(s); {
	case word >= 0:
		e.booleans |= 1 << word
		o.count(e, booleanKind, s)
	case o.observeNumber(e, s):
		o.count(e, numberKind, s)
	case m.scan(s, o.Strict):
		o.addMoment(e, &m, s)
	case !o.isNullWord(s):
		o.count(e, textKind, s)
	}
}

func (o *Observer) count(e *Evidence, k kind, s string) {
	e.counts[k]++
	if e.examples[k].text == "" {
		e.examples[k] = example{Excerpt(s), o.Path}
	}
}

func (o *Observer) addMoment(e *Evidence, m *moment, s string) {
	e.moments |= m.traits | clockTraits(m.nanos/1000)
	if m.traits&hasDate != 0 {
		o.count(e, momentKind, s)
	} else {
		o.count(e, clockKind, s)
	}
}

func (o *Observer) observeNumber(e *Evidence, s string) bool {
	var read [len(points)]bool
	for i := range e.numbers {
		read[i] = (o.Point == 0 || o.Point == points[i]) && o.numeral.scan(s, points[i], !o.NoThousands)
		if read[i] {
			e.numbers[i].add(&o.numeral)
			e.largest = max(e.largest, o.numeral.magnitude())
			e.codes = e.codes || o.numeral.code
			if o.numeral.oddExponent && !o.Strict && e.oddExponent.text == "" {
				e.oddExponent = example{Excerpt(s), o.Path}
			}
		}
	}
	if !read[0] && !read[1] {
		return false
	}
	for i := range e.numbers {
		e.numbers[i].flags |= when(!read[i], unreadable)
	}
	return true
}

// observePlainNumbers returns the cells from the first that it leaves to the general parser.
func (o *Observer) observePlainNumbers(e *Evidence, text []byte, cells []Cell) []Cell {
	mine, other := &e.numbers[0], &e.numbers[1]
	point := byte('.')
	if mine.has(unreadable) {
		mine, other, point = other, mine, ','
	}
	// Longer numbers need a look at whether a float holds them, until one has shown that it does not.
	most := int32(floatDigits)
	if mine.has(beyondFloat) {
		most = maxPlainDigits
	}
	var integers, fractions numberFacts
	var largestWord uint64 // with its first digit on top, so that words compare as numbers
	seen, i := int64(0), 0
	for ; i < len(cells); i++ {
		c := cells[i]
		if c.Len <= 0 {
			continue
		}
		if c.Len <= 8 && integers.whole > 0 {
			if word := digitWord(text, c.Start, c.Len); notDigits(word) == 0 && (text[c.Start] != '0' || c.Len == 1) {
				integers.whole, largestWord, seen = max(integers.whole, c.Len), max(largestWord, bits.ReverseBytes64(word)), seen+1
				continue
			}
		}
		p, ok := plainNumber(text, c, point)
		if !ok || p.whole+p.scale > most {
			break
		}
		facts := &integers
		if p.scale > 0 {
			facts = &fractions
			if p.scale != 3 || p.whole > 3 || p.digits < 1000 {
				other.flags |= unreadable
			}
			if !fractions.has(notWhole) && !mine.has(notWhole) && p.digits%powersOfTen[p.scale] != 0 {
				fractions.flags |= notWhole
			}
		} else {
			e.largest = max(e.largest, p.digits)
		}
		facts.merge(numberFacts{when(p.negative, negative), p.whole, p.scale})
		seen++
	}
	e.counts[numberKind] += seen
	e.largest = max(e.largest, wordValue(bits.ReverseBytes64(largestWord)))
	mine.merge(integers)
	other.merge(integers)
	if fractions.scale > 0 {
		mine.merge(numberFacts{fractions.flags | fractional, fractions.whole, fractions.scale})
		other.merge(numberFacts{fractions.flags&^notWhole | when(o.NoThousands, unreadable), fractions.whole + 3, 0})
	}
	return cells[i:]
}

// observePlainMoments returns the cells from the first that it leaves to the general parser.
func observePlainMoments(e *Evidence, text []byte, cells []Cell) []Cell {
	for i, c := range cells {
		if c.Len <= 0 {
			continue
		}
		micros, found := plainMoment(text, c)
		if found == 0 {
			return cells[i:]
		}
		e.moments |= found | clockTraits(micros)
		e.counts[momentKind]++
	}
	return nil
}

// plainMoment reads an ISO 8601 date or timestamp as microseconds. It finds no traits if it cannot.
func plainMoment(text []byte, c Cell) (micros int64, found traits) {
	days, ok := plainDate(text, c.Start)
	micros = int64(days) * (86400 * 1e6)
	if ok && c.Len == dateBytes {
		return micros, hasDate | unzoned
	}
	if !ok || c.Len < timestampBytes {
		return 0, 0
	}
	seconds, ok := plainClock(text, c.Start+dateBytes)
	micros, found = micros+seconds*1e6, hasDate|hasClock|unzoned
	if ok && c.Len > timestampBytes {
		fraction, isZoned, fine := plainTail(text, c.Start+timestampBytes, c.Len-timestampBytes)
		micros, ok = micros+fraction, fine
		if isZoned {
			found = hasDate | hasClock | zoned
		}
	}
	if !ok {
		return 0, 0
	}
	return micros, found
}

// ObserveJSONNumber adds a number that JSON's grammar has accepted.
func (o *Observer) ObserveJSONNumber(e *Evidence, text []byte, c Cell) {
	if e.counts[numberKind] == 0 || len(o.observePlainNumbers(e, text, []Cell{c})) > 0 {
		o.ObserveOne(e, c.In(text))
	}
}

// ObserveJSONString adds a string, which may hold a date or a time but never a number or a boolean.
func (o *Observer) ObserveJSONString(e *Evidence, text []byte, c Cell) {
	if e.counts[textKind] > 0 || e.counts[momentKind] > 0 && c.Len > 0 && len(observePlainMoments(e, text, []Cell{c})) == 0 {
		return
	}
	var m moment
	if s := c.In(text); m.scan(s, true) {
		o.addMoment(e, &m, s)
	} else {
		o.count(e, textKind, s)
	}
}

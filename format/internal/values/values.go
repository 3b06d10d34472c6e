// Package values decides which type a column of text has, and converts it.
//
//	cells ── Observe ──▶ Evidence ── Merge, Resolve ──▶ Column ── Convert ──▶ Arrow array
//
// Both passes take a column at a time. Each has a tight loop for the plain spellings (plain.go),
// and hands any other cell to the general parsers (number.go, moment.go).
package values

import (
	"fmt"
	"strings"
	"unsafe"
)

// A Cell is a value's place in a block of text. A negative Len is a null.
type Cell struct{ Start, Len int32 }

// Null is a cell without a value.
var Null = Cell{Len: -1}

// Padding is how many bytes must follow the last cell of a block, for loads of whole words.
const Padding = 64

// In returns the cell's text, which is valid until the block changes.
func (c Cell) In(text []byte) string {
	if c.Len <= 0 {
		return ""
	}
	return unsafe.String(&text[c.Start:][:c.Len][0], c.Len)
}

// Dialect says how values may be spelled. The zero value accepts the most.
type Dialect struct {
	Point       byte // the decimal mark, if it is known
	NoThousands bool
	Order       Order
	NoNullWords bool
	FirstYear   int // of the hundred that two digits stand for; 0 if it is not known
	// Strict is for JSON: dates and times are ISO 8601, and a number is never a code.
	Strict bool
}

// Order is that of the day and the month in a date such as 03/04/2031.
type Order uint8

// The orders; a set of them is their union.
const (
	DayFirst Order = 1 << iota
	MonthFirst
)

// isNullWord reports whether s means "no value" among numbers, dates or booleans. A dash is no such
// word: in accounts it means zero.
func (d *Dialect) isNullWord(s string) bool {
	switch s {
	case "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "#N/A", "<NA>", "NULL", "null", "Null", "(null)", "None", "nil", "NaT", `\N`:
		return !d.NoNullWords
	}
	return false
}

// booleanWords holds pairs of a false and a true word.
var booleanWords = [...]string{"false", "true", "no", "yes", "n", "y", "f", "t", "falsch", "wahr", "faux", "vrai", "falso", "verdadero"}

// booleanWord returns the index of s in booleanWords, or -1.
func booleanWord(s string) int {
	for i, word := range booleanWords {
		if len(s) == len(word) && s[0]|0x20 == word[0] && strings.EqualFold(s, word) {
			return i
		}
	}
	return -1
}

// Excerpt shortens a value for a message, and copies it out of its block.
func Excerpt(s string) string {
	const most = 40
	if len(s) > most {
		return strings.ToValidUTF8(s[:most], "") + "..."
	}
	return strings.Clone(s)
}

// CheckFirstYear fails unless a Dialect's FirstYear gives years of four digits.
func CheckFirstYear(year int) error {
	if year != 0 && (year < 1000 || year > 9900) {
		return fmt.Errorf("the first year must be from 1000 to 9900, and not %d", year)
	}
	return nil
}

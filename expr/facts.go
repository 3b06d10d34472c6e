package expr

import "strings"

// A Path names a column, or a field within a struct column: {"a", "b"} is a.b.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Facts is what is known of one column over some rows: a directory, a row group or a page.
// The zero value knows nothing, and so rules nothing out.
type Facts struct {
	// Min and Max bound every value that is neither null nor NaN; nil is unbounded.
	// Their Go type follows the column's, and a bound of another type is ignored:
	//
	//	bool            booleans
	//	int64           signed integers; dates, times, timestamps and durations, in the column's unit
	//	uint64          unsigned integers
	//	float64         floats of any width
	//	decimal128.Num  decimals of up to 128 bits, unscaled
	//	decimal256.Num  decimals of 256 bits, unscaled
	//	string          text and binary, ordered by unsigned bytes
	Min, Max any

	Exact   bool // Min and Max occur in the column; they are not merely bounds
	NoNulls bool
	AllNull bool
	NoNaN   bool // matters for floats only
	// MayNotFit says that the column may be stored as another type, with values that its own cannot
	// hold. Then that type proves nothing: only reading them tells that x = 300 is no int8.
	MayNotFit bool
}

package stats

import (
	"slices"
	"strconv"
	"strings"
)

// Faults is the known mistakes of the program that wrote a file.
type Faults struct {
	Binary        bool // the bounds of byte arrays may be garbage, or in signed order
	Unsigned      bool // the bounds of unsigned integers are in signed order
	ByteDecimal   bool // the bounds of decimals stored as bytes are in the bytes' order
	VaryingLength bool // the same, but only where the decimals vary in length
	NaN           bool // a NaN may hide other values from the bounds
	DictionaryNaN bool // the same, but only in a chunk that has a dictionary
	CutMax        bool // a long maximum may be cut short without being raised
	BloomFallback bool // a bloom filter lacks the values that came after a dictionary was given up
	ShortChunks   bool // a chunk's size leaves out its dictionary's header

	// ImpliesOrder is no fault: the writer states no column orders, but follows the types' own.
	ImpliesOrder bool
}

// FaultsOf recognises a writer by the footer's created_by.
func FaultsOf(createdBy string) (f Faults) {
	name, rest, _ := strings.Cut(createdBy, " version ")
	before := func(fixed ...int) bool { return slices.Compare(version(rest), fixed) < 0 }
	name = strings.TrimSpace(name)
	switch {
	case name == "parquet-mr":
		f.Binary, f.Unsigned, f.ShortChunks = before(1, 10), before(1, 10), before(1, 2, 9)
	case name == "parquet-cpp":
		f.Binary, f.Unsigned, f.ByteDecimal = before(1, 3), before(1, 3), true
	case name == "parquet-cpp-arrow":
		f.ByteDecimal = before(4)
	case name == "parquet-rs":
		f.VaryingLength, f.ByteDecimal, f.Unsigned = true, before(23), before(5)
	case strings.HasSuffix(name, "/parquet-go"):
		f.ByteDecimal, f.CutMax, f.BloomFallback = true, true, true
		f.NaN, f.DictionaryNaN = before(0, 32, 1), true
	case strings.HasPrefix(name, "Polars") || strings.HasPrefix(name, "Arrow2"):
		f.ByteDecimal, f.NaN = true, true
	case name == "parquet-go":
		f.ByteDecimal = true
	case strings.HasPrefix(name, "DuckDB"):
		f.ImpliesOrder, f.NaN = true, before(1, 3)
	}
	return f
}

// version returns the leading numbers of "1.8.2 (build x)" or "v1.5.1". None sorts before all.
func version(text string) (numbers []int) {
	text = strings.TrimPrefix(text, "v")
	end := strings.IndexFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') })
	if end >= 0 {
		text = text[:end]
	}
	for digits := range strings.SplitSeq(text, ".") {
		n, err := strconv.Atoi(digits)
		if err != nil {
			break
		}
		numbers = append(numbers, n)
	}
	return numbers
}

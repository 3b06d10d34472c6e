package dataset

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

func sortFiles(files []*file) {
	slices.SortStableFunc(files, func(a, b *file) int { return CompareNames(a.Path, b.Path) })
}

// sortParts puts parts in scan order: by their keys, and then by their paths.
func sortParts(parts []part) {
	slices.SortStableFunc(parts, func(a, b part) int {
		if a.leaf != b.leaf {
			if c := slices.CompareFunc(a.leaf.values, b.leaf.values, compareValues); c != 0 {
				return c
			}
		}
		return CompareNames(a.Path, b.Path)
	})
}

// compareValues orders two values of one key, with NaN above all numbers and null last.
func compareValues(a, b any) int {
	if a == nil || b == nil {
		return compareBools(a == nil, b == nil)
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case string:
		return strings.Compare(a, b.(string))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		return cmp.Compare(-b.(float64), -a) // cmp.Compare puts NaN first
	case bool:
		return compareBools(a, b.(bool))
	case decimal128.Num:
		return a.Cmp(b.(decimal128.Num))
	case decimal256.Num:
		return a.Cmp(b.(decimal256.Num))
	}
	return 0
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// CompareNames orders paths name by name, and runs of digits by their value: part-2 before part-10.
func CompareNames(a, b string) int {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	for same > 0 && isDigit(a[same-1]) {
		same--
	}
	a, b = a[same:], b[same:]
	tie := strings.Compare(a, b) // for numbers that differ only in leading zeros
	for a != "" && b != "" {
		if !isDigit(a[0]) || !isDigit(b[0]) {
			if a[0] != b[0] {
				return cmp.Compare(byteRank(a[0]), byteRank(b[0]))
			}
			a, b = a[1:], b[1:]
			continue
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if c := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), tie)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func byteRank(c byte) int {
	if c == filepath.Separator {
		return -1
	}
	return int(c)
}

// cutNumber splits off the leading digits, and drops their leading zeros.
func cutNumber(s string) (number, rest string) {
	start := 0
	for start < len(s) && s[start] == '0' {
		start++
	}
	end := start
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return s[start:end], s[end:]
}

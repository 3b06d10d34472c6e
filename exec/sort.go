package exec

import (
	"errors"
	"regexp"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// A SortKey is one key of a sort. Text sorts by its bytes, and NaN is above every number.
// Nulls come last in either direction.
type SortKey struct{ key plan.OrderKey }

// Asc sorts from the least value up. The key is a column's name or an [expr.Expr].
func Asc(key any) SortKey { return SortKey{plan.OrderKey{By: columnOrExpr(key)}} }

// Desc sorts from the greatest value down. The key is a column's name or an [expr.Expr].
func Desc(key any) SortKey { return SortKey{plan.OrderKey{By: columnOrExpr(key), Descending: true}} }

// NullsFirst returns the key with nulls before every value.
func (k SortKey) NullsFirst() SortKey {
	k.key.NullsFirst = true
	return k
}

// String returns the key as [ParseSort] reads it.
func (k SortKey) String() string { return k.key.String() }

// ParseSort reads keys as SQL's ORDER BY has them: "a DESC NULLS FIRST, lower(b)".
func ParseSort(text string) ([]SortKey, error) {
	suffix := regexp.MustCompile(`(?i)(?:\b(ASC|DESC)\b\s*)?(?:\bNULLS\s+(FIRST|LAST)\s*)?$`)
	// The suffixes are blanked, so that an error's position is that in the text.
	blanked, start := []byte(text), 0
	var keys []SortKey
	for _, end := range itemEnds(text) {
		var key plan.OrderKey
		item := text[start:end]
		at := suffix.FindStringIndex(item)
		if strings.TrimSpace(item[:at[0]]) != "" && !strings.HasSuffix(item[:at[0]], ".") {
			words := suffix.FindStringSubmatch(item)
			key.Descending, key.NullsFirst = strings.EqualFold(words[1], "DESC"), strings.EqualFold(words[2], "FIRST")
			copy(blanked[start+at[0]:end], strings.Repeat(" ", len(item)))
		}
		keys, start = append(keys, SortKey{key}), end+1
	}
	exprs, err := expr.ParseList(string(blanked))
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		fault.Text = text
	}
	if err != nil {
		return nil, err
	}
	for i, e := range exprs {
		keys[i].key.By = e
	}
	return keys[:len(exprs)], nil
}

// itemEnds returns where each item of a list ends: at a comma outside quotes and brackets.
func itemEnds(text string) (ends []int) {
	depth, quote := 0, byte(0)
	for i := range len(text) {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ',' && depth == 0:
			ends = append(ends, i)
		}
	}
	return append(ends, len(text))
}

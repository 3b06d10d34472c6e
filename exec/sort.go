package exec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A SortKey is one key of a sort. Text sorts by its bytes, and NaN is above every number.
// Nulls come last in either direction.
type SortKey struct {
	by                     expr.Expr
	descending, nullsFirst bool
}

// Asc sorts from the least value up. The key is a column's name or an [expr.Expr].
func Asc(key any) SortKey { return SortKey{by: columnOrExpr(key)} }

// Desc sorts from the greatest value down. The key is a column's name or an [expr.Expr].
func Desc(key any) SortKey { return SortKey{by: columnOrExpr(key), descending: true} }

// NullsFirst returns the key with nulls before every value.
func (k SortKey) NullsFirst() SortKey {
	k.nullsFirst = true
	return k
}

// String returns the key as [ParseSort] reads it.
func (k SortKey) String() string {
	text := k.by.String()
	if k.descending {
		text += " DESC"
	}
	if k.nullsFirst {
		text += " NULLS FIRST"
	}
	return text
}

// ParseSort reads keys as SQL's ORDER BY has them: "a DESC NULLS FIRST, lower(b)".
func ParseSort(text string) ([]SortKey, error) {
	suffix := regexp.MustCompile(`(?i)(?:\b(ASC|DESC)\b\s*)?(?:\bNULLS\s+(FIRST|LAST)\s*)?$`)
	// The suffixes are blanked, so that an error's position is that in the text.
	blanked, start := []byte(text), 0
	var keys []SortKey
	for _, end := range itemEnds(text) {
		var key SortKey
		item := text[start:end]
		if at := suffix.FindStringIndex(item); strings.TrimSpace(item[:at[0]]) != "" && !strings.HasSuffix(item[:at[0]], ".") {
			words := suffix.FindStringSubmatch(item)
			key.descending, key.nullsFirst = strings.EqualFold(words[1], "DESC"), strings.EqualFold(words[2], "FIRST")
			copy(blanked[start+at[0]:end], strings.Repeat(" ", len(item)))
		}
		keys, start = append(keys, key), end+1
	}
	exprs, err := expr.ParseList(string(blanked))
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		fault.Text = text
	}
	if err != nil {
		return nil, err
	}
	for i, e := range exprs {
		keys[i].by = e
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

// An ordering is shorthand for computing the keys, sorting by them, and dropping them.
type ordering []SortKey

func (ordering) kind() string { return "sort" }

func (o ordering) expand(input *node) (*node, error) {
	visible := expr.Cols(namesOf(input.schema)...)
	n, err := withDropped(input)
	if err != nil {
		return nil, err
	}
	columns, sort := projection(expr.Cols(namesOf(n.schema)...)), sortStep{Top: noLimit}
	for _, key := range o {
		// A visible column wins, even over a dropped one that is spelled more like the key.
		bound, err := expr.Bind(key.by, input.schema)
		if _, isColumn := tree.Column(key.by); err != nil || !isColumn {
			bound, err = expr.Bind(key.by, n.schema)
		}
		if err != nil {
			return nil, err
		}
		if len(bound.Columns()) == 0 {
			return nil, tree.Errorf(key.by, "a constant sorts nothing: name a column")
		}
		if t := bound.Type(); !order.CanSort(t) {
			return nil, tree.Errorf(key.by, "values of type %s have no order", cell.TypeName(t))
		}
		sort.Keys = append(sort.Keys, flow.SortKey{Column: columns.add(tree.Unalias(binding.Expr(bound))), Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	for _, s := range []step{selectStep{columns}, sort, selectStep{visible}} {
		if n, err = resolved(s, n); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// withDropped returns n along with the columns that it dropped, if it is a Select as written.
func withDropped(n *node) (*node, error) {
	if !n.selects {
		return n, nil
	}
	columns := slices.Clone(n.step.(selectStep).Columns)
	for _, name := range namesOf(n.inputs[0].schema) {
		if !n.schema.HasField(name) {
			columns = append(columns, expr.Col(name))
		}
	}
	return resolved(selectStep{columns}, n.inputs[0])
}

// A sortStep sorts by plain columns. It need give only the first Top rows.
type sortStep struct {
	Keys []flow.SortKey
	Top  int64
}

func (s sortStep) kind() string {
	if s.Top != noLimit {
		return "top"
	}
	return "sort"
}

func (s sortStep) String() string {
	keys := make([]SortKey, len(s.Keys))
	for i, key := range s.Keys {
		keys[i] = SortKey{expr.Col(key.Column), key.Descending, key.NullsFirst}
	}
	if s.Top != noLimit {
		return fmt.Sprintf("%d by %s", s.Top, listOf(keys))
	}
	return "by " + listOf(keys)
}

func (s sortStep) columns() []string {
	names := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		names[i] = key.Column
	}
	return names
}

func (s sortStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	_, _, err := binding.List(expr.Cols(slices.Compact(slices.Sorted(slices.Values(s.columns())))...), inputs[0])
	return s, inputs[0], err
}

func (s sortStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	return s, []columnSet{wanted.with(expr.Cols(s.columns()...)...)}
}

func (s sortStep) sortedBy(*node) []flow.SortKey { return s.Keys }
func (sortStep) usesOrder(*node, int) bool       { return true } // it is stable

func (s sortStep) exchange(*node, int) job.Exchange {
	if s.Top != noLimit {
		return job.Exchange{Kind: job.Gather}
	}
	return job.Exchange{Kind: job.ByRange, Keys: s.columns()}
}

func (s sortStep) open(env *flow.Env, _ *node, inputs []flow.Stream) (flow.Stream, error) {
	if s.Top != noLimit {
		return order.TopK(env, inputs[0], s.Keys, s.Top), nil
	}
	return order.Sort(env, inputs[0], s.Keys), nil
}

package exec

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/plan"
)

// Join matches p's rows, the left side, with those of right.
//
// The result has the left columns and then the right ones. A key appears once, under its left
// name; another right column whose name is taken gets the ending _right. Null and NaN match nothing.
//
// Rows are ordered by the keys and then the as-of column, nulls last. Rows with equal keys keep the
// order of the left side, and then of the right. [Plan.Unordered] frees that order.
func (p Plan) Join(right Plan, opts *JoinOptions) Plan {
	opts = cmp.Or(opts, &JoinOptions{})
	c := plan.JoinOn{How: string(opts.How)}
	for _, key := range opts.On {
		c.On = append(c.On, plan.JoinKey(key))
	}
	if a := opts.AsOf; a != nil {
		c.AsOf = &plan.AsOf{On: plan.JoinKey(a.On), Direction: string(a.Direction), Within: a.Within, Strict: a.Strict}
	}
	return p.then("join", c, right)
}

// JoinOptions says which rows match. It needs On, AsOf, or both.
type JoinOptions struct {
	// On lists the columns that must be equal. The two of a key may differ in width, scale or
	// time unit: they are compared exactly.
	On []JoinKey
	// How defaults to InnerJoin, or to LeftJoin with AsOf.
	How JoinKind
	// AsOf, if set, matches each left row with at most one right row: the nearest in time.
	AsOf *AsOf
}

// A JoinKey names a column of each side. An empty Right is the same as Left.
type JoinKey struct{ Left, Right string }

// On returns the keys that are each spelled "name" or "left=right". For a name that has an equals
// sign, write the [JoinKey].
func On(keys ...string) []JoinKey {
	on := make([]JoinKey, len(keys))
	for i, key := range keys {
		left, right, paired := strings.Cut(key, "=")
		on[i] = JoinKey{key, key}
		if paired {
			on[i] = JoinKey{strings.TrimSpace(left), strings.TrimSpace(right)}
		}
	}
	return on
}

// ParseJoinKeys reads a list such as "k, a=b". A name may be in backticks or double quotes.
func ParseJoinKeys(text string) (keys []JoinKey, err error) {
	for rest, more := text, true; more; rest, more = strings.CutPrefix(rest, ",") {
		var key JoinKey
		key.Left, rest = cutColumnName(rest)
		key.Right = key.Left
		if strings.HasPrefix(rest, "=") {
			key.Right, rest = cutColumnName(strings.TrimPrefix(rest[1:], "="))
		}
		if key.Left == "" || key.Right == "" || rest != "" && rest[0] != ',' {
			return nil, fmt.Errorf("%q is not a list of join keys, such as \"id\" or \"day, city=town\"", text)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// cutColumnName returns an empty name if there is none, or if its quote is not closed.
func cutColumnName(text string) (name, rest string) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '`' && text[0] != '"' {
		end := strings.IndexAny(text+",", ",=<>!")
		return strings.TrimSpace(text[:end]), text[end:]
	}
	quote := text[:1]
	for rest = text; strings.HasPrefix(rest, quote); {
		part, after, closed := strings.Cut(rest[1:], quote)
		if !closed {
			return "", ""
		}
		name, rest = name+quote+part, after
	}
	return name[1:], strings.TrimSpace(rest)
}

func (k JoinKey) String() string { return plan.JoinKey(k).String() }

// A JoinKind says which rows a join gives.
type JoinKind string

// The kinds of join. An as-of join cannot be RightJoin or FullJoin.
const (
	InnerJoin JoinKind = "inner" // each pair that matches
	LeftJoin  JoinKind = "left"  // also each left row that has no match, with nulls for the right
	RightJoin JoinKind = "right" // also each right row that has no match, with nulls for the left
	FullJoin  JoinKind = "full"  // also both of those
	SemiJoin  JoinKind = "semi"  // each left row that has a match, once, with no right columns
	AntiJoin  JoinKind = "anti"  // each left row that has no match, with no right columns
)

// UnmarshalText reads a kind in any case.
func (k *JoinKind) UnmarshalText(text []byte) error {
	*k = JoinKind(strings.ToLower(string(text)))
	_, err := plan.JoinKind(string(*k))
	return err
}

// AsOf matches a left row with the right row that is nearest to it in one column, among those with
// equal keys. Neither side need be in order.
type AsOf struct {
	On        JoinKey
	Direction Direction // the default is Backward
	// Within is the greatest distance, if any: a number for a numeric column, and for a time a length
	// in ns, us, ms, s, m, h, d (24 hours), w, mo and y, such as "1h30m", "3 months" or what
	// [time.Duration.String] gives. Months and years move the left row's wall clock, as an interval's do.
	Within string
	// Strict rules out an equal time.
	Strict bool
}

// A Direction says where an as-of join looks.
type Direction string

// The directions.
const (
	Backward Direction = "backward" // at or before the left row; the last of tied right rows
	Forward  Direction = "forward"  // at or after it; the first of tied right rows
	Nearest  Direction = "nearest"  // the nearer of those two, and the earlier if neither is
)

// UnmarshalText reads a direction in any case.
func (d *Direction) UnmarshalText(text []byte) error {
	*d = Direction(strings.ToLower(string(text)))
	_, err := plan.JoinDirection(string(*d))
	return err
}

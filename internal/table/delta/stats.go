package delta

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/jsondoc"
)

// A statsReader makes facts of some columns from the statistics of one file after another.
type statsReader struct {
	jsondoc.Cursor
	root   statsNode
	leaves []*statsNode
	rows   string
}

// A statsNode is a column or a field that is wanted, or a struct that holds one.
type statsNode struct {
	*field
	path     expr.Path
	children []*statsNode
	claims   [3]string // as JSON; empty if there is none
}

// The claims that are made of a leaf.
const (
	minClaim = iota
	maxClaim
	nullsClaim
)

func newStatsReader(s *schema, columns ...expr.Path) *statsReader {
	r := &statsReader{root: statsNode{field: &field{fields: s.columns}}}
	for _, path := range columns {
		n := &r.root
		for i := 0; i < len(path) && n != nil; i++ {
			n = n.child(path[i])
		}
		if n != nil && !arrow.IsNested(n.Type.ID()) && !slices.Contains(s.keys, n.field) {
			n.path, r.leaves = path, append(r.leaves, n)
		}
	}
	return r
}

func (n *statsNode) child(name string) *statsNode {
	if i := slices.IndexFunc(n.children, func(c *statsNode) bool { return c.Name == name }); i >= 0 {
		return n.children[i]
	}
	i := slices.IndexFunc(n.fields, func(f *field) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	n.children = append(n.children, &statsNode{field: n.fields[i]})
	return n.children[len(n.children)-1]
}

// read takes a file's statistics. Those that are malformed claim nothing.
func (r *statsReader) read(text string) {
	r.forget()
	r.Reset(text)
	for key := range r.Members() {
		switch key {
		case "numRecords":
			r.rows = r.Value()
		case "minValues":
			r.readClaims(&r.root, minClaim)
		case "maxValues":
			r.readClaims(&r.root, maxClaim)
		case "nullCount":
			r.readClaims(&r.root, nullsClaim)
		}
	}
	if text != "" && r.Err() != nil {
		r.forget()
	}
}

func (r *statsReader) forget() {
	r.rows = ""
	for _, leaf := range r.leaves {
		leaf.claims = [3]string{}
	}
}

func (r *statsReader) readClaims(n *statsNode, claim int) {
	for key := range r.Members() {
		for _, child := range n.children {
			if child.physical != key {
				continue
			}
			if child.children != nil {
				r.readClaims(child, claim)
			} else {
				child.claims[claim] = r.Value()
			}
			break
		}
	}
}

// rowsIn returns the rows that a file stores, or -1. Writers put their number first.
func (r *statsReader) rowsIn(text string) int64 {
	rest, isFirst := strings.CutPrefix(text, `{"numRecords":`)
	digits, _, _ := strings.Cut(rest, ",")
	if !isFirst || digits == "" || cell.LeadingDigits(digits) < len(digits) {
		r.read(text)
		digits = r.rows
	}
	rows, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || rows < 0 {
		return -1
	}
	return rows
}

// lookupIn returns a [fragment.Stats.Lookup].
func (s *schema) lookupIn(text string) func(expr.Path) expr.Facts {
	return func(path expr.Path) expr.Facts {
		r := newStatsReader(s, path)
		r.read(text)
		return r.facts(path)
	}
}

// facts holds for the rows that are not deleted, whether or not the bounds are tight.
func (r *statsReader) facts(path expr.Path) expr.Facts {
	for _, leaf := range r.leaves {
		if slices.Equal(leaf.path, path) {
			return leaf.facts(r.rows)
		}
	}
	return expr.Facts{MayNotFit: true}
}

func (n *statsNode) facts(rows string) (f expr.Facts) {
	low, high, nulls := n.claims[minClaim], n.claims[maxClaim], n.claims[nullsClaim]
	f.NoNulls = nulls == "0" && len(n.path) == 1 // writers differ on whether a field of a null struct counts
	f.AllNull = nulls == rows && cell.LeadingDigits(rows) > 0 && rows != "0" && isAbsent(low) && isAbsent(high)
	if !isAbsent(low) {
		f.Min = n.bound(jsondoc.Text(low), lower)
	}
	if !isAbsent(high) {
		f.Max = n.bound(jsondoc.Text(high), upper)
	}
	if isReversed(f.Min, f.Max) {
		f.Min, f.Max = nil, nil
	}
	return f
}

func isAbsent(claim string) bool { return claim == "" || claim == "null" }

// isReversed is also true if either bound is NaN, beside which the other may be wrong.
func isReversed(low, high any) bool {
	switch low := low.(type) {
	case int64:
		high, ok := high.(int64)
		return ok && low > high
	case string:
		high, ok := high.(string)
		return ok && low > high
	case bool:
		return low && high == false
	case decimal128.Num:
		high, ok := high.(decimal128.Num)
		return ok && low.Greater(high)
	}
	least, hasLeast := low.(float64)
	most, hasMost := high.(float64)
	return math.IsNaN(least) || math.IsNaN(most) || hasLeast && hasMost && least > most
}

// A side is the direction in which a bound may safely be moved.
type side int64

const (
	lower side = -1
	upper side = 1
)

// bound moves a claim outwards by as much as writers are known to cut or round it. It is nil for one that is of no use.
func (f *field) bound(text string, outwards side) any {
	switch t := f.Type.(type) {
	case *arrow.StringType:
		return textBound(text, outwards)
	case *arrow.TimestampType:
		return timeBound(text, t, outwards)
	case *arrow.BinaryType, *arrow.NullType:
		return nil
	}
	value, _ := cell.Parse(text, f.Type)
	switch value := value.(type) {
	case float64:
		if single := float64(float32(value)); f.widened && (single > value) == (outwards == upper) {
			return single // the digits may be those of a float
		}
	case decimal128.Num:
		// delta-rs rounds decimals to doubles, which hold 53 bits.
		size := value.Abs()
		slack := decimal128.New(size.HighBits()>>48, uint64(size.HighBits())<<16|size.LowBits()>>48)
		if outwards == lower {
			slack = slack.Negate()
		}
		return value.Add(slack)
	}
	return value
}

// textBound takes any claim for a prefix of the value. Spark adds a character to a maximum that it has cut,
// but old releases chose one that is not the greatest, and a cut through a surrogate pair leaves another.
func textBound(text string, outwards side) any {
	text = strings.TrimRight(text, "?\x7f\uFFFD\U0010FFFF")
	switch {
	case outwards == lower:
		return text
	case text == "":
		return nil
	}
	successor := []byte(text)
	successor[len(successor)-1]++ // UTF-8 has no 0xFF
	return asString(successor)
}

// timeBound allows for claims in milliseconds.
func timeBound(text string, t *arrow.TimestampType, outwards side) any {
	const wholeMinutesSince = 3 * 365 * 86400 // before 1973, an offset may have had seconds that the text lacks
	instant, ok := cell.ParseTimestamp(text)
	inUTC := strings.HasSuffix(text, "Z") || strings.HasSuffix(text, "+00:00")
	micros, _, fits := instant.Ticks(arrow.Microsecond)
	switch {
	case !ok || !fits || micros > math.MaxInt64/2 || micros < math.MinInt64/2:
		return nil
	case t.TimeZone != "" && !instant.Zoned, instant.Zoned && !inUTC && (t.TimeZone == "" || instant.Seconds < wholeMinutesSince):
		return nil
	case outwards == upper || micros <= 0: // there, a cut may go towards zero
		return micros + 999*int64(outwards)
	}
	return micros
}

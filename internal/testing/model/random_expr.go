package model

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// ExprOptions shapes a random expression. The zero value, and nil, give one of random depth that
// evaluates without error in every row of its table.
type ExprOptions struct {
	Depth int // the most levels of operators; 0 means 1 to 3
	// Plain compares bare columns with literals only, under AND, OR and NOT: what statistics decide.
	Plain bool
	// MayFail allows expressions that fail on the table with ErrFails, though never with ErrUnsettled.
	MayFail bool
}

// RandomFilter returns a condition on the table's flat columns and struct fields.
// Its literals are mostly values that occur in the table, or their neighbours.
func RandomFilter(r *rand.Rand, t *Table, opts *ExprOptions) *Expr {
	g := newExprGenerator(r, t, opts)
	for {
		e := g.condition(g.depth())
		if _, err := t.Filter(e); g.accepts(err) {
			return e
		}
	}
}

// RandomExpr returns an expression of any flat type.
func RandomExpr(r *rand.Rand, t *Table, opts *ExprOptions) *Expr {
	g := newExprGenerator(r, t, opts)
	for {
		e := g.condition(g.depth())
		if len(g.columns) > 0 && r.IntN(5) > 0 {
			e = g.value(g.depth())
		}
		if _, err := e.EvalAll(t); g.accepts(err) {
			return e
		}
	}
}

type exprGenerator struct {
	ExprOptions
	r       *rand.Rand
	table   *Table
	columns []*Expr // those that can be compared
	others  []*Expr // those that can only be tested for null
}

func newExprGenerator(r *rand.Rand, t *Table, opts *ExprOptions) *exprGenerator {
	g := &exprGenerator{r: r, table: t}
	if opts != nil {
		g.ExprOptions = *opts
	}
	g.addColumns(nil, t.Schema.Fields())
	return g
}

func (g *exprGenerator) addColumns(parent []string, fields []arrow.Field) {
	for _, field := range fields {
		column := &Expr{Type: plain(field.Type), op: "column", path: append(slices.Clip(parent), field.Name)}
		if t, ok := field.Type.(*arrow.StructType); ok {
			g.addColumns(column.path, t.Fields())
		}
		if id := column.Type.ID(); arrow.IsNested(id) || id == arrow.NULL || id == arrow.DURATION {
			g.others = append(g.others, column)
		} else {
			g.columns = append(g.columns, column)
		}
	}
}

func (g *exprGenerator) accepts(err error) bool {
	return err == nil || g.MayFail && errors.Is(err, ErrFails)
}

func (g *exprGenerator) depth() int {
	if g.Depth > 0 {
		return g.Depth
	}
	return 1 + g.r.IntN(3)
}

func (g *exprGenerator) oneIn(n int) bool { return g.r.IntN(n) == 0 }

func (g *exprGenerator) condition(depth int) *Expr {
	switch {
	case depth > 1 && g.oneIn(6):
		return condition("NOT", g.condition(depth-1))
	case depth > 1 && !g.oneIn(3):
		return condition(Pick(g.r, "AND", "AND", "OR"), g.condition(depth-1), g.condition(depth-1))
	case len(g.columns) == 0 || g.oneIn(12):
		return condition(Pick(g.r, "IS NULL", "IS NOT NULL"), Pick(g.r, slices.Concat(g.columns, g.others)...))
	case g.Plain:
		return g.test(g.value(0))
	}
	return g.test(g.value(g.r.IntN(depth + 1)))
}

// test returns a condition on the value of e.
func (g *exprGenerator) test(e *Expr) *Expr {
	op := Pick(g.r, "=", "=", "!=", "<", "<=", ">", ">=")
	switch {
	case e.Type.ID() == arrow.BOOL && g.oneIn(2):
		return e
	case isFloat(e.Type) && g.oneIn(8):
		return condition("isnan", e)
	case isText(e.Type) && g.oneIn(3):
		return g.textTest(e)
	case g.oneIn(6):
		args := []*Expr{e}
		for range Pick(g.r, 1, 2, 3, 4, 12) {
			args = append(args, g.near(e))
		}
		return condition(Pick(g.r, "IN", "IN", "NOT IN"), args...)
	case g.oneIn(6):
		low, high := g.near(e), g.near(e)
		if CompareExactly(low.value, high.value, low.Type, high.Type) > 0 && !g.oneIn(10) {
			low, high = high, low
		}
		return condition(Pick(g.r, "BETWEEN", "BETWEEN", "NOT BETWEEN"), e, low, high)
	case g.oneIn(6):
		return condition(op, g.near(e), e)
	case !g.Plain && g.oneIn(5):
		if other := g.column(func(t arrow.DataType) bool { return canCompare(e.Type, t) }); other != nil {
			return condition(op, e, other)
		}
	}
	return condition(op, e, g.near(e))
}

func canCompare(a, b arrow.DataType) bool {
	if x, ok := a.(*arrow.TimestampType); ok {
		y, ok := b.(*arrow.TimestampType)
		return ok && (x.TimeZone == "") == (y.TimeZone == "")
	}
	return a.ID() == b.ID() || isNumber(a) && isNumber(b) || isText(a) && isText(b)
}

func (g *exprGenerator) textTest(e *Expr) *Expr {
	whole := []rune(g.sample(e).(string))
	start := g.r.IntN(len(whole) + 1)
	prefix, suffix := string(whole[:start]), string(whole[start:])
	middle := string(whole[start:min(len(whole), start+3)])
	switch g.r.IntN(8) {
	case 0:
		return condition("starts_with", e, text(prefix))
	case 1:
		return condition("ends_with", e, text(suffix))
	case 2:
		return condition("contains", e, text(middle))
	case 3:
		return condition("regexp_matches", e, text(Pick(g.r, "", "^", "^.")+regexp.QuoteMeta(middle)+Pick(g.r, "", "$", "[a-c]+")))
	}
	pattern := Pick(g.r, prefix+"%", prefix+"%", "%"+suffix, "%"+middle+"%", prefix+suffix, prefix+"_%", "_"+middle+"%", "%a%"+suffix)
	return condition(Pick(g.r, "LIKE", "LIKE", "NOT LIKE", "ILIKE"), e, text(pattern))
}

func text(s string) *Expr { return literal(s, arrow.BinaryTypes.String) }

func integer(n int64) *Expr { return literal(n, arrow.PrimitiveTypes.Int64) }

func decimalOf(scale int32) arrow.DataType { return &arrow.Decimal128Type{Precision: 38, Scale: scale} }

// column returns a column of a fitting type, or nil.
func (g *exprGenerator) column(fits func(arrow.DataType) bool) *Expr {
	fitting := slices.DeleteFunc(slices.Clone(g.columns), func(e *Expr) bool { return !fits(e.Type) })
	if len(fitting) == 0 {
		return nil
	}
	return Pick(g.r, fitting...)
}

// sample returns a value that is not null: most often one that e takes in some row.
func (g *exprGenerator) sample(e *Expr) any {
	if len(g.table.Rows) > 0 && !g.oneIn(8) {
		if v, err := e.Eval(g.table.Schema, Pick(g.r, g.table.Rows...)); v != nil && err == nil {
			return v
		}
	}
	return (&generator{r: g.r, wild: 0.3}).flat(e.Type)
}

// near returns a literal to compare with e. A number may be one that e's type cannot hold.
func (g *exprGenerator) near(e *Expr) *Expr {
	v := g.sample(e)
	switch {
	case g.oneIn(40):
		return literal(nil, e.Type)
	case !isNumber(e.Type) || !g.oneIn(4):
		return g.spell(v, e.Type)
	case isFloat(e.Type):
		return g.smallDecimal()
	case g.oneIn(3):
		return Pick(g.r, integer(-1), integer(300), integer(math.MinInt64), literal(uint64(math.MaxUint64), arrow.PrimitiveTypes.Uint64),
			literal(1e30, arrow.PrimitiveTypes.Float64), literal(2.5, arrow.PrimitiveTypes.Float64))
	}
	// Within one and a half steps of v.
	n, t := unscaled(v), decimalOf(scaleOf(e.Type)+1)
	n.Mul(n, big.NewInt(10)).Add(n, big.NewInt(5*(g.r.Int64N(7)-3)))
	if between, err := fromUnscaled(n, t); err == nil {
		return literal(between, t)
	}
	return g.smallDecimal()
}

// spell returns v as a literal, unless it has more digits than a literal can hold exactly.
func (g *exprGenerator) spell(v any, t arrow.DataType) *Expr {
	if isDecimal(t) && unscaled(v).CmpAbs(pow10(38)) >= 0 {
		return g.smallDecimal()
	}
	return literal(v, t)
}

func (g *exprGenerator) smallDecimal() *Expr {
	t := decimalOf(1 + g.r.Int32N(2))
	v, _ := fromUnscaled(big.NewInt(g.r.Int64N(601)-300), t)
	return literal(v, t)
}

func scaleOf(t arrow.DataType) int32 {
	if t, ok := t.(arrow.DecimalType); ok {
		return t.GetScale()
	}
	return 0
}

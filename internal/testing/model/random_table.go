package model

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Rand returns the generator for a seed.
func Rand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x6d6f64656c)) }

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// CommonTypes lists flat types that Parquet stores as they are, with no help from an Arrow schema.
func CommonTypes() []arrow.DataType {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	return []arrow.DataType{
		f.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64,
		&arrow.Decimal128Type{Precision: 9, Scale: 2},
		&arrow.Decimal128Type{Precision: 18, Scale: 4},
		&arrow.Decimal128Type{Precision: 38, Scale: 10},
		arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, p.Date32, f.Time32ms, f.Time64us,
		&arrow.TimestampType{Unit: arrow.Millisecond},
		&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
		&arrow.TimestampType{Unit: arrow.Nanosecond},
	}
}

// AllTypes lists CommonTypes and the rarer flat types.
func AllTypes() []arrow.DataType {
	f := arrow.FixedWidthTypes
	return append(CommonTypes(),
		arrow.Null, f.Float16, &arrow.Decimal256Type{Precision: 50, Scale: 5},
		arrow.BinaryTypes.LargeString, arrow.BinaryTypes.LargeBinary, &arrow.FixedSizeBinaryType{ByteWidth: 5},
		f.Date64, f.Time32s, f.Time64ns, f.Duration_ms,
		&arrow.TimestampType{Unit: arrow.Second},
		&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "America/New_York"},
	)
}

// Options shapes a random table. The zero value, and nil, give 1 to 6 columns of CommonTypes.
type Options struct {
	Fields  []arrow.Field    // the columns; if nil, they are random and named c0, c1...
	Columns int              // how many random columns
	Types   []arrow.DataType // the flat types to draw from
	Nested  bool             // also lists, structs and maps of them, up to three deep
	ID      bool             // put first an int64 column, id, that numbers the rows from 0
	NoNulls bool
	Tame    bool // small finite numbers, dates near the present, and printable ASCII
}

// RandomTable returns a table in which each column has its own share of nulls, number of distinct
// values, and order: shuffled, sorted, in sorted stretches or in runs.
func RandomTable(r *rand.Rand, rows int, opts *Options) *Table {
	g := newGenerator(r, opts)
	fields := g.Fields
	if fields == nil {
		n := g.Columns
		if n == 0 {
			n = 1 + r.IntN(6)
		}
		for i := range n {
			fields = append(fields, g.field(fmt.Sprint("c", i), 3))
		}
	}
	t := &Table{Schema: arrow.NewSchema(nil, nil), Rows: make([]Row, rows)}
	if g.ID {
		ids := make([]any, rows)
		for i := range ids {
			ids[i] = int64(i)
		}
		t = t.With(arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}, ids)
	}
	for _, field := range fields {
		t = t.With(field, g.column(field, rows))
	}
	return t
}

// RandomValues returns one column as RandomTable makes it.
func RandomValues(r *rand.Rand, t arrow.DataType, n int, opts *Options) []any {
	return newGenerator(r, opts).column(arrow.Field{Type: t, Nullable: true}, n)
}

type generator struct {
	Options
	r    *rand.Rand
	wild float64 // the share of the current column's values that are extreme or of any size
}

func newGenerator(r *rand.Rand, opts *Options) *generator {
	g := &generator{r: r}
	if opts != nil {
		g.Options = *opts
	}
	if g.Types == nil {
		g.Types = CommonTypes()
	}
	return g
}

func (g *generator) field(name string, depth int) arrow.Field {
	t := g.dataType(depth)
	return arrow.Field{Name: name, Type: t, Nullable: t.ID() == arrow.NULL || g.r.IntN(5) > 0}
}

func (g *generator) dataType(depth int) arrow.DataType {
	if !g.Nested || depth == 0 || g.r.IntN(5) < 2 {
		return Pick(g.r, g.Types...)
	}
	switch g.r.IntN(5) {
	case 0, 1:
		return arrow.ListOfField(g.field("element", depth-1))
	case 2:
		return arrow.MapOf(Pick[arrow.DataType](g.r, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32), g.dataType(depth-1))
	}
	fields := make([]arrow.Field, 1+g.r.IntN(3))
	for i := range fields {
		fields[i] = g.field(fmt.Sprint("f", i), depth-1)
	}
	return arrow.StructOf(fields...)
}

func (g *generator) column(field arrow.Field, n int) []any {
	if !g.Tame {
		g.wild = Pick(g.r, 0, 0, 0.02, 0.3, 1)
	}
	pool := make([]any, Pick(g.r, 0, 0, 0, 1, 2, 5, 5, 40, 300)) // none: every value is drawn anew
	for i := range pool {
		pool[i] = g.value(field.Type)
	}
	nulls := 0.0
	if field.Nullable && !g.NoNulls {
		nulls = Pick(g.r, 0, 0, 0, 0, 0.01, 0.1, 0.1, 0.3, 0.5, 0.95, 1)
	}
	run := Pick(g.r, 1, 1, 1, 4, 100)
	values := make([]any, n)
	for i := range values {
		switch {
		case i > 0 && g.r.IntN(run) > 0:
			values[i] = values[i-1]
		case g.r.Float64() < nulls:
		case len(pool) > 0:
			values[i] = Pick(g.r, pool...)
		default:
			values[i] = g.value(field.Type)
		}
	}
	for stretch := range slices.Chunk(values, Pick(g.r, 1, 1, 1, n+1, n/3+1)) {
		slices.SortStableFunc(stretch, Compare)
	}
	return values
}

// child returns a value within a nested one.
func (g *generator) child(field arrow.Field) any {
	if field.Nullable && !g.NoNulls && g.r.IntN(5) == 0 {
		return nil
	}
	return g.value(field.Type)
}

func (g *generator) value(t arrow.DataType) any {
	values := []any{}
	switch t := plain(t).(type) {
	case *arrow.StructType:
		for _, field := range t.Fields() {
			values = append(values, g.child(field))
		}
	case *arrow.MapType:
		for range g.r.IntN(4) {
			key := g.value(t.KeyType())
			if !slices.ContainsFunc(values, func(entry any) bool { return Compare(entry.([]any)[0], key) == 0 }) {
				values = append(values, []any{key, g.child(t.ItemField())})
			}
		}
	case *arrow.FixedSizeListType:
		for range t.Len() {
			values = append(values, g.child(t.ElemField()))
		}
	case arrow.ListLikeType:
		for range Pick(g.r, 0, 1, 1, 2, 3, 7) {
			values = append(values, g.child(t.ElemField()))
		}
	default:
		return g.flat(t)
	}
	return values
}

func (g *generator) flat(t arrow.DataType) any {
	wild := g.r.Float64() < g.wild
	switch {
	case t.ID() == arrow.NULL:
		return nil
	case t.ID() == arrow.BOOL:
		return g.r.IntN(2) == 0
	case isFloat(t):
		return roundTo(g.float(t, wild), t)
	case isText(t):
		return g.text(wild)
	case isBinary(t):
		return g.binary(t, wild)
	}
	v, err := fromUnscaled(g.integer(t, wild), t)
	if err != nil {
		panic(err)
	}
	if t.ID() == arrow.DATE64 {
		return v.(int64) - v.(int64)%(secondsPerDay*1000)
	}
	return v
}

func (g *generator) float(t arrow.DataType, wild bool) float64 {
	switch {
	case !wild:
		return float64(g.r.IntN(4001)-2000) / Pick(g.r, 1.0, 2, 100, 100)
	case g.r.IntN(3) == 0:
		return math.Ldexp(g.r.NormFloat64(), g.r.IntN(140)-70)
	}
	largest, smallest := math.MaxFloat64, math.SmallestNonzeroFloat64
	switch t.ID() {
	case arrow.FLOAT32:
		largest, smallest = math.MaxFloat32, math.SmallestNonzeroFloat32
	case arrow.FLOAT16:
		largest, smallest = 65504, 0x1p-24
	}
	return Pick(g.r, 1.0, -1) * Pick(g.r, math.NaN(), math.NaN(), 0, 0, math.Inf(1), largest, smallest, 0x1p53, 0x1p63)
}

// integer returns an unscaled value that t can hold.
func (g *generator) integer(t arrow.DataType, wild bool) *big.Int {
	least, greatest := limits(t)
	n := new(big.Int)
	switch {
	case wild && g.r.IntN(2) == 0:
		n.Add(Pick(g.r, least, greatest, n, big.NewInt(1<<31), big.NewInt(1<<53)), big.NewInt(g.r.Int64N(3)-1))
	case wild:
		for range 4 {
			n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(g.r.Uint64()))
		}
		n.Mod(n, new(big.Int).Sub(greatest, least)).Add(n, least)
		n.Rsh(n, uint(g.r.IntN(2)*g.r.IntN(greatest.BitLen())))
	case isNumber(t):
		n.SetInt64(g.r.Int64N(Pick[int64](g.r, 10, 100, 100, 5000)))
		if least.Sign() < 0 && g.r.IntN(3) == 0 {
			n.Neg(n)
		}
		if t, ok := t.(arrow.DecimalType); ok && g.r.IntN(2) == 0 {
			n.Mul(n, pow10(max(0, t.GetScale()-1)))
		}
		return n.Rem(n, greatest)
	default:
		const year2030 = 21915 * secondsPerDay
		seconds := g.r.Int64N(secondsPerDay)
		if t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64 || t.ID() == arrow.TIMESTAMP {
			seconds = year2030 + g.r.Int64N(800)*secondsPerDay + seconds*g.r.Int64N(2)
		}
		unit := step(t)
		n.SetInt64(seconds*unit.Denom().Int64()/unit.Num().Int64() + g.r.Int64N(unit.Denom().Int64())*g.r.Int64N(2))
	}
	switch {
	case n.Cmp(least) < 0:
		return least
	case n.Cmp(greatest) > 0:
		return greatest
	}
	return n
}

func (g *generator) text(wild bool) string {
	pieces := []string{"a", "b", "c", "ab", "A", "B", "x", "z", "north", "North", "k1", "k2"}
	if wild {
		pieces = append(pieces, "", " ", "%", "_", "'", `"`, ",", "/", "=", `\`, "\n", "\t", "0", "7", "NULL",
			"é", "É", "ж", "日本", "😀", strings.Repeat("long prefix ", 6))
	}
	var text strings.Builder
	for range 1 + g.r.IntN(4) {
		text.WriteString(Pick(g.r, pieces...))
	}
	if wild && g.r.IntN(8) == 0 {
		return ""
	}
	return text.String()
}

func (g *generator) binary(t arrow.DataType, wild bool) string {
	n := 1 + g.r.IntN(4)
	if t, ok := t.(*arrow.FixedSizeBinaryType); ok {
		n = t.ByteWidth
	} else if wild {
		n = g.r.IntN(20)
	}
	bytes := make([]byte, n)
	for i := range bytes {
		bytes[i] = Pick[byte](g.r, 'a', 'b', 'c')
		if wild {
			bytes[i] = Pick(g.r, 0, 0x7f, 0x80, 0xff, 0xff, byte(g.r.Uint32()))
		}
	}
	return string(bytes)
}

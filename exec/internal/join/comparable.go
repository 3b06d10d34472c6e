package join

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A form is one column that both sides of a key can be turned into, with no loss of order.
type form struct {
	t    arrow.DataType
	make func(arrow.Array) (arrow.Array, error)
}

// Comparable reports whether two columns can be the two sides of a key.
func Comparable(a, b arrow.Field) bool {
	return order.CanSort(a.Type) && order.CanSort(b.Type) && formsOf(comparedAs(a, b), comparedAs(b, a), false) != nil
}

// comparedAs returns the type that a column has when it faces another. A partition key of digits,
// such as month=01, is text, but is a number against a number.
func comparedAs(own, other arrow.Field) arrow.DataType {
	if column.IsNumericText(own) && column.FamilyOf(other.Type) == column.Numbers {
		return arrow.PrimitiveTypes.Int64
	}
	return own.Type
}

// ofDigits returns the form of a column that is text but is compared as a number.
func (f form) ofDigits() form {
	return form{f.t, func(arr arrow.Array) (_ arrow.Array, err error) {
		valid, text := column.Validity(arr.Data()), column.Text(arr.Data())
		numbers := column.MapFixed(mem.Recycler, arr, arrow.PrimitiveTypes.Int64, func(values []int64) {
			for i := 0; err == nil && i < len(values); i++ {
				if valid.Has(i) {
					values[i], err = strconv.ParseInt(string(text(i)), 10, 64)
				}
			}
		})
		defer numbers.Release()
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			return nil, fmt.Errorf("%q is not a valid int64", number.Num)
		}
		return f.make(numbers)
	}}
}

// formsOf returns the columns by which two types compare exactly, or nil if they do not compare.
// For measuring distances there must be just one.
func formsOf(a, b arrow.DataType, measured bool) []form {
	a, b = cell.Plain(a), cell.Plain(b)
	wide, err := column.Widen(a, b)
	switch {
	case err != nil:
		return nil
	case a.ID() == arrow.NULL || b.ID() == arrow.NULL:
	case column.TickNanos(a) != column.TickNanos(b):
		// In the finer unit, a value may be past 64 bits.
		tick := min(column.TickNanos(a), column.TickNanos(b))
		return []form{{wideTicks, func(arr arrow.Array) (arrow.Array, error) { return inTicks(arr, tick), nil }}}
	case IsFloat(wide) && !measured && (!fitsFloat(a) || !fitsFloat(b)):
		return []form{{arrow.PrimitiveTypes.Float64, nearestFloats}, {arrow.BinaryTypes.Binary, remainders}}
	}
	return []form{{wide, func(arr arrow.Array) (arrow.Array, error) { return column.Convert(mem.Recycler, arr, wide) }}}
}

// IsFloat reports whether t holds floats of any width.
func IsFloat(t arrow.DataType) bool {
	id := cell.Plain(t).ID()
	return id == arrow.FLOAT16 || id == arrow.FLOAT32 || id == arrow.FLOAT64
}

func fitsFloat(t arrow.DataType) bool {
	return IsFloat(t) || arrow.IsInteger(t.ID()) && column.Width(t) <= 4
}

var wideTicks = &arrow.Decimal128Type{Precision: 38}

func inTicks(arr arrow.Array, tickNanos int64) arrow.Array {
	words := mem.Get[uint64](arr.Len())
	defer mem.Put(words)
	column.Words(words, arr.Data())
	factor := decimal128.FromI64(column.TickNanos(cell.Plain(arr.DataType())) / tickNanos)
	return column.MapFixed(mem.Recycler, arr, wideTicks, func(ticks []decimal128.Num) {
		for i, word := range words {
			ticks[i] = decimal128.FromI64(int64(word)).Mul(factor)
		}
	})
}

// A wide integer or a decimal compares with a float by the float nearest to it, and then by a
// remainder: one byte for below, at or above that float, and the value itself unless it is at it.
const (
	below = iota
	at
	above
)

func nearestFloats(arr arrow.Array) (arrow.Array, error) {
	return column.MapFixed(mem.Recycler, arr, arrow.PrimitiveTypes.Float64, func(floats []float64) {
		for i := range floats {
			floats[i], _, _ = nearestFloat(arr, i)
		}
	}), nil
}

func remainders(arr arrow.Array) (arrow.Array, error) {
	values := make([]any, arr.Len())
	for i := range values {
		_, side, unscaled := nearestFloat(arr, i)
		values[i] = string(rune(at))
		if side == at {
			continue
		}
		words, remainder := unscaled.Array(), []byte{side}
		words[3] ^= 1 << 63
		for w := range words {
			remainder = binary.BigEndian.AppendUint64(remainder, words[3-w])
		}
		values[i] = string(remainder)
	}
	return column.FromValues(mem.Recycler, arrow.BinaryTypes.Binary, values), nil
}

func nearestFloat(arr arrow.Array, row int) (f float64, side byte, unscaled decimal256.Num) {
	switch v := column.Value(arr, row).(type) {
	case nil:
		return 0, at, unscaled
	case float64:
		return v, at, unscaled
	case int64:
		f = float64(v)
		if math.Abs(f) < 1<<53 {
			return f, at, unscaled
		}
		unscaled = decimal256.FromI64(v)
	case uint64:
		unscaled = decimal256.FromU64(v)
	case decimal128.Num:
		unscaled = decimal256.FromDecimal128(v)
	case decimal256.Num:
		unscaled = v
	}
	_, scale := column.Digits(cell.Plain(arr.DataType()))
	exact := new(big.Rat).SetInt(unscaled.BigInt())
	exact.Mul(exact, powerOfTen(-scale))
	f, _ = exact.Float64()
	return f, byte(at + exact.Cmp(new(big.Rat).SetFloat64(f))), unscaled
}

func powerOfTen(n int32) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil))
	if n < 0 {
		return power.Inv(power)
	}
	return power
}

// A keyed stream is a side with, after its own columns, those that its keys are compared by.
type keyed struct {
	flow.Stream
	keys   []keys.Key
	formOf []int // for each of those, which of the join's keys
}

func withKeys(spec *Spec, inputs [2]flow.Stream, side int) keyed {
	in := order.Plain(inputs[side])
	fields := in.Schema().Fields()
	var by []keys.Key
	var formOf []int
	var added []func(arrow.RecordBatch) (arrow.Array, error)
	for k, key := range spec.Keys {
		a, b := inputs[Left].Schema().Field(key[Left]), inputs[Right].Schema().Field(key[Right])
		own, types := fields[key[side]], [2]arrow.DataType{comparedAs(a, b), comparedAs(b, a)}
		for _, f := range formsOf(types[Left], types[Right], k >= len(spec.equalKeys())) {
			formOf = append(formOf, k)
			if column.FamilyOf(own.Type) != column.FamilyOf(types[side]) {
				f = f.ofDigits()
			}
			if arrow.TypeEqual(cell.Plain(own.Type), f.t) {
				by = append(by, keys.Key{Column: key[side]})
				continue
			}
			by, fields = append(by, keys.Key{Column: len(fields)}), append(fields, arrow.Field{Name: own.Name, Type: f.t, Nullable: true})
			added = append(added, func(batch arrow.RecordBatch) (arrow.Array, error) { return f.make(batch.Column(key[side])) })
		}
	}
	if len(added) == 0 {
		return keyed{in, by, formOf}
	}
	schema, own := arrow.NewSchema(fields, nil), in.Schema().NumFields()
	return keyed{flow.Map(in, schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return flow.Widen(schema, batch, own, func(i int) (arrow.Array, error) { return added[i](batch) }, emit)
	}, func(h flow.Hint) flow.Hint { return h }), by, formOf}
}

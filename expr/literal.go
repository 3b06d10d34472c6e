package expr

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Lit returns a literal: null for nil; a boolean, number or text for those Go kinds, or pointers
// to them; binary for a slice or an array of bytes, such as a UUID; an instant for [time.Time]; an
// interval for [time.Duration]; a date for [arrow.Date32]. A float means its shortest decimal
// spelling. An [Expr] is returned as it is. sql.NullString, sql.Null[T] and the like are their value or null.
// Any other type is what its method gives: Value, if it is a [driver.Valuer], or else MarshalText.
//
// Compared with a column, a time.Time means what writing it there would store: its own calendar
// day for a date, and its instant rounded down to the column's unit for a timestamp.
func Lit(value any) Expr {
	switch v := value.(type) {
	case Expr:
		return v
	case nil:
		return wrap(syntax.New(syntax.Null, "NULL"))
	case time.Time:
		return wrap(syntax.NewTyped("MOMENT", momentText(v)))
	case time.Duration:
		return wrap(syntax.NewTyped("INTERVAL", intervalText(v)))
	case arrow.Date32:
		return wrap(syntax.NewTyped("DATE", v.ToTime().Format(time.DateOnly)))
	case *big.Int:
		if v != nil {
			return number(v.String())
		}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool:
		return wrap(syntax.New(syntax.Bool, strings.ToUpper(strconv.FormatBool(v.Bool()))))
	case v.Kind() == reflect.String:
		return wrap(syntax.New(syntax.String, v.String()))
	case v.CanInt():
		return number(strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return number(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		return floatLiteral(v.Float(), v.Type().Bits())
	case isBytes(v):
		var text []byte
		for i := range v.Len() {
			text = fmt.Appendf(text, `\x%02X`, v.Index(i).Uint())
		}
		return Lit(string(text)).Cast(arrow.BinaryTypes.Binary)
	case v.Kind() == reflect.Pointer && v.IsNil():
		return Lit(nil)
	case v.Kind() == reflect.Pointer && v.Elem().Kind() != reflect.Interface && v.Elem().Kind() != reflect.Pointer:
		if target := Lit(v.Elem().Interface()); !target.root().IsKind(syntax.Invalid) {
			return target
		}
	case v.Kind() == reflect.Struct && v.Type().PkgPath() == "database/sql" && v.FieldByName("Valid").IsValid():
		if !v.FieldByName("Valid").Bool() {
			return Lit(nil)
		}
		return Lit(v.Field(0).Interface()) // its Value method refuses some types, and flattens others
	}
	return literalByMethod(value)
}

// literalByMethod asks a value for what a database would store of it, or else for its text.
func literalByMethod(value any) Expr {
	var plain any
	var err error
	switch v := value.(type) {
	case driver.Valuer:
		if plain, err = v.Value(); err == nil && !driver.IsValue(plain) {
			err = fmt.Errorf("its Value is a %T", plain)
		}
	case encoding.TextMarshaler:
		var text []byte
		text, err = v.MarshalText()
		plain = string(text)
	default:
		return wrap(syntax.Fail("a Go %T cannot be a literal", value))
	}
	if err != nil {
		return wrap(syntax.Fail("a Go %T cannot be a literal: %v", value, err))
	}
	return Lit(plain)
}

func isBytes(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8
}

func number(text string) Expr { return wrap(syntax.New(syntax.Number, text)) }

func floatLiteral(f float64, bits int) Expr {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Lit(strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))).Cast(arrow.PrimitiveTypes.Float64)
	}
	text := strconv.FormatFloat(f, 'f', -1, bits)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	if len(text) > 38 { // more digits than a decimal holds
		text = strconv.FormatFloat(f, 'e', -1, bits)
	}
	return number(text)
}

// momentText keeps the seconds of an old local mean time's offset, which RFC 3339 cannot spell.
func momentText(t time.Time) string {
	_, offset := t.Zone()
	if offset%60 == 0 {
		return t.Format(time.RFC3339Nano)
	}
	sign := "+"
	if offset < 0 {
		sign, offset = "-", -offset
	}
	return fmt.Sprintf("%s%s%02d:%02d:%02d", t.Format("2006-01-02T15:04:05.999999999"), sign, offset/3600, offset/60%60, offset%60)
}

// intervalText never uses days, which are not always 24 hours long.
func intervalText(d time.Duration) string {
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond} {
		if d%unit == 0 {
			return fmt.Sprint(int64(d/unit), " ", []string{"hour", "minute", "second", "millisecond", "microsecond"}[i])
		}
	}
	return fmt.Sprint(int64(d), " nanosecond")
}

// spread appends items to dst, and the elements of those that are slices.
func spread(dst, items []any) []any {
	for _, item := range items {
		v := reflect.ValueOf(item)
		if v.Kind() != reflect.Slice || isBytes(v) {
			dst = append(dst, item)
			continue
		}
		for i := range v.Len() {
			dst = append(dst, v.Index(i).Interface())
		}
	}
	return dst
}

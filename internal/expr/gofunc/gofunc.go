// Package gofunc makes a function over Arrow arrays of a Go function over values.
package gofunc

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Define describes fn, but for its name.
func Define(fn any) (d syntax.Definition) {
	f := reflect.ValueOf(fn)
	if f.Kind() != reflect.Func || f.IsNil() || !hasShape(f.Type()) {
		d.Err = fmt.Errorf("it must be a func that takes a fixed number of values, at least one, and returns one and perhaps an error, not %T", fn)
		return d
	}
	typeOf := func(t reflect.Type) arrow.DataType {
		known := arrowType(valueType(t))
		if known == nil {
			d.Err = fmt.Errorf("no column holds a Go %s; use ArrowFunc", t)
		}
		return known
	}
	for t := range f.Type().Ins() {
		d.Params, d.TakesNulls = append(d.Params, typeOf(t)), d.TakesNulls || t.Kind() == reflect.Pointer
	}
	result := typeOf(f.Type().Out(0))
	d.Result, d.Eval = result, func(args []arrow.Array) (arrow.Array, error) { return callEach(f, args, result) }
	return d
}

func hasShape(t reflect.Type) bool {
	return t.NumIn() > 0 && !t.IsVariadic() && (t.NumOut() == 1 || t.NumOut() == 2 && t.Out(1) == reflect.TypeFor[error]())
}

func valueType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// arrowType returns nil for a type that is not supported.
func arrowType(t reflect.Type) arrow.DataType {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return arrow.FixedWidthTypes.Timestamp_us
	case t == reflect.TypeFor[time.Duration]():
		return arrow.FixedWidthTypes.Duration_ns
	case t == reflect.TypeFor[arrow.Date32]():
		return arrow.FixedWidthTypes.Date32
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return arrow.BinaryTypes.Binary
	}
	number, kind := arrow.PrimitiveTypes, t.Kind()
	if (kind == reflect.Int || kind == reflect.Uint) && t.Bits() == 32 {
		kind += reflect.Int32 - reflect.Int
	}
	return map[reflect.Kind]arrow.DataType{
		reflect.Bool: arrow.FixedWidthTypes.Boolean, reflect.String: arrow.BinaryTypes.String,
		reflect.Int: number.Int64, reflect.Int8: number.Int8, reflect.Int16: number.Int16, reflect.Int32: number.Int32, reflect.Int64: number.Int64,
		reflect.Uint: number.Uint64, reflect.Uint8: number.Uint8, reflect.Uint16: number.Uint16, reflect.Uint32: number.Uint32, reflect.Uint64: number.Uint64,
		reflect.Float32: number.Float32, reflect.Float64: number.Float64,
	}[kind]
}

// callEach calls f for each row, and stops at its first error.
func callEach(f reflect.Value, args []arrow.Array, result arrow.DataType) (arrow.Array, error) {
	readers, in := make([]func(int) reflect.Value, len(args)), make([]reflect.Value, len(args))
	for i, arg := range args {
		readers[i] = nullableReader(f.Type().In(i), arg)
	}
	out := array.NewBuilder(memory.DefaultAllocator, result)
	defer out.Release()
	out.Reserve(args[0].Len())
	for row := range args[0].Len() {
		callable := true
		for i, read := range readers {
			in[i] = read(row)
			callable = callable && in[i].IsValid()
		}
		if !callable {
			out.AppendNull()
			continue
		}
		results := f.Call(in)
		if len(results) == 2 && !results[1].IsNil() {
			return nil, results[1].Interface().(error)
		}
		appendValue(out, reflect.Indirect(results[0]))
	}
	return out.NewArray(), nil
}

// nullableReader gives the zero Value for a null that t cannot hold. The function may keep what it is given.
func nullableReader(t reflect.Type, arr arrow.Array) func(row int) reflect.Value {
	read := reader(valueType(t), arr)
	return func(row int) reflect.Value {
		switch isPointer := t.Kind() == reflect.Pointer; {
		case arr.IsNull(row) && isPointer:
			return reflect.Zero(t)
		case arr.IsNull(row):
			return reflect.Value{}
		case isPointer:
			own := reflect.New(t.Elem())
			own.Elem().Set(read(row))
			return own
		}
		return read(row)
	}
}

// reader's values last until its next call.
func reader(t reflect.Type, arr arrow.Array) func(row int) reflect.Value {
	value := reflect.New(t).Elem()
	var set func(row int)
	switch arr := arr.(type) {
	case *array.Boolean:
		set = func(row int) { value.SetBool(arr.Value(row)) }
	case *array.String:
		set = func(row int) { value.SetString(strings.Clone(arr.Value(row))) }
	case *array.Binary:
		set = func(row int) { value.SetBytes(bytes.Clone(arr.Value(row))) }
	case *array.Timestamp:
		instant := value.Addr().Interface().(*time.Time)
		set = func(row int) { *instant = time.UnixMicro(int64(arr.Value(row))).UTC() }
	default: // a number, which Arrow and Go lay out alike
		return reflect.SliceAt(t, reflect.ValueOf(column.Text(arr.Data())(0)).UnsafePointer(), arr.Len()).Index
	}
	return func(row int) reflect.Value {
		set(row)
		return value
	}
}

// appendValue takes the zero Value for a null.
func appendValue(out array.Builder, v reflect.Value) {
	if !v.IsValid() {
		out.AppendNull()
		return
	}
	switch out := out.(type) {
	case *array.BooleanBuilder:
		out.Append(v.Bool())
	case *array.StringBuilder:
		out.Append(v.String())
	case *array.BinaryBuilder:
		out.Append(v.Bytes())
	case *array.TimestampBuilder:
		out.Append(arrow.Timestamp(v.Interface().(time.Time).UnixMicro()))
	default:
		_ = appended[int8](out, v) || appended[int16](out, v) || appended[int32](out, v) || appended[int64](out, v) ||
			appended[uint8](out, v) || appended[uint16](out, v) || appended[uint32](out, v) || appended[uint64](out, v) ||
			appended[float32](out, v) || appended[float64](out, v) || appended[arrow.Duration](out, v) || appended[arrow.Date32](out, v)
	}
}

// appended appends a number, if the builder is one of T.
func appended[T arrow.NumericType](out array.Builder, v reflect.Value) bool {
	numbers, ok := out.(interface{ Append(T) })
	switch {
	case !ok:
	case v.CanInt():
		numbers.Append(T(v.Int()))
	case v.CanUint():
		numbers.Append(T(v.Uint()))
	default:
		numbers.Append(T(v.Float()))
	}
	return ok
}

// Package structs turns record batches into Go structs and other values, and Go structs into record batches.
//
// Reflection describes a type once, as a tree of shapes. Rows are then copied through pointers and
// offsets; only a map needs reflection for each row.
package structs

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// The kinds of failure.
var (
	ErrType = errors.New("does not fit")
	ErrNull = errors.New("a null")
)

// A kind is how a Go value lies in memory.
type kind int

const (
	number kind = iota // as a value of the Arrow type held
	boolean
	text      // a string
	bytes     // a []byte
	byteArray // a [N]byte
	instant   // a time.Time
	decimal   // an unscaled integer: signed, big-endian bytes, or a decimal128.Num
	spelled   // a value that is stored by way of its text or its JSON
	pointer
	sqlNull // a value, and then whether it is valid
	slice
	mapping
	record // a struct
)

// A shape describes a Go type, and the column that holds it.
type shape struct {
	name        string // the column's
	label       string // the Go field's, such as Reading.Place.Floor
	goType      reflect.Type
	offset      uintptr // within its struct
	kind        kind
	untagged    bool // no tag gives its name
	mayBeAbsent bool // without a column, it reads as empty
	tag

	stored    arrow.DataType
	held      arrow.DataType // of a number
	extension string
	repeated  bool // a slice is stored as a repeated field, and not as a list

	parent   *shape
	children []*shape
	validAt  uintptr  // the offset of an sql.Null's flag
	spelling spelling // of a spelled value
}

var (
	timeType      = reflect.TypeFor[time.Time]()
	durationType  = reflect.TypeFor[time.Duration]()
	decimalType   = reflect.TypeFor[decimal128.Num]()
	textParser    = reflect.TypeFor[encoding.TextUnmarshaler]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
)

func (s *shape) refuse(why string, args ...any) error {
	return fmt.Errorf("%s %w a column: %s", s, ErrType, fmt.Sprintf(why, args...))
}

func (s *shape) String() string {
	if s.kind == record {
		return s.label
	}
	return fmt.Sprintf("%s (%s)", s.label, s.goType)
}

// nullable reports whether a value can be written as null.
func (s *shape) nullable() bool { return s.optional || s.kind == pointer || s.kind == sqlNull }

// takesNull reports whether a null can be read, as the zero value.
func (s *shape) takesNull() bool {
	return s.nullable() || s.goType.Kind() == reflect.Slice || s.goType.Kind() == reflect.Map
}

func (s *shape) field() arrow.Field {
	marks := map[string]string{}
	if s.extension != "" {
		marks[extensionName], marks["ARROW:extension:metadata"] = s.extension, ""
	}
	if s.id != 0 {
		marks["PARQUET:field_id"] = strconv.Itoa(s.id)
	}
	return arrow.Field{Name: s.name, Type: s.stored, Nullable: s.nullable(), Metadata: arrow.MetadataFrom(marks)}
}

const extensionName = "ARROW:extension:name"

func (s *shape) fields() []arrow.Field {
	fields := make([]arrow.Field, len(s.children))
	for i, child := range s.children {
		fields[i] = child.field()
	}
	return fields
}

package structs

import (
	"reflect"
	"slices"
)

// Storage is what a field's tags ask of a Parquet file, and an Arrow type cannot say.
// The zero value leaves all to the writer.
type Storage struct {
	Codec    string // as in a tag, such as "zstd"
	Encoding string // "plain", "dict", "delta" or "split"

	Enum       bool // text is marked as an enum
	FixedBytes bool // a decimal is big-endian bytes, however few its digits
	UTC        bool // a time of day is marked as adjusted to UTC
	Repeated   bool // a list is a repeated field, with no groups around it
	Untagged   bool // its name is only that of a Go field

	// Fields is by the names of the fields below: a list's is "element", and a map's are "key" and "value".
	Fields map[string]Storage
}

// StorageOf returns the storage of T's columns, by their names.
func StorageOf[T any]() (map[string]Storage, error) {
	root, err := shapeOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return root.storage().Fields, nil
}

func (s *shape) storage() Storage {
	if s.kind == pointer || s.kind == sqlNull {
		return s.children[0].storage()
	}
	c := Storage{
		Codec: s.codec, Encoding: s.encoding, Enum: s.logical == "enum", Repeated: s.repeated,
		FixedBytes: s.kind == decimal && (s.goType.Kind() == reflect.Slice || s.goType.Kind() == reflect.Array),
		UTC:        s.logical == "time" && !slices.Contains(s.args, "local"),
		Fields:     map[string]Storage{},
	}
	for _, child := range s.children {
		own := child.storage()
		own.Untagged = child.untagged
		c.Fields[child.name] = own
	}
	return c
}

package structs

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"unsafe"
)

// A spelling turns the value at an address into text, and back.
type spelling struct {
	spell func(at unsafe.Pointer) ([]byte, error)
	parse func(at unsafe.Pointer, text []byte) error
}

// textSpelling uses a type's own methods, or else takes a string as it is.
func textSpelling(t reflect.Type) spelling {
	isString := t.Kind() == reflect.String
	return spelling{
		spell: func(at unsafe.Pointer) ([]byte, error) {
			if isString {
				return []byte(*(*string)(at)), nil
			}
			if marshaler, ok := reflect.NewAt(t, at).Interface().(encoding.TextMarshaler); ok {
				return marshaler.MarshalText()
			}
			return nil, errors.New("it has no MarshalText method")
		},
		parse: func(at unsafe.Pointer, text []byte) error {
			if isString {
				*(*string)(at) = string(text)
				return nil
			}
			if parser, ok := reflect.NewAt(t, at).Interface().(encoding.TextUnmarshaler); ok {
				return parser.UnmarshalText(text)
			}
			return errors.New("it has no UnmarshalText method")
		},
	}
}

func jsonSpelling(t reflect.Type) spelling {
	return spelling{
		spell: func(at unsafe.Pointer) ([]byte, error) {
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			err := encoder.Encode(reflect.NewAt(t, at).Interface())
			return []byte(strings.TrimSuffix(text.String(), "\n")), err
		},
		parse: func(at unsafe.Pointer, text []byte) error {
			return json.Unmarshal(text, reflect.NewAt(t, at).Interface())
		},
	}
}

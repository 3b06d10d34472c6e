package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// A tag is the options of a field, or of a part of one, in the spelling of parquet-go.
type tag struct {
	optional bool // the zero value is null
	list     bool
	id       int

	logical string // chooses the column's type
	args    []string

	codec, encoding string

	element, key, value string // the tags of a slice's or a map's parts
}

// columnName returns the name that a field's tags give it, and whether they leave it out.
func columnName(field reflect.StructField) (name string, omitted bool) {
	text := field.Tag.Get("parquet")
	name, _, _ = strings.Cut(text, ",")
	if name != "" {
		return name, name == "-" && text != "-,"
	}
	for part := range strings.SplitSeq(field.Tag.Get("protobuf"), ",") {
		if name, ok := strings.CutPrefix(part, "name="); ok && name != "" {
			return name, false
		}
	}
	return field.Name, false
}

func isNamedByTag(field reflect.StructField) bool {
	field.Name = ""
	name, _ := columnName(field)
	return name != ""
}

func tagOf(field reflect.StructField) (tag, error) {
	t := tag{element: field.Tag.Get("parquet-element"), key: field.Tag.Get("parquet-key"), value: field.Tag.Get("parquet-value")}
	return t.with(field.Tag.Get("parquet"))
}

// with adds the options that follow the name in text.
func (t tag) with(text string) (tag, error) {
	for _, option := range strings.Split(text, ",")[1:] {
		option = strings.TrimSpace(option)
		if option != "" {
			if err := t.set(option); err != nil {
				return t, err
			}
		}
	}
	return t, nil
}

func (t *tag) set(option string) error {
	word, args, opened := strings.Cut(option, "(")
	args, closed := strings.CutSuffix(args, ")")
	if opened != closed {
		return fmt.Errorf("the tag %q is not closed; separate its arguments with a colon", option)
	}
	choose := func(choice *string) error {
		if *choice != "" {
			return fmt.Errorf("its tags %s and %s contradict each other", *choice, word)
		}
		*choice = word
		return nil
	}
	switch word {
	case "decimal", "time", "timestamp", "int", "uint":
		if args != "" {
			t.args = strings.Split(args, ":")
		}
		return choose(&t.logical)
	case "id":
		id, err := strconv.ParseUint(args, 10, 31)
		t.id = int(id)
		if err != nil {
			return fmt.Errorf("the tag %q needs a number that is not negative, as in id(2)", option)
		}
		return nil
	case "geometry", "geography", "interval", "variant":
		return fmt.Errorf("the tag %s is not supported", word)
	}
	switch strings.TrimSuffix(option, "()") {
	case "optional":
		t.optional = true
	case "list":
		t.list = true
	case "string", "enum", "bytes", "json", "uuid", "date":
		return choose(&t.logical)
	case "snappy", "gzip", "brotli", "lz4", "zstd", "uncompressed":
		return choose(&t.codec)
	case "plain", "dict", "delta", "split":
		return choose(&t.encoding)
	default:
		return fmt.Errorf("the tag %q is unknown", option)
	}
	return nil
}

// within gives a part the codec and the encoding of what holds it, unless it has its own.
func (t tag) within(outer tag) tag {
	t.codec, t.encoding = cmp.Or(t.codec, outer.codec), cmp.Or(t.encoding, outer.encoding)
	return t
}

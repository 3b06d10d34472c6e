package hive

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// keyTexts gathers the values that each key has been seen with, nulls aside.
type keyTexts map[string]*textsOfKey

type textsOfKey struct {
	texts []string
	kinds textKinds // those that every text is of
}

type textKinds uint8

const (
	integerText textKinds = 1 << iota
	dateText
	booleanText
	digitsText
	uuidText
)

func (seen keyTexts) add(keys []segment.Segment) {
	for _, key := range keys {
		of := seen[key.Key]
		if of == nil {
			of = &textsOfKey{kinds: ^textKinds(0)}
			seen[key.Key] = of
		}
		if n := len(of.texts); !key.Null && (n == 0 || of.texts[n-1] != key.Value) {
			of.texts = append(of.texts, key.Value)
			of.kinds &= kindsOf(key.Value)
		}
	}
}

// kindsOf returns the types as which a text prints back as it was written.
func kindsOf(text string) (kinds textKinds) {
	if text == "true" || text == "false" {
		return booleanText
	}
	if len(text) == len("2006-01-02") && text[4] == '-' && text[7] == '-' && isDigits(text[:4]) && isDigits(text[5:7]) && isDigits(text[8:]) {
		if _, ok := cell.ParseDate(text); ok {
			return dateText
		}
	}
	if len(text) == len("123e4567-e89b-12d3-a456-426614174000") && text[8] == '-' {
		return uuidText // only a key of 16 bytes asks, and parsing it checks the rest
	}
	magnitude := strings.TrimPrefix(text, "-")
	if !isDigits(magnitude) {
		return 0
	}
	if magnitude == text {
		kinds = digitsText
	}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && (magnitude[0] != '0' || text == "0") {
		kinds |= integerText
	}
	return kinds
}

func isDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}

func (of *textsOfKey) inferred() arrow.DataType {
	switch {
	case len(of.texts) == 0:
	case of.kinds&integerText != 0:
		return arrow.PrimitiveTypes.Int64
	case of.kinds&dateText != 0:
		return arrow.FixedWidthTypes.Date32
	case of.kinds&booleanText != 0:
		return arrow.FixedWidthTypes.Boolean
	}
	return arrow.BinaryTypes.String
}

func (of *textsOfKey) fit(t arrow.DataType) bool {
	if _, nested := t.(arrow.NestedType); nested || t.ID() == arrow.NULL {
		return false
	}
	return !slices.ContainsFunc(of.texts, func(text string) bool {
		_, err := cell.Parse(text, t)
		return err != nil
	})
}

// keyFields gives the keys their types. first is the schema of a file, or nil before any is opened.
func (d *Dataset) keyFields(names []string, seen keyTexts, first *arrow.Schema) (keys []arrow.Field, err error) {
	var recorded, columns []arrow.Field
	if first != nil && slices.ContainsFunc(names, func(name string) bool { return d.declaredType(name) == nil }) {
		if recorded, err = recordedKeys(first); err != nil {
			return nil, fmt.Errorf("%w; --partitioning declares them", err)
		}
		columns = first.Fields()
	}
	for _, name := range names {
		keys = append(keys, d.keyField(name, seen[name], recorded, columns))
	}
	return keys, nil
}

func (d *Dataset) declaredType(key string) arrow.DataType {
	t := typeIn(d.opts.Partitioning, key)
	if t == nil && d.opts.Schema != nil {
		t = typeIn(d.opts.Schema.Fields(), key)
	}
	return t
}

// keyField gives a key its type: the declared one, the recorded one, that of the stored column of
// its name, or the inferred one.
func (d *Dataset) keyField(name string, of *textsOfKey, recorded, columns []arrow.Field) arrow.Field {
	t := cmp.Or(d.declaredType(name), typeIn(recorded, name))
	if stored := typeIn(columns, name); t == nil && stored != nil && of.fit(stored) {
		t = stored
	}
	if t == nil {
		t = of.inferred()
	}
	field := arrow.Field{Name: name, Type: t, Nullable: true}
	isText := t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING || t.ID() == arrow.STRING_VIEW
	if isText && of.kinds&digitsText != 0 {
		field.Metadata = column.NumericText()
	}
	if cell.FitsUUID(t) && len(of.texts) > 0 && of.kinds&uuidText != 0 {
		field.Metadata = cell.UUIDMark()
	}
	return field
}

// typeIn returns the type of the named field's values, or nil.
func typeIn(fields []arrow.Field, name string) arrow.DataType {
	i := fieldNamed(fields, name)
	if i < 0 {
		return nil
	}
	if dictionary, ok := fields[i].Type.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	return fields[i].Type
}

func parseKey(key segment.Segment, t arrow.DataType) (any, error) {
	if key.Null {
		return nil, nil
	}
	return cell.Parse(key.Value, t)
}

// keyNames returns the keys that all the parts have, in the order of the first.
func (d *Dataset) keyNames(parts []part) ([]string, error) {
	first := parts[0]
	names := namesOf(first.leaf.keys)
	for i, p := range parts {
		if i > 0 && p.leaf == parts[i-1].leaf {
			continue
		}
		distinct := 0
		for j, key := range p.leaf.keys {
			switch outer := keyNamed(p.leaf.keys, key.Key); {
			case p.leaf.keys[outer] != key:
				return nil, fmt.Errorf("%w: %s has two values for the key %q", ErrLayout, p.Path, key.Key)
			case !slices.Contains(names, key.Key):
				return nil, keysDiffer(first, p)
			case outer == j:
				distinct++
			}
		}
		if distinct != len(names) {
			return nil, keysDiffer(first, p)
		}
	}
	for _, declared := range d.opts.Partitioning {
		if !slices.Contains(names, declared.Name) {
			return nil, fmt.Errorf("%w: the key %q is declared, but %s has %s", ErrLayout, declared.Name, first.Path, describeKeys(first))
		}
	}
	return names, nil
}

func namesOf(keys []segment.Segment) (names []string) {
	for _, key := range keys {
		if !slices.Contains(names, key.Key) {
			names = append(names, key.Key)
		}
	}
	return names
}

func keysDiffer(a, b part) error {
	return fmt.Errorf("%w: %s has %s, but %s has %s", ErrLayout, a.Path, describeKeys(a), b.Path, describeKeys(b))
}

func describeKeys(p part) string {
	switch names := namesOf(p.leaf.keys); len(names) {
	case 0:
		return "no keys"
	case 1:
		return "the key " + names[0]
	default:
		return "the keys " + strings.Join(names, ", ")
	}
}

// arrange parses the parts' keys and sorts the parts.
func arrange(parts []part, keys []arrow.Field) error {
	for i, p := range parts {
		if i > 0 && p.leaf == parts[i-1].leaf {
			continue
		}
		p.leaf.values = make([]any, len(keys))
		for k, field := range keys {
			key := p.leaf.keys[keyNamed(p.leaf.keys, field.Name)]
			value, err := parseKey(key, field.Type)
			if err != nil {
				return fmt.Errorf("%w: %s: key %q: %w; --partitioning can give it another type", ErrLayout, p.leaf.path, key.Key, err)
			}
			p.leaf.values[k] = value
		}
	}
	sortParts(parts)
	return nil
}

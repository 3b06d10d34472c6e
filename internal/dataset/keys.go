package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// TypeIn returns the type of the named field's values, or nil.
func TypeIn(fields []arrow.Field, name string) arrow.DataType {
	i := FieldNamed(fields, name)
	if i < 0 {
		return nil
	}
	if dictionary, ok := fields[i].Type.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	return fields[i].Type
}

// keyNames returns the keys that all the parts have, in the order of the first.
func (d *Dataset) keyNames(parts []part) ([]string, error) {
	first := parts[0]
	names := segment.Names(first.leaf.keys)
	for i, p := range parts {
		if i > 0 && p.leaf == parts[i-1].leaf {
			continue
		}
		distinct := 0
		for j, key := range p.leaf.keys {
			switch outer := segment.Index(p.leaf.keys, key.Key); {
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

func keysDiffer(a, b part) error {
	return fmt.Errorf("%w: %s has %s, but %s has %s", ErrLayout, a.Path, describeKeys(a), b.Path, describeKeys(b))
}

func describeKeys(p part) string {
	switch names := segment.Names(p.leaf.keys); len(names) {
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
			key := p.leaf.keys[segment.Index(p.leaf.keys, field.Name)]
			value, err := segment.Value(key, field.Type)
			if err != nil {
				return fmt.Errorf("%w: %s: key %q: %w; %w", ErrLayout, p.leaf.path, key.Key, err,
					remedy.New("hive.Options.Partitioning", "", "can give it another type"))
			}
			p.leaf.values[k] = value
		}
	}
	sortParts(parts)
	return nil
}

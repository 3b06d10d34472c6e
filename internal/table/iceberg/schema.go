package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
)

const mostNesting = 64

type schemaJSON struct {
	ID     int32           `json:"schema-id"`
	Fields json.RawMessage `json:"fields"` // few schemas are ever parsed
}

// A field is a column, a struct's field, a list's element, or a map's key or value.
type field struct {
	id       int32
	name     string
	arrow    arrow.Field
	children []*field
	initial  any       // its value in files that lack it, as [column.Value] gives one
	parent   *field    // nil for a column
	path     expr.Path // nil within a list or a map
}

func (f *field) isFlat() bool { return f.path != nil && !arrow.IsNested(f.arrow.Type.ID()) }

// A schema is the one that a snapshot is read with.
type schema struct {
	columns []*field
	byID    map[int32]*field
	// storedAs is the table's name mapping; nil if it has none.
	storedAs map[int32][]string
	// dropped has the fields that only the table's other schemas have, which partitions and deletes may still name.
	dropped func() map[int32]*field
}

func newSchema(m *metadata, id int32) (*schema, error) {
	at := slices.IndexFunc(m.Schemas, func(s schemaJSON) bool { return s.ID == id })
	if at < 0 {
		return nil, corruptf("it lacks the schema %d", id)
	}
	s, err := parseSchema(m.Schemas[at].Fields)
	if err != nil {
		return nil, err
	}
	all := m.Schemas
	s.dropped = sync.OnceValue(func() map[int32]*field {
		fields := map[int32]*field{}
		for _, each := range all { // the newest has the widest type
			if other, err := parseSchema(each.Fields); err == nil {
				maps.Copy(fields, other.byID)
			}
		}
		return fields
	})
	if text := m.Properties.NameMapping; text != "" {
		var mapping []mappedField
		if err := json.Unmarshal([]byte(text), &mapping); err != nil {
			return nil, corruptf("its name mapping: %.200v", err)
		}
		s.storedAs = map[int32][]string{}
		s.addNames(mapping)
	}
	return s, nil
}

type mappedField struct {
	ID     *int32        `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

func (s *schema) addNames(mapping []mappedField) {
	for _, f := range mapping {
		if f.ID != nil {
			s.storedAs[*f.ID] = f.Names
		}
		s.addNames(f.Fields)
	}
}

// find returns a field that the table has or once had, or nil.
func (s *schema) find(id int32) *field {
	if f, ok := s.byID[id]; ok {
		return f
	}
	return s.dropped()[id]
}

func arrowFields(fields []*field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = f.arrow
	}
	return out
}

// fieldIDs is never nil.
func (s *schema) fieldIDs(fields []*field) []format.FieldID {
	ids := make([]format.FieldID, 0, len(fields))
	for _, f := range fields {
		if f.path != nil && f.arrow.Type.ID() == arrow.NULL {
			continue // an unknown is null, whatever a file has
		}
		id := format.FieldID{ID: f.id, Name: f.name, StoredAs: s.storedAs[f.id], Fields: s.fieldIDs(f.children)}
		if f.initial != nil {
			id.Default = column.Constant(memory.DefaultAllocator, f.arrow.Type, f.initial, 1)
		}
		ids = append(ids, id)
	}
	return ids
}

// An object is one of JSON's, whose numbers are kept as text.
type object = map[string]any

func parseSchema(fields json.RawMessage) (s *schema, err error) {
	decoder := json.NewDecoder(bytes.NewReader(fields))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, corruptf("its schema has no fields")
	}
	s = &schema{byID: map[int32]*field{}}
	s.columns, err = s.parseStruct(tree, nil, expr.Path{}, 0)
	return s, err
}

// parseStruct takes a nil path for a struct within a list or a map.
func (s *schema) parseStruct(tree any, parent *field, path expr.Path, depth int) (fields []*field, err error) {
	list, ok := tree.([]any)
	if !ok {
		return nil, corruptf("a struct of its schema has no fields")
	}
	taken := make(map[string]bool, len(list))
	for _, item := range list {
		o, _ := item.(object)
		name, ok := o["name"].(string)
		if !ok || taken[name] {
			return nil, corruptf("its schema has a field with no name, or two named %.80q", name)
		}
		f := &field{name: name, parent: parent}
		if path != nil {
			f.path = append(slices.Clip(path), name)
		}
		err := s.parseField(f, o["id"], o["type"], o["required"], depth)
		if err == nil {
			f.initial, err = f.parseValue(o["initial-default"])
		}
		if err != nil {
			return nil, inField(name, err)
		}
		fields, taken[name] = append(fields, f), true
	}
	return fields, nil
}

// inField puts a name before the path that an error has.
func inField(name string, err error) error {
	if located, ok := errors.AsType[*format.Error](err); ok {
		return &format.Error{Column: name + "." + located.Column, Err: located.Err}
	}
	return &format.Error{Column: name, Err: err}
}

func (s *schema) parseField(f *field, id, of, required any, depth int) (err error) {
	number, _ := id.(json.Number)
	n, err := number.Int64()
	if err != nil || n < 0 || n > math.MaxInt32 || s.byID[int32(n)] != nil {
		return corruptf("it has no id of its own")
	}
	if depth > mostNesting {
		return fmt.Errorf("%w: it is nested over %d levels deep", format.ErrLimit, mostNesting)
	}
	f.id = int32(n)
	s.byID[f.id] = f
	if name, ok := of.(string); ok {
		f.arrow, err = primitive(name)
	} else {
		o, _ := of.(object)
		f.arrow.Type, err = s.parseNested(f, o, depth+1)
	}
	f.arrow.Name, f.arrow.Nullable = f.name, required != true || f.arrow.Type == arrow.Null
	return err
}

func (s *schema) parseNested(f *field, o object, depth int) (_ arrow.DataType, err error) {
	member := func(name string, required any) *field {
		child := &field{name: name, parent: f}
		err = cmp.Or(err, s.parseField(child, o[name+"-id"], o[name], required, depth))
		f.children = append(f.children, child)
		return child
	}
	switch o["type"] {
	case "struct":
		f.children, err = s.parseStruct(o["fields"], f, f.path, depth)
		return arrow.StructOf(arrowFields(f.children)...), err
	case "list":
		if element := member("element", o["element-required"]); err == nil {
			return arrow.ListOfField(element.arrow), nil
		}
	case "map":
		key, value := member("key", true), member("value", o["value-required"])
		if err == nil {
			key.arrow.Nullable = false
			return arrow.MapOfFields(key.arrow, value.arrow), nil
		}
	default:
		err = fmt.Errorf("%w: the type %.80q", format.ErrUnsupported, fmt.Sprint(o["type"]))
	}
	return nil, err
}

// corruptf is for an error whose path a caller adds.
func corruptf(message string, args ...any) error {
	return fmt.Errorf("%w: %s", format.ErrCorrupt, fmt.Sprintf(message, args...))
}

// inFile adds a path to an error that has none.
func inFile(path string, err error) error {
	located, ok := errors.AsType[*format.Error](err)
	switch {
	case err == nil || ok && located.Path != "":
		return err
	case ok:
		return &format.Error{Path: path, Column: located.Column, Err: located.Err}
	}
	return &format.Error{Path: path, Err: err}
}

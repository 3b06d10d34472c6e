package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/table"
)

// The modes of column mapping.
const (
	unmapped     = "none"
	mappedByName = "name"
	mappedByID   = "id"
)

const mostDepth = 100 // as in Parquet

// A schema is a version's columns, and how the log and the data files name them.
type schema struct {
	arrow   *arrow.Schema
	columns []*field
	keys    []*field
	// ids are given even if no column is mapped, so that files are read in the table's layouts and not their writer's.
	ids []format.FieldID
	// statsAsText says that checkpoints are to have their statistics as JSON.
	statsAsText bool
}

// A field is a column, or part of one.
type field struct {
	arrow.Field
	physical string   // its name in partition values and statistics
	fields   []*field // of a struct
	widened  bool
}

// An object is a type or a field, as the log's JSON has it. A type may also be just a name.
type object = map[string]any

// fieldMetadata is what a field's metadata says to a reader.
type fieldMetadata struct {
	ID          *int32                              `json:"delta.columnMapping.id"`
	Physical    string                              `json:"delta.columnMapping.physicalName"`
	TypeChanges []struct{ FromType, ToType string } `json:"delta.typeChanges"`
}

func newSchema(path string, h header) (*schema, error) {
	s, err := parseSchema(h)
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, format.ErrUnsupported) || errors.Is(err, format.ErrLimit):
		return nil, &format.Error{Path: path, Err: err}
	}
	return nil, table.Corruptf(path, "its schema: %v", err)
}

func parseSchema(h header) (*schema, error) {
	b := schemaBuilder{mode: h.mapping()}
	if !slices.Contains([]string{unmapped, mappedByName, mappedByID}, b.mode) {
		return nil, fmt.Errorf("%w: column mapping by %q", format.ErrUnsupported, b.mode)
	}
	var spec object
	if err := json.Unmarshal([]byte(h.metadata.SchemaString), &spec); err != nil {
		return nil, err
	}
	if spec["type"] != "struct" {
		return nil, errors.New("it is not a struct")
	}
	all, id, err := b.build(spec, 0)
	if err != nil {
		return nil, err
	}
	s := &schema{
		arrow: arrow.NewSchema(all.Type.(*arrow.StructType).Fields(), nil), columns: all.fields, ids: append([]format.FieldID{}, id.Fields...),
		statsAsText: !strings.EqualFold(h.metadata.Configuration["delta.checkpoint.writeStatsAsJson"], "false"),
	}
	for _, name := range h.metadata.PartitionColumns {
		i := slices.IndexFunc(s.columns, func(f *field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 || arrow.IsNested(s.columns[i].Type.ID()) || slices.Contains(s.keys, s.columns[i]) {
			return nil, fmt.Errorf("%q cannot be a partition column", name)
		}
		s.keys = append(s.keys, s.columns[i])
	}
	return s, nil
}

type schemaBuilder struct{ mode string }

// build returns a field that has no name yet. Any field may be null, as it is in a file from before it was added.
func (b schemaBuilder) build(t any, depth int) (f *field, id format.FieldID, err error) {
	spec, isObject := t.(object)
	if isObject {
		t = spec["type"]
	}
	name, ok := t.(string)
	switch {
	case !ok:
		return nil, id, errors.New("a type is missing")
	case depth > mostDepth:
		return nil, id, fmt.Errorf("%w: a schema that is nested over %d deep", format.ErrLimit, mostDepth)
	}
	f = &field{Field: arrow.Field{Nullable: true}}
	within := func(key string) arrow.DataType {
		inner, innerID, fault := b.build(spec[key], depth+1)
		if fault != nil {
			err = fault
			return arrow.Null
		}
		id.Fields = append(id.Fields, innerID)
		return inner.Type
	}
	switch name {
	case "struct":
		err = b.buildStruct(f, &id, spec, depth)
	case "array":
		f.Type = arrow.ListOfField(nullable("element", within("elementType")))
	case "map":
		f.Type = arrow.MapOf(within("keyType"), within("valueType"))
	case "udt":
		return b.build(spec["sqlType"], depth+1)
	default:
		f.Type, err = namedType(name)
	}
	return f, id, err
}

func (b schemaBuilder) buildStruct(record *field, id *format.FieldID, spec object, depth int) error {
	specs, ok := spec["fields"].([]any)
	if !ok {
		return errors.New("a struct has no list of fields")
	}
	fields, taken := make([]arrow.Field, len(specs)), map[string]bool{}
	for i := range specs {
		spec, _ := specs[i].(object)
		name, ok := spec["name"].(string)
		if !ok || taken[name] {
			return fmt.Errorf("field %d has no name, or that of an earlier one", i+1)
		}
		f, inner, err := b.build(spec["type"], depth+1)
		if err == nil {
			f.Name = name
			err = b.annotate(f, &inner, spec["metadata"])
		}
		if err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
		fields[i], taken[name] = f.Field, true
		record.fields, id.Fields = append(record.fields, f), append(id.Fields, inner)
	}
	record.Type = arrow.StructOf(fields...)
	return nil
}

// annotate applies a field's metadata.
func (b schemaBuilder) annotate(f *field, id *format.FieldID, metadata any) error {
	var m fieldMetadata
	text, _ := json.Marshal(metadata) // it came from JSON
	if err := json.Unmarshal(text, &m); err != nil {
		return err
	}
	for _, change := range m.TypeChanges {
		if !widens(change.FromType, change.ToType) {
			return fmt.Errorf("%w: a change of its type from %.40q to %.40q", format.ErrUnsupported, change.FromType, change.ToType)
		}
	}
	switch {
	case b.mode == unmapped:
		m.Physical = f.Name
	case m.Physical == "":
		return errors.New("column mapping gives it no physical name")
	case b.mode == mappedByID && m.ID == nil:
		return errors.New("column mapping gives it no id")
	case b.mode == mappedByID:
		id.ID = *m.ID
	}
	f.physical, f.widened = m.Physical, len(m.TypeChanges) > 0
	id.Name, id.StoredAs, id.ByName = f.Name, []string{f.physical}, b.mode != mappedByID
	return nil
}

func (s *schema) keyNames() []string {
	var names []string
	for _, key := range s.keys {
		names = append(names, key.Name)
	}
	return names
}

// keyIndex finds a key by its name in partition values, or returns -1.
func (s *schema) keyIndex(physical string) int {
	return slices.IndexFunc(s.keys, func(key *field) bool { return key.physical == physical || strings.EqualFold(key.physical, physical) })
}

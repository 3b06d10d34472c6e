package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/jsondoc"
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
	ids     []format.FieldID // nil unless columns are mapped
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

// A fieldSpec is a field as the log has it.
type fieldSpec struct {
	Name     string
	Type     typeSpec
	Metadata struct {
		ID          *int32                              `json:"delta.columnMapping.id"`
		Physical    string                              `json:"delta.columnMapping.physicalName"`
		TypeChanges []struct{ FromType, ToType string } `json:"delta.typeChanges"`
	}
}

// A typeSpec is a name, or an object that has the name as its Type.
type typeSpec struct {
	Type                                     string
	Fields                                   []fieldSpec
	ElementType, KeyType, ValueType, SQLType *typeSpec
}

func (t *typeSpec) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.Type)
	}
	type plain typeSpec
	return json.Unmarshal(text, (*plain)(t))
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
	if err := jsondoc.Check(h.metadata.SchemaString); err != nil { // which bounds how often a typeSpec's text is parsed
		return nil, err
	}
	var spec typeSpec
	if err := json.Unmarshal([]byte(h.metadata.SchemaString), &spec); err != nil {
		return nil, err
	}
	if spec.Type != "struct" {
		return nil, errors.New("it is not a struct")
	}
	all, id, err := b.build(&spec, 0)
	if err != nil {
		return nil, err
	}
	s := &schema{
		arrow: arrow.NewSchema(all.Type.(*arrow.StructType).Fields(), nil), columns: all.fields,
		statsAsText: !strings.EqualFold(h.metadata.Configuration["delta.checkpoint.writeStatsAsJson"], "false"),
	}
	if b.mode != unmapped {
		s.ids = id.Fields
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
func (b schemaBuilder) build(spec *typeSpec, depth int) (f *field, id format.FieldID, err error) {
	switch {
	case spec == nil:
		return nil, id, errors.New("a type is missing")
	case depth > mostDepth:
		return nil, id, fmt.Errorf("%w: a schema that is nested over %d deep", format.ErrLimit, mostDepth)
	}
	f = &field{Field: arrow.Field{Nullable: true}}
	within := func(spec *typeSpec) arrow.DataType {
		inner, innerID, fault := b.build(spec, depth+1)
		if fault != nil {
			err = fault
			return arrow.Null
		}
		id.Fields = append(id.Fields, innerID)
		return inner.Type
	}
	switch spec.Type {
	case "struct":
		err = b.buildStruct(f, &id, spec.Fields, depth)
	case "array":
		f.Type = arrow.ListOfField(nullable("element", within(spec.ElementType)))
	case "map":
		f.Type = arrow.MapOf(within(spec.KeyType), within(spec.ValueType))
	case "udt":
		return b.build(spec.SQLType, depth+1)
	default:
		f.Type, err = namedType(spec.Type)
	}
	return f, id, err
}

func (b schemaBuilder) buildStruct(record *field, id *format.FieldID, specs []fieldSpec, depth int) error {
	fields, taken := make([]arrow.Field, len(specs)), map[string]bool{}
	for i, spec := range specs {
		f, inner, err := b.build(&spec.Type, depth+1)
		if err == nil {
			f.Name, f.physical, f.widened = spec.Name, spec.Name, len(spec.Metadata.TypeChanges) > 0
			err = b.mapField(f, &inner, spec)
		}
		for _, change := range spec.Metadata.TypeChanges {
			if err == nil && !widens(change.FromType, change.ToType) {
				err = fmt.Errorf("%w: a change of its type from %.40q to %.40q", format.ErrUnsupported, change.FromType, change.ToType)
			}
		}
		if err == nil && taken[f.Name] {
			err = errors.New("there are two of that name")
		}
		if err != nil {
			return fmt.Errorf("%q: %w", spec.Name, err)
		}
		fields[i], taken[f.Name] = f.Field, true
		record.fields, id.Fields = append(record.fields, f), append(id.Fields, inner)
	}
	record.Type = arrow.StructOf(fields...)
	return nil
}

func (b schemaBuilder) mapField(f *field, id *format.FieldID, spec fieldSpec) error {
	switch {
	case b.mode == unmapped:
		return nil
	case spec.Metadata.Physical == "":
		return errors.New("column mapping gives it no physical name")
	case b.mode == mappedByName:
		id.ByName = true
	case spec.Metadata.ID == nil:
		return errors.New("column mapping gives it no id")
	default:
		id.ID = *spec.Metadata.ID
	}
	f.physical = spec.Metadata.Physical
	id.Name, id.StoredAs = f.Name, []string{f.physical}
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

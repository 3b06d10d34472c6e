package iceberg

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// firstPartitionID starts the ids that version 1 leaves unsaid.
const firstPartitionID = 1000

type specJSON struct {
	ID     int32                `json:"spec-id"`
	Fields []partitionFieldJSON `json:"fields"`
}

type partitionFieldJSON struct {
	ID        *int32 `json:"field-id"`
	SourceID  *int32 `json:"source-id"` // a transform of several columns has none
	Transform string `json:"transform"`
}

// A spec is one way in which a table is, or was, partitioned.
type spec struct {
	id     int32
	fields []partitionField
}

type partitionField struct {
	transform
	name    string // in a partition as it is decoded
	source  *field // nil if it is not known
	current bool   // the schema that is read has its source
}

func (m *metadata) specs(s *schema) map[int32]*spec {
	specs := map[int32]*spec{}
	for _, written := range m.Specs {
		sp := &spec{id: written.ID}
		for i, w := range written.Fields {
			f := partitionField{name: partitionName(firstPartitionID + i)}
			if w.ID != nil {
				f.name = partitionName(int(*w.ID))
			}
			if w.SourceID != nil {
				f.source, f.current = s.find(*w.SourceID), s.byID[*w.SourceID] != nil
			}
			if f.source != nil && f.source.isFlat() {
				f.transform = parseTransform(w.Transform, f.source.arrow.Type)
			} else {
				f.transform = parseTransform(w.Transform, arrow.Null)
			}
			sp.fields = append(sp.fields, f)
		}
		specs[sp.id] = sp
	}
	return specs
}

func partitionName(id int) string { return "p" + strconv.Itoa(id) }

// isKey reports whether the field's value is that of a column in each of a file's rows.
func (f partitionField) isKey() bool {
	return f.current && f.kind == identity && f.source.parent == nil
}

func (s *spec) hasKey(column *field) bool {
	return slices.ContainsFunc(s.fields, func(f partitionField) bool { return f.source == column && f.isKey() })
}

func (s *spec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.fields, func(f partitionField) bool { return f.kind != void })
}

// A partitionKey is equal for the files of one spec and one partition.
type partitionKey string

// appendPartition appends the key of a partition, as a manifest has it. A promoted type does not change it.
func (s *spec) appendPartition(key []byte, values map[string]any) []byte {
	key = strconv.AppendInt(key, int64(s.id), 10)
	for _, f := range s.fields {
		value := values[f.name]
		if raw, ok := value.([]byte); ok && f.result.ID() == arrow.DECIMAL128 {
			value = decodeDecimal(raw)
		}
		key = appendKeyPart(append(key, '/'), value)
	}
	return key
}

func appendKeyPart(key []byte, value any) []byte {
	switch v := value.(type) {
	case int32:
		return strconv.AppendInt(key, int64(v), 10)
	case int64:
		return strconv.AppendInt(key, v, 10)
	case float32:
		return strconv.AppendFloat(key, float64(v), 'b', -1, 64)
	case float64:
		return strconv.AppendFloat(key, v, 'b', -1, 64)
	case string:
		return append(append(strconv.AppendInt(key, int64(len(v)), 10), ':'), v...)
	case []byte:
		return append(append(strconv.AppendInt(key, int64(len(v)), 10), ':'), v...)
	}
	return fmt.Append(key, value)
}

// valuesOf returns a partition's values in the types of the transforms' results; nil for one that says nothing.
func (s *spec) valuesOf(written map[string]any) ([]any, error) {
	values := make([]any, len(s.fields))
	for i, f := range s.fields {
		if f.kind == void || f.kind == unknownTransform {
			continue
		}
		value, ok := written[f.name]
		if value != nil {
			values[i] = fromAvro(value, f.result)
		}
		if !ok || value != nil && values[i] == nil {
			return nil, corruptf("a file's partition has no value that suits the column %.80q", f.source.path)
		}
	}
	return values, nil
}

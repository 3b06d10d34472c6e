package ipcmeta

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/dsscan/dsscan/format"
)

// A Node holds what an arrow.Field does not: the id of its dictionary, if its type has one.
// Children follow the fields of its type, or of its dictionary's values.
type Node struct {
	DictionaryID int64
	Children     []Node
}

const (
	maxDepth = 64

	typeTimestamp, timestampZone = 10, 1
	typeUnion, unionTypeIDs      = 14, 1
)

var errSchema = fmt.Errorf("%w: the Arrow schema is damaged", format.ErrCorrupt)

// DecodeSchema decodes one encapsulated schema message.
func DecodeSchema(message []byte) (*arrow.Schema, error) {
	if len(message) >= 4 && le.Uint32(message) == Continuation {
		message = message[4:]
	}
	if len(message) < 4 {
		return nil, errSchema
	}
	root := RootTable(message[4:])
	if root.Number(MessageKind, 1) != KindSchema {
		return nil, errSchema
	}
	schema, _, err := Schema(root.Table(MessageHeader))
	return schema, err
}

// Schema decodes a Schema table, and returns a Node for each of its fields.
//
// arrow-go does the decoding, but allocates whatever a vector claims to hold, and follows tables
// that share their children as if they did not. So the tables are measured first.
func Schema(t Table) (*arrow.Schema, []Node, error) {
	if t.Number(schemaEndianness, 2) != 0 && !t.Damaged() {
		return nil, nil, fmt.Errorf("%w: big-endian Arrow data", format.ErrUnsupported)
	}
	m := measurer{budget: 16*len(t.bytes) + 1<<16}
	m.metadata(t, schemaMetadata)
	nodes := m.fields(t, schemaFields, maxDepth)
	if m.budget < 0 || t.Damaged() || !t.Present() {
		return nil, nil, errSchema
	}
	b := flatbuffers.NewBuilder(len(t.bytes) + 64)
	schema, err := decodeByArrow(b, Embed(b, t))
	if err != nil { // which is often a recovered panic, and tells a user nothing
		return nil, nil, fmt.Errorf("%w, or %s has an unknown type; write or copy the file again", errSchema, undecodable(t))
	}
	if err := checkFields(schema.Fields(), nodes); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errSchema, err)
	}
	return schema, nodes, nil
}

// undecodable names the first column that arrow-go cannot decode by itself.
func undecodable(t Table) string {
	const mostBytes = 64 << 20 // each try copies the document
	tried := 0
	for field := range t.tables(schemaFields) {
		tried += len(t.bytes)
		if tried > mostBytes {
			break
		}
		b := flatbuffers.NewBuilder(len(t.bytes) + 128)
		fields := b.CreateVectorOfTables([]flatbuffers.UOffsetT{Embed(b, field)})
		b.StartObject(schemaFields + 1)
		b.PrependUOffsetTSlot(schemaFields, fields, 0)
		if _, err := decodeByArrow(b, b.EndObject()); err != nil {
			return fmt.Sprintf("column %.100q", field.Packed(fieldName, 1))
		}
	}
	return "a column"
}

// decodeByArrow finishes a message around a Schema table, and has arrow-go decode it.
func decodeByArrow(b *flatbuffers.Builder, schema flatbuffers.UOffsetT) (*arrow.Schema, error) {
	message := FinishMessage(b, KindSchema, schema, 0)
	stream := append(le.AppendUint32(le.AppendUint32(nil, Continuation), uint32(len(message))), message...)
	r, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema(), nil
}

// A measurer spends a budget on about the bytes that decoding will allocate.
type measurer struct{ budget int }

const entryCost = 64

func (m *measurer) metadata(t Table, field int) {
	for pair := range t.tables(field) {
		m.budget -= entryCost + len(pair.Packed(0, 1)) + len(pair.Packed(1, 1))
		if m.budget < 0 {
			return
		}
	}
}

func (m *measurer) fields(t Table, field, depth int) (nodes []Node) {
	for f := range t.tables(field) {
		m.budget -= entryCost + len(f.Packed(fieldName, 1))
		switch f.Number(fieldKind, 1) {
		case typeTimestamp:
			m.budget -= len(f.Table(fieldType).Packed(timestampZone, 1))
		case typeUnion:
			m.budget -= len(f.Table(fieldType).Packed(unionTypeIDs, 4))
		}
		m.metadata(f, fieldMetadata)
		if m.budget < 0 || depth == 0 {
			m.budget = -1
			return nil
		}
		nodes = append(nodes, Node{f.Table(fieldDictionary).Number(DictionaryID, 8), m.fields(f, fieldChildren, depth-1)})
	}
	return nodes
}

func checkFields(fields []arrow.Field, nodes []Node) error {
	if len(fields) != len(nodes) {
		return errors.New("a type has the wrong number of children")
	}
	for i, field := range fields {
		if err := checkType(field.Type, nodes[i]); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

func checkType(t arrow.DataType, node Node) error {
	const maxScale, maxWidth = 1000, 1 << 28
	valid := t != nil
	switch t := t.(type) {
	case arrow.ExtensionType:
		return checkType(t.StorageType(), node)
	case *arrow.DictionaryType:
		if t.IndexType == nil || !arrow.IsInteger(t.IndexType.ID()) {
			return errors.New("its dictionary's indices are not integers")
		}
		return checkType(t.ValueType, node)
	case arrow.DecimalType:
		digits := map[int]int32{32: 9, 64: 18, 128: 38, 256: 76}[t.BitWidth()]
		valid = t.GetPrecision() >= 1 && t.GetPrecision() <= digits && t.GetScale() >= -maxScale && t.GetScale() <= maxScale
	case *arrow.FixedSizeBinaryType:
		valid = t.ByteWidth > 0 && t.ByteWidth <= maxWidth
	case arrow.TemporalWithUnit:
		valid = t.TimeUnit() >= arrow.Second && t.TimeUnit() <= arrow.Nanosecond
	case *arrow.FixedSizeListType:
		valid = t.Len() >= 0
	}
	if !valid {
		return errors.New("its type has an impossible parameter")
	}
	if nested, ok := t.(arrow.NestedType); ok {
		return checkFields(nested.Fields(), node.Children)
	}
	return nil
}

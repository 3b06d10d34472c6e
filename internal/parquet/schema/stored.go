package schema

import (
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

const storedSchemaKey = "ARROW:schema"

// applyStored gives the columns what only the writer's Arrow schema records: time zones,
// dictionaries, large layouts and field metadata. It returns the file's other metadata.
// The stored schema is advice: where it is unreadable or does not fit, the Parquet types stand.
func applyStored(columns []*Node, encoded []byte) arrow.Metadata {
	allKeys, allValues := meta.DecodeKeyValues(encoded)
	var keys, values []string
	for i, key := range allKeys {
		if key != storedSchemaKey {
			keys, values = append(keys, key), append(values, allValues[i])
		} else if stored := decodeStored(allValues[i]); stored != nil && stored.NumFields() == len(columns) {
			for i, node := range columns {
				node.adopt(stored.Field(i))
			}
		}
	}
	return arrow.NewMetadata(keys, values)
}

func decodeStored(text string) *arrow.Schema {
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		if message, err = base64.RawStdEncoding.DecodeString(text); err != nil {
			return nil
		}
	}
	stored, err := ipcmeta.DecodeSchema(message)
	if err != nil {
		return nil
	}
	return stored
}

func (n *Node) adopt(stored arrow.Field) {
	// Runs and dictionaries of nested values are read plain, but what they hold keeps its type.
	if n.Leaf == nil || stored.Type.ID() == arrow.RUN_END_ENCODED {
		stored.Type = column.Decoded(stored.Type)
	}
	if extension, ok := stored.Type.(arrow.ExtensionType); ok {
		stored.Type = extension.StorageType()
		stored.Metadata = withExtension(stored.Metadata, extension.ExtensionName(), extension.Serialize())
	}
	if stored.Metadata.Len() > 0 {
		name, marked := n.Field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		n.Field.Metadata = stored.Metadata
		if marked && stored.Metadata.FindKey(ipc.ExtensionTypeKeyName) < 0 {
			n.Field.Metadata = withExtension(stored.Metadata, name, "")
		}
	}
	if n.Leaf != nil {
		n.Field.Type, n.Leaf.recorded = n.Leaf.adopt(stored.Type), column.Decoded(stored.Type)
		return
	}
	if nested, ok := stored.Type.(arrow.NestedType); ok && nested.NumFields() == len(n.Children) {
		for i, field := range nested.Fields() {
			n.Children[i].adopt(field)
		}
	}
	n.rebuildType(stored.Type)
}

// rebuildType makes the type of a struct, map or list from its children. A list gets the layout of like.
func (n *Node) rebuildType(like arrow.DataType) {
	switch n.Field.Type.ID() {
	case arrow.STRUCT:
		n.Field.Type = arrow.StructOf(fieldsOf(n.Children)...)
	case arrow.MAP:
		n.Field.Type = mapType(n.Children[0])
	default:
		n.Field.Type = listLike(like, n.Children[0].Field)
	}
}

func listLike(stored arrow.DataType, item arrow.Field) arrow.DataType {
	switch stored := stored.(type) {
	case *arrow.LargeListType:
		return arrow.LargeListOfField(item)
	case *arrow.FixedSizeListType:
		if stored.Len() > 0 {
			return arrow.FixedSizeListOfField(stored.Len(), item)
		}
	}
	return arrow.ListOfField(item)
}

// adopt returns the type of the leaf's arrays, given the stored one.
func (l *Leaf) adopt(stored arrow.DataType) arrow.DataType {
	isText, isBinary := l.Storage.ID() == arrow.STRING, l.Storage.ID() == arrow.BINARY
	switch stored := stored.(type) {
	case *arrow.DictionaryType:
		// Arrow's own readers, too, restore a dictionary only for text and binary.
		values := l.adopt(stored.ValueType)
		if !isText && !isBinary {
			return values
		}
		return &arrow.DictionaryType{IndexType: stored.IndexType, ValueType: l.Storage, Ordered: stored.Ordered}
	case *arrow.LargeStringType, *arrow.StringViewType:
		if isText {
			return stored
		}
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		if isBinary {
			return stored
		}
	case *arrow.TimestampType:
		own, ok := l.Storage.(*arrow.TimestampType)
		if ok && stored.TimeZone != "" && (own.TimeZone != "" || l.Physical == meta.Int96) {
			l.Storage = &arrow.TimestampType{Unit: own.Unit, TimeZone: stored.TimeZone}
		}
	case *arrow.DurationType:
		if l.Storage.ID() == arrow.INT64 {
			l.Storage = stored
		}
	case arrow.DecimalType:
		own, ok := l.Storage.(arrow.DecimalType)
		if ok && own.GetPrecision() == stored.GetPrecision() && own.GetScale() == stored.GetScale() {
			l.Storage = stored
		}
	}
	return l.Storage
}

package parquet

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

const arrowSchemaKey = "ARROW:schema"

// footerSchema returns the schema with the caller's metadata added, and other tools' made true.
func footerSchema(schema *arrow.Schema, extra map[string]string) (*arrow.Schema, error) {
	if _, ok := extra[arrowSchemaKey]; ok {
		return nil, fmt.Errorf("the metadata key %q is the writer's own", arrowSchemaKey)
	}
	schema = foreign.Fitted(schema)
	all := schema.Metadata().ToMap()
	maps.Copy(all, extra)
	fields := foreign.Definitions(foreign.DistinctIDs(schema.Fields()), all)
	return column.SchemaLike(schema, fields, arrow.MetadataFrom(all)), nil
}

// footerMetadata returns the keys and values, and then the Arrow schema, which keeps
// what Parquet's types do not: time zones, dictionaries, durations and fields' metadata.
func footerMetadata(schema *arrow.Schema) ([]pq.KeyValue, error) {
	all := schema.Metadata().ToMap()
	delete(all, arrowSchemaKey)
	var pairs []pq.KeyValue
	for _, key := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, pq.KeyValue{Key: key, Value: all[key]})
	}

	var stream bytes.Buffer
	fields := foreign.Recorded(ipcmeta.MapByField(schema.Fields(), asRecorded))
	if err := ipc.NewWriter(&stream, ipc.WithSchema(column.SchemaLike(schema, fields, arrow.MetadataFrom(all)))).Close(); err != nil {
		return nil, err
	}
	const endOfStream = 8
	message := stream.Bytes()[:stream.Len()-endOfStream]
	return append(pairs, pq.KeyValue{Key: arrowSchemaKey, Value: base64.StdEncoding.EncodeToString(message)}), nil
}

// asRecorded leaves out of a type what the file does not keep, so that no reader relies on it.
func asRecorded(field arrow.Field) arrow.DataType {
	switch t := field.Type.(type) {
	case *arrow.RunEndEncodedType:
		return asRecorded(arrow.Field{Type: t.Encoded()})
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time32ms
	case *arrow.Date64Type:
		return arrow.FixedWidthTypes.Date32
	case *arrow.ListViewType, *arrow.LargeListViewType:
		return arrow.ListOfField(t.(arrow.ListLikeType).ElemField())
	case *arrow.DictionaryType:
		values := asRecorded(arrow.Field{Type: column.Decoded(t)})
		id := values.ID()
		if !arrow.IsBaseBinary(id) && id != arrow.STRING_VIEW && id != arrow.BINARY_VIEW {
			return values
		}
		// A row group's dictionary has the values of many batches, in the order of their rows.
		// Polars needs an Enum's codes as they are, and its values are a fixed list.
		codes := t.IndexType
		if hasNarrowCodes(t) && !foreign.IsPolarsCategories(field) {
			codes = arrow.PrimitiveTypes.Int32
		}
		return &arrow.DictionaryType{IndexType: codes, ValueType: values}
	}
	return field.Type
}

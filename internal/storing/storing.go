// Package storing carries what a struct's tags ask of a Parquet file, and an Arrow type cannot say,
// to the writer. It travels in the schema's metadata, which the writer leaves out of the file.
package storing

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// MetadataKey is the key of a schema's metadata that holds its [Choices]. It must not start with
// "dsscan:", since a dataset's writer drops such keys as the records of an earlier write.
const MetadataKey = "dsscan/storing"

// Choices says how to store a field. The zero value leaves all to the writer.
type Choices struct {
	Codec    string // as in a tag, such as "zstd"
	Encoding string // "plain", "dict", "delta" or "split"

	Enum       bool // text is marked as an enum
	FixedBytes bool // a decimal is big-endian bytes, however few its digits
	UTC        bool // a time of day is marked as adjusted to UTC
	Repeated   bool // a list is a repeated field, with no groups around it

	// Parts is by the names of the fields below: a list's is "element", and a map's are "key" and "value".
	Parts map[string]Choices
}

// Metadata returns the metadata for a schema whose columns are c's parts.
func (c Choices) Metadata() arrow.Metadata {
	text, _ := json.Marshal(c) // all its types can be marshalled
	return arrow.NewMetadata([]string{MetadataKey}, []string{string(text)})
}

// Of returns the choices in a schema's metadata, if any.
func Of(schema *arrow.Schema) (c Choices, err error) {
	if text, ok := schema.Metadata().GetValue(MetadataKey); ok {
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			return c, fmt.Errorf("the metadata key %q is the writer's own: %w", MetadataKey, err)
		}
	}
	return c, nil
}

package cell

import (
	"encoding/hex"

	"github.com/apache/arrow-go/v18/arrow"
)

// As files are read, a UUID is 16 plain bytes, and only its field's metadata says what they are.
const (
	extensionKey  = "ARROW:extension:name"
	uuidExtension = "arrow.uuid"
)

// UUIDMark returns the metadata of a field of UUIDs.
func UUIDMark() arrow.Metadata { return extensionMark(uuidExtension) }

func extensionMark(name string) arrow.Metadata {
	return arrow.NewMetadata([]string{extensionKey, "ARROW:extension:metadata"}, []string{name, ""})
}

// UUIDField returns a field of UUIDs that has no name.
func UUIDField() arrow.Field {
	return arrow.Field{Type: &arrow.FixedSizeBinaryType{ByteWidth: 16}, Nullable: true, Metadata: UUIDMark()}
}

// FitsUUID reports whether a type is that of a UUID's bytes.
func FitsUUID(t arrow.DataType) bool {
	fixed, ok := Plain(t).(*arrow.FixedSizeBinaryType)
	return ok && fixed.ByteWidth == 16
}

// IsUUID reports whether a field holds UUIDs, by its type or by its [UUIDMark].
func IsUUID(field arrow.Field) bool {
	return FitsUUID(field.Type) && extensionName(field) == uuidExtension
}

func extensionName(field arrow.Field) string {
	if t, ok := field.Type.(arrow.ExtensionType); ok {
		return t.ExtensionName()
	}
	name, _ := field.Metadata.GetValue(extensionKey)
	return name
}

// AppendUUID spells 16 bytes in the usual five groups.
func AppendUUID(dst, value []byte) []byte {
	for i := range value {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, value[i:i+1])
	}
	return dst
}

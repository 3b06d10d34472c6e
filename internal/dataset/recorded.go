package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// What Write records in each file's metadata. Every later release must read it: see testdata/v1.
const (
	// OwnPrefix is reserved, so that a later release can add entries. Unknown ones are ignored.
	OwnPrefix = "dsscan:"
	// VersionEntry changes only for a file that an earlier release would misread.
	VersionEntry  = drift.VersionEntry
	storedVersion = "1"
	KeysEntry     = OwnPrefix + "keys"
)

func IsOwnEntry(name string) bool { return strings.HasPrefix(name, OwnPrefix) }

// WithOwnEntries returns the metadata of a new file, which drops what was recorded of its source.
func WithOwnEntries(source arrow.Metadata, keys []arrow.Field) arrow.Metadata {
	entries := source.ToMap()
	maps.DeleteFunc(entries, func(name, _ string) bool { return IsOwnEntry(name) })
	entries[VersionEntry] = storedVersion
	if len(keys) > 0 {
		entries[KeysEntry] = cell.FieldsText(keys)
	}
	return arrow.MetadataFrom(entries)
}

func withoutOwnEntries(m arrow.Metadata) arrow.Metadata {
	if !slices.ContainsFunc(m.Keys(), IsOwnEntry) {
		return m
	}
	var names, values []string
	for i, name := range m.Keys() {
		if !IsOwnEntry(name) {
			names, values = append(names, name), append(values, m.Values()[i])
		}
	}
	return arrow.NewMetadata(names, values)
}

// CheckVersion passes the files of other writers, which record none.
func CheckVersion(path string, stored *arrow.Schema) error {
	version, ok := stored.Metadata().GetValue(VersionEntry)
	if !ok || version == storedVersion {
		return nil
	}
	return &format.Error{Path: path, Err: fmt.Errorf("%w: a newer dsscan wrote it (%s is %.20q, and this one reads %s); upgrade dsscan",
		format.ErrUnsupported, VersionEntry, version, storedVersion)}
}

// RecordedKeys returns the keys with their types, or nil if the file records none.
func RecordedKeys(stored *arrow.Schema) ([]arrow.Field, error) {
	text, _ := stored.Metadata().GetValue(KeysEntry)
	keys, err := cell.ParseFields(text)
	if err != nil {
		return nil, fmt.Errorf("%w: the keys' types under %s: %w", format.ErrUnsupported, KeysEntry, err)
	}
	return keys, nil
}

package hive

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
	// ownPrefix is reserved, so that a later release can add entries. Unknown ones are ignored.
	ownPrefix = "dsscan:"
	// versionEntry changes only for a file that an earlier release would misread.
	versionEntry  = drift.VersionEntry
	storedVersion = "1"
	keysEntry     = ownPrefix + "keys"
)

func isOwnEntry(name string) bool { return strings.HasPrefix(name, ownPrefix) }

// withOwnEntries returns the metadata of a new file, which drops what was recorded of its source.
func withOwnEntries(source arrow.Metadata, keys []arrow.Field) arrow.Metadata {
	entries := source.ToMap()
	maps.DeleteFunc(entries, func(name, _ string) bool { return isOwnEntry(name) })
	entries[versionEntry] = storedVersion
	if len(keys) > 0 {
		entries[keysEntry] = cell.FieldsText(keys)
	}
	return arrow.MetadataFrom(entries)
}

func withoutOwnEntries(m arrow.Metadata) arrow.Metadata {
	if !slices.ContainsFunc(m.Keys(), isOwnEntry) {
		return m
	}
	var names, values []string
	for i, name := range m.Keys() {
		if !isOwnEntry(name) {
			names, values = append(names, name), append(values, m.Values()[i])
		}
	}
	return arrow.NewMetadata(names, values)
}

// checkVersion passes the files of other writers, which record none.
func checkVersion(path string, stored *arrow.Schema) error {
	version, ok := stored.Metadata().GetValue(versionEntry)
	if !ok || version == storedVersion {
		return nil
	}
	return &format.Error{Path: path, Err: fmt.Errorf("%w: a newer dsscan wrote it (%s is %.20q, and this one reads %s); upgrade dsscan",
		format.ErrUnsupported, versionEntry, version, storedVersion)}
}

// recordedKeys returns the keys with their types, or nil if the file records none.
func recordedKeys(stored *arrow.Schema) ([]arrow.Field, error) {
	text, _ := stored.Metadata().GetValue(keysEntry)
	keys, err := cell.ParseFields(text)
	if err != nil {
		return nil, fmt.Errorf("%w: the keys' types under %s: %w", format.ErrUnsupported, keysEntry, err)
	}
	return keys, nil
}

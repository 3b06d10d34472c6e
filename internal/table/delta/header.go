package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/table"
)

// A header is the actions that are not about data files.
type header struct {
	protocol *protocol
	metadata *metadata
	commit   *commitInfo
	sidecars []sidecar
}

type protocol struct {
	MinReaderVersion               int
	ReaderFeatures, WriterFeatures []string
}

type metadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

// A commitInfo may hold any JSON.
type commitInfo struct{ InCommitTimestamp, Operation json.RawMessage }

type sidecar struct {
	Path        string
	SizeInBytes int64
}

// headerActions are the names of a header's actions that decide what a version holds.
var headerActions = []string{"protocol", "metaData", "sidecar"}

// add takes an action of any kind, as JSON.
func (h *header) add(action string, value []byte) (err error) {
	var newer header
	switch action {
	case "protocol":
		err = json.Unmarshal(value, &newer.protocol)
	case "metaData":
		err = json.Unmarshal(value, &newer.metadata)
	case "commitInfo":
		_ = json.Unmarshal(value, &newer.commit) // what is no object says nothing
	case "sidecar":
		var file *sidecar
		if err = json.Unmarshal(value, &file); file != nil {
			newer.sidecars = []sidecar{*file}
		}
	}
	if err != nil {
		return fmt.Errorf("its %s action: %w", action, err)
	}
	h.overlay(newer)
	return nil
}

func (h *header) overlay(newer header) {
	h.protocol, h.metadata, h.commit = cmp.Or(newer.protocol, h.protocol), cmp.Or(newer.metadata, h.metadata), cmp.Or(newer.commit, h.commit)
	h.sidecars = append(h.sidecars, newer.sidecars...)
}

// readerFeatures are those that are understood, also under the names that they had as previews.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck", "variantShredding", "variantType",
}

// check fails unless this package can read the table.
func (h *header) check(path string) error {
	switch version := h.protocol.MinReaderVersion; {
	case version < 1:
		return table.Corruptf(path, "its protocol has the reader version %d", version)
	case version > 3:
		return table.Unsupportedf(path, "Delta's reader version %d; the latest known is 3", version)
	}
	for _, feature := range h.protocol.ReaderFeatures {
		switch name := strings.TrimSuffix(feature, "-preview"); {
		case name == "catalogManaged" || name == "catalogOwned":
			return table.Unsupportedf(path, "Delta's reader feature %q: only the table's catalog knows its latest commits", feature)
		case !slices.Contains(readerFeatures, name):
			return table.Unsupportedf(path, "Delta's reader feature %q", feature)
		}
	}
	if provider := h.metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return table.Unsupportedf(path, "a Delta table of %q files", provider)
	}
	return nil
}

// mapping returns the mode of column mapping, whose property counts only under a protocol that has it.
func (h *header) mapping() string {
	if h.protocol.MinReaderVersion != 2 && !slices.Contains(h.protocol.ReaderFeatures, "columnMapping") {
		return unmapped
	}
	return cmp.Or(strings.ToLower(h.metadata.Configuration["delta.columnMapping.mode"]), unmapped)
}

package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/table"
)

const (
	noSnapshot        = -1
	newestVersion     = 3
	mostMetadataBytes = 256 << 20 // decompressed
)

var errTooMuchMetadata = fmt.Errorf("%w: the table's metadata takes over 256 MiB", format.ErrLimit)

// metadata is what a reader needs of a *.metadata.json.
type metadata struct {
	path string // for messages

	FormatVersion     int          `json:"format-version"`
	Location          string       `json:"location"`
	LastUpdated       int64        `json:"last-updated-ms"`
	CurrentSchemaID   int32        `json:"current-schema-id"`
	Schemas           []schemaJSON `json:"schemas"`
	Specs             []specJSON   `json:"partition-specs"`
	CurrentSnapshotID *snapshotID  `json:"current-snapshot-id"`
	Snapshots         []snapshot   `json:"snapshots"`
	Properties        struct {
		NameMapping string `json:"schema.name-mapping.default"`
	} `json:"properties"`
	SnapshotLog []struct {
		ID   snapshotID `json:"snapshot-id"`
		Time int64      `json:"timestamp-ms"`
	} `json:"snapshot-log"`
	MetadataLog []struct {
		File string `json:"metadata-file"`
	} `json:"metadata-log"`

	// Version 1 may have these in place of the lists.
	Schema *schemaJSON          `json:"schema"`
	Spec   []partitionFieldJSON `json:"partition-spec"`
}

type snapshot struct {
	ID           snapshotID  `json:"snapshot-id"`
	Parent       *snapshotID `json:"parent-snapshot-id"`
	Time         int64       `json:"timestamp-ms"`
	SchemaID     *int32      `json:"schema-id"`
	ManifestList string      `json:"manifest-list"`
	Manifests    []string    `json:"manifests"` // in version 1, in place of the list
	KeyID        string      `json:"key-id"`
	Summary      struct {
		Operation  string `json:"operation"`
		AddedFiles any    `json:"added-data-files"`
	} `json:"summary"`
}

// A snapshotID wraps around if it was written without a sign.
type snapshotID int64

func (id *snapshotID) UnmarshalJSON(text []byte) error {
	var unsigned uint64
	if json.Unmarshal(text, &unsigned) != nil {
		return json.Unmarshal(text, (*int64)(id))
	}
	*id = snapshotID(unsigned)
	return nil
}

func readMetadata(ctx context.Context, root *table.Root, path string) (*metadata, error) {
	content, err := root.ReadFile(ctx, path, -1)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(io.LimitReader(r, mostMetadataBytes+1))
		}
		if err != nil {
			return nil, table.Corruptf(path, "cannot decompress it: %v", err)
		}
	}
	if !parseName(filepath.Base(path)).isUsual() && !bytes.Contains(content, []byte(`"format-version"`)) {
		return nil, notATable(path) // but other JSON, with such a name
	}
	return parseMetadata(path, content)
}

func parseMetadata(path string, content []byte) (*metadata, error) {
	if len(content) > mostMetadataBytes {
		return nil, inFile(path, errTooMuchMetadata)
	}
	m := &metadata{path: path}
	err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), m)
	switch {
	case m.FormatVersion > newestVersion:
		return nil, table.Unsupportedf(path, "Iceberg's format version %d", m.FormatVersion)
	case err != nil:
		return nil, table.Corruptf(path, "it is not an Iceberg table's metadata: %.200v", err)
	case m.FormatVersion < 1:
		return nil, table.Corruptf(path, "it is not an Iceberg table's metadata: it has no format-version")
	}
	if len(m.Schemas) == 0 && m.Schema != nil {
		m.Schemas, m.CurrentSchemaID = []schemaJSON{*m.Schema}, m.Schema.ID
	}
	if len(m.Specs) == 0 {
		m.Specs = []specJSON{{Fields: m.Spec}}
	}
	return m, nil
}

// snapshotFor returns the snapshot that the options ask for, or nil for a table that has none, and its history.
func (m *metadata) snapshotFor(opts table.Options) (*snapshot, []table.Commit, error) {
	byID := make(map[snapshotID]*snapshot, len(m.Snapshots))
	for i := range m.Snapshots {
		byID[m.Snapshots[i].ID] = &m.Snapshots[i]
	}
	var log []table.Commit
	for _, entry := range m.SnapshotLog {
		log = append(log, commitOf(entry.ID, entry.Time, byID[entry.ID]))
	}
	var id snapshotID
	switch {
	case opts.Version != nil && *opts.Version == noSnapshot:
		return nil, nil, nil
	case opts.Version != nil:
		id = snapshotID(*opts.Version)
	case !opts.AsOf.IsZero():
		if len(log) == 0 {
			return nil, nil, m.noVersionf("the table has no snapshot-log, which tells what was current at a time")
		}
		first := log[0].Time
		log = upToLast(log, func(c table.Commit) bool { return !c.Time.After(opts.AsOf) })
		if len(log) == 0 {
			return nil, nil, m.noVersionf("the table's oldest snapshot is of %s", first.Format(time.RFC3339Nano))
		}
		id = snapshotID(log[len(log)-1].Version)
	case m.CurrentSnapshotID == nil || *m.CurrentSnapshotID == noSnapshot:
		return nil, nil, nil
	default:
		id = *m.CurrentSnapshotID
		if byID[id] == nil {
			return nil, nil, table.Corruptf(m.path, "it lacks its current snapshot, %d", id)
		}
	}
	at := byID[id]
	if at == nil {
		return nil, nil, m.noVersionf("the table has no snapshot %d, or it has expired", id)
	}
	log = upToLast(log, func(c table.Commit) bool { return c.Version == int64(id) })
	if len(log) == 0 { // it never was current, as on a branch
		log = ancestry(at, byID)
	}
	return at, log, nil
}

func (m *metadata) noVersionf(message string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", m.path, table.ErrNoVersion, fmt.Sprintf(message, args...))
}

// commitOf takes a nil snapshot for one that has expired.
func commitOf(id snapshotID, millis int64, s *snapshot) table.Commit {
	c := table.Commit{Version: int64(id), Time: time.UnixMilli(millis).UTC()}
	if s != nil {
		c.Operation = s.Summary.Operation
	}
	return c
}

func upToLast(log []table.Commit, wanted func(table.Commit) bool) []table.Commit {
	for len(log) > 0 && !wanted(log[len(log)-1]) {
		log = log[:len(log)-1]
	}
	return log
}

// ancestry ends with the snapshot. Parents that form a circle cannot make it longer than the table's list.
func ancestry(s *snapshot, byID map[snapshotID]*snapshot) (line []table.Commit) {
	for s != nil && len(line) < len(byID) {
		line = append(line, commitOf(s.ID, s.Time, s))
		if s.Parent == nil {
			break
		}
		s = byID[*s.Parent]
	}
	slices.Reverse(line)
	return line
}

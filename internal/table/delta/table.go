// Package delta reads the log of a Delta table, as its PROTOCOL.md describes it.
//
// Open finds the log's files that make up one version (segment.go), and in them its protocol and its
// schema. It keeps no list of data files. Each query replays the segment (replay.go), from JSON (commit.go)
// and from Parquet (checkpoint.go), and keeps only the files that its filter wants (sieve.go).
package delta

import (
	"context"
	"encoding/json"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/table"
)

// A Table is one version. It never changes, and is safe for concurrent use.
type Table struct {
	*table.Dataset
	log    *logDir
	state  *state
	schema *schema
}

// A state is the opened files of a segment, and what they say of the table.
type state struct {
	version    int64
	commits    []*jsonFile // the oldest first; a checkpoint in JSON is read as one
	checkpoint []*parquetFile
	checksum   *checksum // nil if the version has none
	header
}

// Open reads a version's protocol and schema.
func Open(ctx context.Context, path string, opts table.Options) (*Table, error) {
	root, err := table.NewRoot(path, opts)
	if err != nil {
		return nil, err
	}
	t := new(Table)
	if t.log, err = listLog(ctx, root); err != nil {
		return nil, err
	}
	if t.state, err = t.log.open(ctx); err != nil {
		return nil, err
	}
	if err := t.state.check(root.Path); err != nil {
		return nil, err
	}
	if t.schema, err = newSchema(root.Path, t.state.header); err != nil {
		return nil, err
	}
	t.Dataset, err = table.NewDataset(root, t.schema.arrow, t.schema.keyNames(), t.selectFiles)
	return t, err
}

// open returns the state that the options ask for.
func (l *logDir) open(ctx context.Context) (*state, error) {
	if l.root.Version != nil {
		return l.stateAt(ctx, *l.root.Version)
	}
	latest, err := l.stateAt(ctx, l.latest)
	if err != nil || l.root.AsOf.IsZero() {
		return latest, err
	}
	version, err := l.versionAsOf(ctx, latest, l.root.AsOf)
	if err != nil || version == l.latest {
		return latest, err
	}
	return l.stateAt(ctx, version)
}

func (l *logDir) stateAt(ctx context.Context, version int64) (*state, error) {
	seg, err := l.segmentAt(version)
	if err != nil {
		return nil, err
	}
	s := &state{version: version}
	if s.commits, err = l.openJSON(ctx, seg.json); err != nil {
		return nil, err
	}
	pieces := cutJSON(s.commits)
	headers := make([]header, len(pieces))
	err = l.each(ctx, len(pieces), func(ctx context.Context, i int) error { return pieces[i].readHeader(ctx, &headers[i]) })
	if err != nil {
		return nil, err
	}
	for i, h := range headers {
		if pieces[i].version != seg.checkpoint {
			h.sidecars = nil
		}
		s.overlay(h)
	}
	if err := l.openCheckpoint(ctx, s, seg.parquet); err != nil {
		return nil, err
	}
	switch {
	case s.protocol == nil:
		return nil, table.Corruptf(l.path, "version %d has no protocol action", version)
	case s.metadata == nil:
		return nil, table.Corruptf(l.path, "version %d has no metaData action", version)
	}
	s.checksum, err = l.readChecksum(ctx, version)
	return s, err
}

// each runs tasks that mostly wait, if the table is in an object store.
func (l *logDir) each(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	return pipeline.Each(ctx, l.root.Store.Requests(l.root.Threads), n, func(ctx context.Context, _, i int) error { return task(ctx, i) })
}

// A checksum is what a version's .crc file says of its data files.
type checksum struct {
	Files *int64 `json:"numFiles"`
	Bytes *int64 `json:"tableSizeBytes"`
	path  string
}

// readChecksum passes over a file that does not parse, since writers add it after the commit and may fail to.
func (l *logDir) readChecksum(ctx context.Context, version int64) (*checksum, error) {
	file, ok := l.checksums[version]
	if !ok {
		return nil, nil
	}
	content, err := l.root.ReadFile(ctx, file.path, file.size)
	sum := &checksum{path: file.path}
	if err != nil || json.Unmarshal(content, sum) != nil || sum.Files == nil || sum.Bytes == nil {
		return nil, err
	}
	return sum, nil
}

func (c *checksum) verify(files, bytes int64) error {
	if c == nil || *c.Files == files && *c.Bytes == bytes {
		return nil
	}
	return table.Corruptf(c.path, "the version's checksum has %d files of %d bytes, but its log has %d of %d", *c.Files, *c.Bytes, files, bytes)
}

// Format implements [table.Table].
func (*Table) Format() string { return "Delta" }

// Version implements [table.Table].
func (t *Table) Version() int64 { return t.state.version }

// Is implements [fragment.Drafter].
func (t *Table) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(t) }

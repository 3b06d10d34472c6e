package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/avro"
)

// What a file holds. A manifest has either data, or deletes of both kinds.
const (
	contentData      = 0
	contentPositions = 1
	contentEquality  = 2
)

// What a snapshot did to an entry's file.
const (
	statusExisting = 0
	statusAdded    = 1
	statusDeleted  = 2
)

// A manifest is an entry of a manifest list. The tags here and below hold the specification's field ids; see [layout].
type manifest struct {
	Location      string         `avro:"f500"`
	Bytes         int64          `avro:"f501"`
	SpecID        int32          `avro:"f502"`
	AddedFiles    *int64         `avro:"f504"`
	ExistingFiles *int64         `avro:"f505"`
	Partitions    []fieldSummary `avro:"f507"`
	Sequence      int64          `avro:"f515"`
	Content       int32          `avro:"f517"`
	Key           []byte         `avro:"f519"`

	spec *spec // nil if only the manifest itself says
}

type fieldSummary struct {
	HasNull bool    `avro:"f509"`
	Lower   *[]byte `avro:"f510"`
	Upper   *[]byte `avro:"f511"`
	HasNaN  *bool   `avro:"f518"`
}

// files returns how many the manifest has that are not deleted, or -1.
func (m *manifest) files() int64 {
	if m.AddedFiles == nil || m.ExistingFiles == nil || *m.AddedFiles < 0 || *m.ExistingFiles < 0 {
		return -1
	}
	return *m.AddedFiles + *m.ExistingFiles
}

// An entry is a record of a manifest.
type entry struct {
	Status   int32    `avro:"f0"`
	File     dataFile `avro:"f2"`
	Sequence *int64   `avro:"f3"`
}

type dataFile struct {
	Location    string           `avro:"f100"`
	Format      string           `avro:"f101"`
	Partition   map[string]any   `avro:"f102"`
	Rows        int64            `avro:"f103"`
	Bytes       int64            `avro:"f104"`
	Nulls       []metric[int64]  `avro:"f110"`
	Lower       []metric[[]byte] `avro:"f125"`
	Upper       []metric[[]byte] `avro:"f128"`
	Key         []byte           `avro:"f131"`
	Content     int32            `avro:"f134"`
	EqualityIDs []int32          `avro:"f135"`
	NaNs        []metric[int64]  `avro:"f137"`
	Referenced  string           `avro:"f143"`
	Offset      *int64           `avro:"f144"`
	Length      *int64           `avro:"f145"`
}

type metric[T any] struct {
	Key   int32 `avro:"key"`
	Value T     `avro:"value"`
}

// sequence returns the data sequence number of an entry's file, which orders it among deletes.
func (e *entry) sequence(m *manifest) (int64, error) {
	switch {
	case e.Sequence != nil:
		return *e.Sequence, nil
	case e.Status == statusAdded || m.Sequence == 0:
		return m.Sequence, nil
	}
	return 0, corruptf("its entry for %.200q has no sequence number", e.File.Location)
}

// checkReadable fails unless the file is in a format, and not encrypted.
func (d *dataFile) checkReadable(path, format string) error {
	switch {
	case !strings.EqualFold(d.Format, format):
		return table.Unsupportedf(path, "a table's file in the format %.20q; only Parquet is read", strings.ToUpper(d.Format))
	case len(d.Key) > 0:
		return encrypted(path)
	}
	return nil
}

func encrypted(path string) error { return table.Unsupportedf(path, "an encrypted Iceberg table") }

// readManifestList leaves out the manifests that have only deleted files.
func (t *Table) readManifestList(ctx context.Context, meta *metadata, at *snapshot) (list []manifest, err error) {
	switch {
	case at.KeyID != "":
		return nil, encrypted(meta.path)
	case at.ManifestList == "" && at.Manifests == nil:
		return nil, table.Corruptf(meta.path, "its snapshot %d has no manifest list", at.ID)
	case at.ManifestList == "":
		for _, location := range at.Manifests {
			list = append(list, manifest{Location: location, Bytes: -1})
		}
		return list, nil
	}
	path, file, err := t.openAvro(ctx, at.ManifestList, -1)
	if err != nil {
		return nil, err
	}
	if added, _ := strconv.Atoi(fmt.Sprint(at.Summary.AddedFiles)); added > 0 && file.Records == 0 {
		return nil, table.Corruptf(path, "it is empty, though its snapshot added %d files", added)
	}
	layout, err := t.layouts.of(file, listLayout)
	if err != nil {
		return nil, inFile(path, err)
	}
	var m manifest
	listed := map[string]bool{}
	for _, part := range file.Parts(1) {
		err = cmp.Or(err, layout.each(part, &m, func() error {
			m.spec = t.specs[m.SpecID]
			switch {
			case m.spec == nil:
				return corruptf("it names the partition spec %d, which the table lacks", m.SpecID)
			case m.Content != contentData && m.Content != contentPositions:
				return table.Unsupportedf(path, "a manifest with the content %d", m.Content)
			case listed[m.Location]:
				return corruptf("it names %.200q twice", m.Location)
			case m.files() != 0:
				m = m.clone()
				list, listed[m.Location] = append(list, m), true
			}
			m = manifest{}
			return nil
		}))
	}
	slices.Reverse(list) // writers put the newest first
	return list, inFile(path, err)
}

// clone returns a manifest that shares no memory with the block that it came from.
func (m manifest) clone() manifest {
	m.Location, m.Key = strings.Clone(m.Location), slices.Clone(m.Key)
	for _, summary := range m.Partitions {
		for _, bound := range []*[]byte{summary.Lower, summary.Upper} {
			if bound != nil {
				*bound = slices.Clone(*bound)
			}
		}
	}
	return m
}

func (t *Table) openAvro(ctx context.Context, location string, size int64) (path string, file *avro.File, err error) {
	if path, err = t.resolve(location); err != nil {
		return "", nil, err
	}
	file, err = atItsSize(ctx, t.root, path, size, func(size int64) (*avro.File, error) {
		content, err := t.root.ReadFile(ctx, path, size)
		if err != nil {
			return nil, err
		}
		file, err := avro.Open(content)
		return file, inFile(path, err)
	})
	return path, file, err
}

// An entryReader takes the entries of a part of a manifest, but for those of deleted files.
// An entry lasts only as long as the call.
type entryReader interface{ take(e *entry) error }

// readManifests reads manifests in parallel, and a large one in parts. It returns their readers, in order.
func readManifests[R entryReader](ctx context.Context, t *Table, list []*manifest, newReader func(*manifest) R) ([]R, error) {
	// An object store is asked for many at once, as long as they are small.
	const bytesAtOnce = 64 << 20
	threads, largest := cmp.Or(t.root.Threads, runtime.GOMAXPROCS(0)), int64(1)
	for _, m := range list {
		largest = max(largest, m.Bytes)
	}
	width := min(t.root.Store.Requests(threads), max(threads, int(bytesAtOnce/largest)))
	readers := make([][]R, len(list))
	err := pipeline.Each(ctx, width, len(list), func(ctx context.Context, _, i int) error {
		m := *list[i]
		path, file, err := t.openManifest(ctx, &m)
		if err != nil {
			return err
		}
		layout, err := t.layouts.of(file, entryLayout)
		if err != nil {
			return inFile(path, err)
		}
		parts := file.Parts(threads)
		readers[i] = make([]R, len(parts))
		return pipeline.Each(ctx, threads, len(parts), func(ctx context.Context, _, j int) error {
			var e entry
			readers[i][j] = newReader(&m)
			return inFile(path, layout.each(parts[j], &e, func() error {
				switch {
				case e.Status == statusDeleted:
					return nil
				case e.Status != statusAdded && e.Status != statusExisting:
					return table.Unsupportedf(path, "a manifest's entry with the status %d", e.Status)
				case (e.File.Content == contentData) != (m.Content == contentData):
					return corruptf("it mixes data files with files of deletes")
				}
				return cmp.Or(readers[i][j].take(&e), ctx.Err())
			}))
		})
	})
	return slices.Concat(readers...), pipeline.Ended(ctx, err)
}

// openManifest also sets the spec of one that is in no list.
func (t *Table) openManifest(ctx context.Context, m *manifest) (path string, file *avro.File, err error) {
	if len(m.Key) > 0 {
		return "", nil, encrypted(m.Location)
	}
	if path, file, err = t.openAvro(ctx, m.Location, m.Bytes); err != nil {
		return "", nil, err
	}
	if file.Records < m.files() {
		return "", nil, table.Corruptf(path, "it has %d entries, but the manifest list says %d", file.Records, m.files())
	}
	if m.spec == nil {
		id, _ := strconv.ParseInt(string(file.Metadata["partition-spec-id"]), 10, 32) // without one, the first
		m.spec = t.specs[int32(id)]
	}
	if m.spec == nil {
		return "", nil, table.Corruptf(path, "its partition spec is not among the table's")
	}
	return path, file, nil
}

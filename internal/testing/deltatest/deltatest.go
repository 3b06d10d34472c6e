// Package deltatest writes Delta tables for tests, by the protocol, and with none of the reader's code.
package deltatest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
)

// An Object is one of JSON.
type Object = map[string]any

// An Action is a line of a commit.
type Action struct {
	Kind string
	Body Object
}

// With returns a copy that has another field.
func (a Action) With(key string, value any) Action {
	a.Body = maps.Clone(a.Body)
	a.Body[key] = value
	return a
}

// Removed returns the action that undoes an add.
func (a Action) Removed() Action {
	return Action{"remove", Object{"path": a.Body["path"], "deletionVector": a.Body["deletionVector"]}}
}

// Protocol returns an action that has some features.
func Protocol(features ...string) Action {
	return Action{"protocol", Object{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}}
}

// Metadata returns an action for a schema.
func Metadata(schema Object, keys ...string) Action {
	return Action{"metaData", Object{"format": Object{"provider": "parquet"}, "schemaString": spell(schema), "partitionColumns": keys}}
}

// Struct returns a type of fields.
func Struct(fields ...Object) Object { return Object{"type": "struct", "fields": fields} }

// Field returns one of a struct.
func Field(name string, t any) Object {
	return Object{"name": name, "type": t, "nullable": true, "metadata": Object{}}
}

// Flat returns a struct such as "id long; day date".
func Flat(fields string) Object {
	var all []Object
	for field := range strings.SplitSeq(fields, "; ") {
		name, t, _ := strings.Cut(field, " ")
		all = append(all, Field(name, t))
	}
	return Struct(all...)
}

// A Table is being written.
type Table struct {
	Root string
	// Next is the version of the next commit.
	Next  int64
	t     testing.TB
	files int64
}

// Start is the time of version 0. Each commit takes an hour.
var Start = time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)

// New writes nothing yet.
func New(t testing.TB, root string) *Table { return &Table{Root: root, t: t} }

func (d *Table) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Put writes a file below the root, and returns its path.
func (d *Table) Put(name string, content []byte) string {
	path := filepath.Join(d.Root, name)
	d.check(os.MkdirAll(filepath.Dir(path), 0o777))
	d.check(os.WriteFile(path, content, 0o666))
	return path
}

// Log returns the name of a version's file, given its ending.
func Log(version int64, ending string) string {
	return fmt.Sprintf("_delta_log/%020d.%s", version, ending)
}

// Lines spells actions as a commit does.
func Lines(actions ...Action) (lines []byte) {
	for _, a := range actions {
		lines = fmt.Appendln(lines, spell(Object{a.Kind: a.Body}))
	}
	return lines
}

func spell(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Commit writes the next version.
func (d *Table) Commit(actions ...Action) {
	at := Start.Add(time.Duration(d.Next) * time.Hour)
	d.check(os.Chtimes(d.Put(Log(d.Next, "json"), Lines(actions...)), at, at))
	d.Next++
}

// Add writes a data file of fields such as "id:int64", from a JSON array of rows.
func (d *Table) Add(name, fields, rows string) Action {
	return d.AddFields(name, d.Fields(fields), rows)
}

// Fields parses some, as Add does.
func (d *Table) Fields(fields string) []arrow.Field {
	parsed, err := cell.ParseFields(fields)
	d.check(err)
	for i := range parsed {
		parsed[i].Nullable = true
	}
	return parsed
}

// AddFields is Add for parsed fields.
func (d *Table) AddFields(name string, fields []arrow.Field, rows string) Action {
	d.files++
	return Action{"add", Object{"path": (&url.URL{Path: name}).EscapedPath(), "size": d.putParquet(name, fields, rows), "modificationTime": d.files}}
}

func (d *Table) putParquet(name string, fields []arrow.Field, rows string) (size int) {
	d.t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	d.check(err)
	defer batch.Release()
	var content bytes.Buffer
	w, err := parquet.NewWriter(&content, batch.Schema(), nil)
	d.check(err)
	d.check(w.Write(batch))
	d.check(w.Close())
	d.Put(name, content.Bytes())
	return content.Len()
}

const checkpointFields = `protocol:struct<minReaderVersion:int32, readerFeatures:list<string>, writerFeatures:list<string>>,
	metaData:struct<schemaString:string, partitionColumns:list<string>, configuration:map<string, string>>,
	sidecar:struct<path:string, sizeInBytes:int64>, remove:struct<path:string>,
	add:struct<path:string, partitionValues:map<string, string>, size:int64, modificationTime:int64, %s,
		deletionVector:struct<storageType:string, pathOrInlineDv:string, offset:int32, sizeInBytes:int32, cardinality:int64>>`

// Checkpoint writes actions as Parquet, and returns the action that would name the file as a sidecar.
func (d *Table) Checkpoint(name string, actions ...Action) Action {
	return d.CheckpointWith(name, "stats:string", actions...)
}

// CheckpointWith is Checkpoint with another field for the statistics.
func (d *Table) CheckpointWith(name, stats string, actions ...Action) Action {
	rows := []Object{}
	for _, a := range actions {
		for _, key := range []string{"partitionValues", "configuration"} {
			if values, ok := a.Body[key].(Object); ok {
				entries := []Object{}
				for _, name := range slices.Sorted(maps.Keys(values)) {
					entries = append(entries, Object{"key": name, "value": values[name]})
				}
				a = a.With(key, entries)
			}
		}
		rows = append(rows, Object{a.Kind: a.Body})
	}
	fields := strings.Join(strings.Fields(fmt.Sprintf(checkpointFields, stats)), " ")
	return Action{"sidecar", Object{"path": filepath.Base(name), "sizeInBytes": d.putParquet(name, d.Fields(fields), spell(rows))}}
}

// VectorData returns a deletion vector, without what surrounds it in a file.
func VectorData(rows ...uint64) []byte {
	bitmap := roaring64.BitmapOf(rows...)
	bitmap.RunOptimize()
	data, _ := bitmap.ToBytes() // to memory
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), data...)
}

// Inline returns the descriptor of a deletion vector that lies in the log.
func Inline(rows ...uint64) Object {
	data := VectorData(rows...)
	return Object{"storageType": "i", "pathOrInlineDv": z85(data), "sizeInBytes": len(data), "cardinality": len(rows)}
}

// Vector writes a file whose second deletion vector has the rows, and returns that one's descriptor and the file's path.
func (d *Table) Vector(rows ...uint64) (Object, string) {
	d.files++
	id := uuid.NewMD5(uuid.Nil, fmt.Append(nil, d.files))
	content, offset, data := []byte{1}, 0, VectorData(rows...)
	for _, data := range [][]byte{VectorData(0), data} {
		offset = len(content)
		content = append(binary.BigEndian.AppendUint32(content, uint32(len(data))), data...)
		content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(data))
	}
	descriptor := Object{"storageType": "u", "pathOrInlineDv": "ab" + z85(id[:]), "offset": offset, "sizeInBytes": len(data), "cardinality": len(rows)}
	return descriptor, d.Put("ab/deletion_vector_"+id.String()+".bin", content)
}

func z85(data []byte) (text string) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	for word := range slices.Chunk(data, 4) {
		n := binary.BigEndian.Uint32(append(slices.Clone(word), 0, 0, 0))
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			text += string(digits[n/unit%85])
		}
	}
	return text
}

// Orders writes a table of id and region, which is a key. Version 0 has the ids 1 to 3, version 1 adds 4 to 6
// and has a checkpoint, and version 2 deletes 1 and 6 by deletion vectors.
func Orders(t testing.TB, root string) *Table {
	d := New(t, root)
	fields := d.Fields("id:int64")
	fields[0].Metadata = arrow.MetadataFrom(map[string]string{"PARQUET:field_id": "7"}) // which must not matter
	add := func(region string, first int) Action {
		rows := fmt.Sprintf(`[{"id": %d}, {"id": %d}, {"id": %d}]`, first, first+1, first+2)
		stats := fmt.Sprintf(`{"numRecords":3,"minValues":{"id":%d},"maxValues":{"id":%d},"nullCount":{"id":0}}`, first, first+2)
		return d.AddFields("region="+region+"/part.parquet", fields, rows).With("partitionValues", Object{"region": region}).With("stats", stats)
	}
	did := func(operation string) Action { return Action{"commitInfo", Object{"operation": operation}} }
	protocol, metadata := Protocol("deletionVectors"), Metadata(Flat("id long; region string"), "region")
	north, south := add("north", 1), add("south", 4)
	d.Commit(did("CREATE TABLE"), protocol, metadata, north)
	d.Commit(south, did("WRITE"))
	d.Checkpoint(Log(1, "checkpoint.parquet"), protocol, metadata, north, south)
	stored, _ := d.Vector(0)
	d.Commit(did("DELETE"), north.Removed(), north.With("deletionVector", stored), south.With("deletionVector", Inline(2)), south.Removed())
	return d
}

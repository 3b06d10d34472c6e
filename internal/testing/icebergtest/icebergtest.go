// Package icebergtest writes Iceberg tables for tests. It shares no code with their reader, and panics at any failure.
package icebergtest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/spf13/afero"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// An Object is one of JSON's, or a record of Avro's.
type Object = map[string]any

// A Table is written with each Commit. Its nth snapshot has the id 100+n, and was made n minutes into 1970.
type Table struct {
	FS   afero.Fs
	Root string
	// Location is the root that the log has.
	Location string
	// Metadata is what the next commit adds to, and writes.
	Metadata Object
	Avro     []ocf.WriterOpt

	manifests                        []Object
	schemas, specs, snapshots, files int
}

// New returns a table of version 2 with no partitions, whose log says that it is elsewhere.
func New(fsys afero.Fs, root string, fields ...Object) *Table {
	t := &Table{FS: fsys, Root: root, Location: "s3a://moved/table", Metadata: Object{"format-version": 2}}
	t.SetSchema(fields...)
	t.SetSpec()
	return t
}

// Field takes a type's name, or an Object.
func Field(id int, name string, of any) Object { return Object{"id": id, "name": name, "type": of} }

// Struct returns a type.
func Struct(fields ...Object) Object { return Object{"type": "struct", "fields": fields} }

// Default gives a field an initial default.
func Default(field Object, value any) Object {
	field["initial-default"] = value
	return field
}

func (t *Table) add(key string, item Object) {
	list, _ := t.Metadata[key].([]Object)
	t.Metadata[key] = append(list, item)
}

// SetSchema makes a new schema the current one.
func (t *Table) SetSchema(fields ...Object) {
	t.add("schemas", Object{"schema-id": t.schemas, "type": "struct", "fields": fields})
	t.Metadata["current-schema-id"] = t.schemas
	t.schemas++
}

// A Partitioner is a field of a partition spec.
type Partitioner struct {
	Source    int
	Transform string
}

// SetSpec returns the id of a new spec, which later files have.
func (t *Table) SetSpec(fields ...Partitioner) int {
	list := []Object{}
	for i, f := range fields {
		list = append(list, Object{"field-id": partitionID(t.specs, i), "source-id": f.Source, "transform": f.Transform})
	}
	t.add("partition-specs", Object{"spec-id": t.specs, "fields": list})
	t.specs++
	return t.specs - 1
}

func partitionID(spec, i int) int { return 1000 + 10*spec + i }

// Rows returns rows of columns such as "a:int64, b:struct<c:string>". The ids are for the columns and the fields
// of structs, depth first.
func Rows(columns string, ids []int, rows ...model.Row) *model.Table {
	return &model.Table{Schema: arrow.NewSchema(withIDs(must(cell.ParseFields(columns)), &ids), nil), Rows: rows}
}

func withIDs(fields []arrow.Field, ids *[]int) []arrow.Field {
	for i := range fields {
		f := &fields[i]
		f.Nullable = true
		if len(*ids) > 0 {
			f.Metadata, *ids = arrow.NewMetadata([]string{foreign.FieldIDKey}, []string{strconv.Itoa((*ids)[0])}), (*ids)[1:]
		}
		switch t := f.Type.(type) {
		case *arrow.StructType:
			f.Type = arrow.StructOf(withIDs(t.Fields(), ids)...)
		case *arrow.ListType:
			f.Type = arrow.ListOfField(withIDs([]arrow.Field{t.ElemField()}, ids)[0])
		}
	}
	return fields
}

// A File is an entry of a manifest, which a test may change before it commits it.
type File struct {
	Path, Location string
	Spec           int
	Partition      []any  // as Avro has them
	Entry, Fields  Object // of the manifest_entry and of its data_file, by name
}

func (t *Table) newFile(content []byte, ending string, kind, rows int, partition []any) *File {
	t.files++
	name := fmt.Sprintf("/data/%d.%s", t.files, ending)
	t.Write(name, content)
	return &File{t.Root + name, t.Location + name, t.specs - 1, partition, Object{"status": 1},
		Object{"content": kind, "file_path": t.Location + name, "file_format": ending, "record_count": rows, "file_size_in_bytes": len(content)}}
}

// Write makes a file, whose name starts with a slash, below the root.
func (t *Table) Write(name string, content []byte) {
	check(t.FS.MkdirAll(t.Root+name[:strings.LastIndex(name, "/")], 0o777))
	check(afero.WriteFile(t.FS, t.Root+name, content, 0o666))
}

// Data writes a data file, with the metrics of its flat columns.
func (t *Table) Data(rows *model.Table, partition ...any) *File {
	var content bytes.Buffer
	w, batch := must(parquet.NewWriter(&content, rows.Schema, nil)), rows.Batch(nil)
	defer batch.Release()
	check(w.Write(batch))
	check(w.Close())
	f := t.newFile(content.Bytes(), "parquet", 0, len(rows.Rows), partition)
	for _, column := range rows.Schema.Fields() {
		if id, ok := column.Metadata.GetValue(foreign.FieldIDKey); ok && !arrow.IsNested(column.Type.ID()) {
			f.measure(must(strconv.Atoi(id)), rows.Column(column.Name), column.Type)
		}
	}
	return f
}

func (f *File) measure(id int, values []any, of arrow.DataType) {
	set := func(name string, value any) {
		list, _ := f.Fields[name].([]Object)
		f.Fields[name] = append(list, Object{"key": id, "value": value})
	}
	numbers, nulls, nans := census(values)
	set("null_value_counts", nulls)
	set("nan_value_counts", nans)
	if len(numbers) > 0 {
		set("lower_bounds", Bytes(slices.MinFunc(numbers, model.Compare), of))
		set("upper_bounds", Bytes(slices.MaxFunc(numbers, model.Compare), of))
	}
}

func census(values []any) (others []any, nulls, nans int) {
	for _, v := range values {
		switch f, _ := v.(float64); {
		case v == nil:
			nulls++
		case math.IsNaN(f):
			nans++
		default:
			others = append(others, v)
		}
	}
	return others, nulls, nans
}

// Bytes returns a value of the model's as a bound has it.
func Bytes(value any, of arrow.DataType) []byte {
	switch v := value.(type) {
	case string:
		return []byte(v)
	case decimal128.Num:
		n := v.BigInt()
		size := n.BitLen()/8 + 1
		return n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
	case int64:
		if of.(arrow.FixedWidthDataType).BitWidth() == 32 {
			value = int32(v)
		}
	case float64:
		if of.ID() == arrow.FLOAT32 {
			value = float32(v)
		}
	}
	return must(binary.Append(nil, binary.LittleEndian, value))
}

// Equality writes a file that deletes by the columns of some ids.
func (t *Table) Equality(rows *model.Table, ids []int, partition ...any) *File {
	f := t.Data(rows, partition...)
	f.Fields["content"], f.Fields["equality_ids"] = 2, ids
	return f
}

// Positions writes a file that deletes rows, each given as a location and a position.
func (t *Table) Positions(rows []model.Row, partition ...any) *File {
	f := t.Data(Rows("file_path:string, pos:int64", []int{2147483546, 2147483545}, rows...), partition...)
	f.Fields["content"] = 1
	return f
}

// Vector writes a deletion vector, in a Puffin file that lacks its footer.
func (t *Table) Vector(of *File, positions ...uint64) *File {
	body := append([]byte("\xD1\xD3\x39\x64"), must(roaring64.BitmapOf(positions...).ToBytes())...)
	blob := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
	f := t.newFile(append([]byte("PFA1"), blob...), "puffin", 1, len(positions), of.Partition)
	f.Spec = of.Spec
	maps.Copy(f.Fields, Object{"referenced_data_file": of.Location, "content_offset": 4, "content_size_in_bytes": len(blob)})
	return f
}

// Commit adds the files, and returns the snapshot's id.
func (t *Table) Commit(files ...*File) int64 {
	t.snapshots++
	for len(files) > 0 {
		first, n := files[0], 1
		for n < len(files) && files[n].Spec == first.Spec && (files[n].Fields["content"] == 0) == (first.Fields["content"] == 0) {
			n++
		}
		t.manifests, files = slices.Insert(t.manifests, 0, t.manifest(files[:n])), files[n:]
	}
	id, time, list := int64(100+t.snapshots), 60_000*t.snapshots, fmt.Sprintf("/metadata/snap-%d.avro", t.snapshots)
	t.Write(list, t.encode(listSchema, t.manifests))
	t.add("snapshots", Object{"snapshot-id": id, "parent-snapshot-id": id - 1, "timestamp-ms": time, "schema-id": t.schemas - 1,
		"manifest-list": t.Location + list, "summary": Object{"operation": "append"}})
	t.add("snapshot-log", Object{"snapshot-id": id, "timestamp-ms": time})
	t.Metadata["current-snapshot-id"], t.Metadata["last-updated-ms"] = id, time
	t.Save()
	return id
}

// Save writes the metadata of the latest commit again, as metadata/vN.metadata.json.
func (t *Table) Save() { t.Write(fmt.Sprintf("/metadata/v%d.metadata.json", t.snapshots), t.JSON()) }

// JSON returns the metadata.
func (t *Table) JSON() []byte {
	t.Metadata["location"] = t.Location
	return must(json.Marshal(t.Metadata))
}

func (t *Table) encode(schema string, records []Object) []byte {
	var content bytes.Buffer
	w := must(ocf.NewWriter(&content, avro.MustParse(schema), t.Avro...))
	for _, record := range records {
		check(w.Encode(record))
	}
	check(w.Close())
	return content.Bytes()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

package iceberg

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/spf13/afero"
	"github.com/twmb/avro/ocf"

	"github.com/dsscan/dsscan/internal/table"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
)

// FuzzLog replaces one file of a table: its metadata, a list, a manifest or a Puffin file.
func FuzzLog(f *testing.F) {
	log := newLog(it.Field(1, "n", "long"), it.Default(it.Field(2, "t", "timestamp"), "2031-01-01T00:00:00"), it.Field(3, "d", "decimal(9,2)"),
		it.Default(it.Field(4, "s", it.Struct(it.Field(5, "m", it.Object{"type": "map", "key-id": 6, "key": "string", "value-id": 7, "value": "uuid"}))), it.Object{}))
	log.Metadata["properties"] = it.Object{"schema.name-mapping.default": `[{"field-id": 1, "names": ["n"]}]`}
	log.SetSpec(it.Partitioner{Source: 1, Transform: "bucket[1]"}, it.Partitioner{Source: 2, Transform: "month"}, it.Partitioner{Source: 3, Transform: "identity"})
	partition := []any{int32(0), int32(732), nil}
	a, b := log.Data(numbers(1, 2, 3), partition...), log.Data(numbers(1, 2), partition...)
	log.Commit(a, b)
	log.Commit(log.Vector(a, 0, 2), log.Equality(numbers(1), []int{1}, partition...), log.Positions([]row{{b.Location, int64(0)}}, partition...))
	names := []string{"/data/3.puffin", "/metadata/v2.metadata.json", "/metadata/snap-2.avro", "/metadata/m0.avro", "/metadata/m1.avro"}
	var contents [][]byte
	for i, name := range names {
		contents = append(contents, must(afero.ReadFile(log.FS, log.Root+name)))
		f.Add(uint8(i), contents[i])
	}
	f.Add(uint8(1), gzipped(contents[1]))
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		other := newLog()
		other.Avro = []ocf.WriterOpt{ocf.WithCodec(ocf.NopCloser(codec))}
		other.Commit(a)
		f.Add(uint8(3), must(afero.ReadFile(other.FS, "/t/metadata/m0.avro")))
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		i := int(which) % len(names)
		if end := len(content) - 4; i == 0 && which%2 == 0 && end > 8 { // so that the checksum does not shield the bitmap
			content = binary.BigEndian.AppendUint32(content[:end:end], crc32.ChecksumIEEE(content[8:end]))
		}
		log.Write(names[i], content)
		defer log.Write(names[i], contents[i])
		rows, err := read(log, table.Options{}, "n IN (1, 2) AND t > '2030-01-01' AND d IS NULL", false)
		if bytes.Equal(content, contents[i]) && (err != nil || len(rows.Rows) != 2) {
			t.Fatalf("the whole table gives %v, %v", rows, err)
		}
	})
}

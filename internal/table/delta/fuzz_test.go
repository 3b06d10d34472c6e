package delta

import (
	"encoding/binary"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/testing/deltatest"
)

func FuzzDeletionVector(f *testing.F) {
	var run, dense []uint64
	for i := range uint64(5000) {
		run, dense = append(run, i+65000), append(dense, i*3)
	}
	for _, rows := range [][]uint64{nil, {3, 70000}, run, dense, {1 << 32}} {
		f.Add(deltatest.VectorData(rows...))
	}
	f.Add(decodeZ85("wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const rows = 1 << 18
		decodeZ85(string(data))
		deleted, err := decodeVector(data, rows)
		if err != nil {
			return
		}
		if deleted.Count(0, rows) != deleted.Len() {
			t.Fatal("a row is outside the file")
		}
		if binary.LittleEndian.Uint32(data) != portableMagic {
			return
		}
		if _, err := decodeVector(data[:len(data)-1], rows); err == nil {
			t.Fatal("it is whole without its last byte")
		}
	})
}

// FuzzLog takes a commit, and apart from it what a commit holds as text.
func FuzzLog(f *testing.F) {
	add := deltatest.Action{Kind: "add", Body: deltatest.Object{"path": "a%20b", "size": 1, "partitionValues": deltatest.Object{"k": "2031-01-02"}}}
	const schema = `{"type":"struct","fields":[{"name":"k","type":"date"},{"name":"n","type":"decimal(9,2)",` +
		`"metadata":{"delta.typeChanges":[{"fromType":"decimal(5,1)","toType":"decimal(9,2)"}]}},` +
		`{"name":"s","type":{"type":"struct","fields":[{"name":"t","type":"timestamp"},{"name":"x","type":"string"}]}},` +
		`{"name":"m","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"variant"}}}]}`
	const stats = `{"numRecords":9,"minValues":{"n":1.5,"s":{"t":"2031-01-02T03:04:05.678Z","x":"a"}},"maxValues":{"n":2,"s":{"x":"b"}},"nullCount":{"n":0}}`
	f.Add(deltatest.Lines(add.Removed(), add.With("deletionVector", deltatest.Inline(1, 2)).With("stats", stats)), schema, stats)
	f.Add(deltatest.Lines(deltatest.Protocol("columnMapping"), deltatest.Metadata(deltatest.Flat("k long"), "k").
		With("configuration", deltatest.Object{"delta.columnMapping.mode": "none"}), add.With("path", "file:/t/../t/c"),
		deltatest.Action{Kind: "commitInfo", Body: deltatest.Object{"operation": "WRITE", "inCommitTimestamp": 1}}), schema, "")
	filter := expr.MustParse("k > '2031-01-01' AND (n = 3 OR s.x > 'c' OR s.t < '2031-01-01')")
	f.Fuzz(func(t *testing.T, commit []byte, schema, stats string) {
		files, ctx := afero.NewMemMapFs(), t.Context()
		first := deltatest.Lines(deltatest.Protocol(), deltatest.Metadata(nil, "k").With("schemaString", schema), add.With("path", "d").With("stats", stats))
		for version, content := range [][]byte{first, commit} {
			if err := afero.WriteFile(files, "/t/"+deltatest.Log(int64(version), "json"), content, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		opened, err := Open(ctx, "/t", table.Options{FS: files, Threads: 1})
		if err != nil {
			return
		}
		_, _ = opened.History(ctx)
		all, err := opened.Fragments(ctx, expr.Expr{})
		if err != nil {
			return
		}
		for _, file := range all.Fragments {
			if file.Deleted != nil && file.Stats.Rows > 0 && file.Stats.Rows < 1<<20 {
				_, _ = file.Deleted(ctx)
			}
		}
		some, err := opened.Fragments(ctx, filter)
		if err != nil {
			t.Fatal("only a filter fails:", err)
		}
		listed := int64(len(some.Fragments))
		if some.PrunedTotals != nil {
			listed += some.PrunedTotals.ByKeys + some.PrunedTotals.ByStats
		}
		if listed != int64(len(all.Fragments)) {
			t.Fatalf("%d files are kept or pruned, of %d", listed, len(all.Fragments))
		}
	})
}

package delta_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment/delta"
	. "github.com/dsscan/dsscan/internal/testing/deltatest" //nolint:staticcheck // it is these tests' vocabulary
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// A liveFile is what a history's model knows of a data file.
type liveFile struct {
	add     action
	first   int // of its four ids
	deleted []uint64
}

func TestRandomHistoriesAtEveryVersion(t *testing.T) {
	for seed := range model.Seeds(20) {
		random, d := model.Rand(seed), newTable(t)
		header := []action{Protocol("deletionVectors", "v2Checkpoint"), Metadata(Flat("id long; k integer"), "k")}
		live, versions, checkpoint := map[int]liveFile{}, []map[int]liveFile{}, 0
		for version := range 9 {
			var actions []action
			for _, first := range slices.Sorted(maps.Keys(live)) {
				f := live[first]
				switch row := uint64(random.IntN(4)); random.IntN(6) {
				case 0:
					actions = append(actions, f.add.Removed())
					delete(live, first)
				case 1:
					if slices.Contains(f.deleted, row) {
						break
					}
					f.deleted = append(slices.Clone(f.deleted), row)
					vector := Inline(f.deleted...)
					if row%2 == 0 {
						vector, _ = d.Vector(f.deleted...)
					}
					actions = append(actions, f.add.Removed(), f.add.With("deletionVector", vector))
					f.add = actions[len(actions)-1]
					live[first] = f
				case 2:
					actions = append(actions, f.add) // as for new statistics
				}
			}
			first := version * 4
			add := d.Add(fmt.Sprintf("k=%d/a b%%%d.parquet", version%3, version), "id:int64",
				fmt.Sprintf(`[{"id":%d}, {"id":%d}, {"id":%d}, {"id":%d}]`, first, first+1, first+2, first+3))
			live[first] = liveFile{first: first, add: add.With("partitionValues", object{"k": fmt.Sprint(version % 3)}).
				With("stats", fmt.Sprintf(`{"numRecords":4,"minValues":{"id":%d},"maxValues":{"id":%d}}`, first, first+3))}
			actions = append(actions, live[first].add)
			if version == 0 {
				actions = append(actions, header...)
			}
			random.Shuffle(len(actions), func(i, j int) { actions[i], actions[j] = actions[j], actions[i] })
			d.Commit(actions...)
			versions = append(versions, maps.Clone(live))
			if writeCheckpoint(d, random.IntN(12), header, live) {
				checkpoint = version
			}
		}
		check := func(version int) {
			low, k := random.IntN(36), random.IntN(3)
			var rows []string
			for _, first := range slices.Sorted(maps.Keys(versions[version])) {
				for row := range 4 {
					if first+row >= low && first/4%3 != k && !slices.Contains(versions[version][first].deleted, uint64(row)) {
						rows = append(rows, fmt.Sprintf("{id:%d,k:%d}", first+row, first/4%3))
					}
				}
			}
			expect(t, d.Root, at(int64(version)), fmt.Sprintf("id >= %d AND k != %d", low, k), strings.Join(rows, " "))
		}
		for version := range versions {
			check(version)
		}
		for version := range checkpoint { // now the checkpoint must do
			remove(t, d, Log(int64(version), "json"))
		}
		check(len(versions) - 1)
	}
}

// writeCheckpoint reports whether the kind is one, and is complete.
func writeCheckpoint(d *Table, kind int, header []action, live map[int]liveFile) bool {
	const id = "checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11"
	var adds []action
	for _, f := range live {
		adds = append(adds, f.add)
	}
	version, half := d.Next-1, len(adds)/2
	sidecars := func() []action {
		name := fmt.Sprint("_delta_log/_sidecars/", version)
		return append(slices.Clone(header), d.Checkpoint(name+"a.parquet", adds[:half]...), d.Checkpoint(name+"b.parquet", adds[half:]...))
	}
	switch kind {
	case 0:
		d.Checkpoint(Log(version, "checkpoint.parquet"), slices.Concat(adds, header, []action{{Kind: "remove", Body: object{"path": adds[0].Body["path"]}}})...)
	case 1:
		d.Checkpoint(Log(version, "checkpoint.0000000002.0000000002.parquet"), adds[half:]...)
		fallthrough
	case 6:
		d.Checkpoint(Log(version, "checkpoint.0000000001.0000000002.parquet"), slices.Concat(adds[:half], header)...)
	case 2:
		d.Checkpoint(Log(version, id+".parquet"), sidecars()...)
	case 3:
		d.Put(Log(version, id+".json"), Lines(sidecars()...))
	case 4:
		d.Put(Log(version, id+".json"), Lines(slices.Concat(header, adds)...))
	case 5:
		d.Checkpoint(Log(version, "checkpoint.parquet"), sidecars()...)
	case 7:
		d.Put(Log(version, "checkpoint.parquet"), nil)
		d.Put("_delta_log/_last_checkpoint", fmt.Appendf(nil, `{"version":%d}`, version))
	}
	return kind <= 5
}

func remove(t *testing.T, d *Table, names ...string) {
	for _, name := range names {
		if err := os.Remove(filepath.Join(d.Root, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestALongLogIsReadInPieces(t *testing.T) {
	const files = 20_000 // for several pieces of each kind
	d := newTable(t)
	header := []action{Protocol(), Metadata(Flat("id long"))}
	var adds []action
	for i := range files {
		adds = append(adds, action{Kind: "add", Body: object{"path": fmt.Sprint(i), "size": 1, "stats": `{"maxValues":{"id":0}}`}})
	}
	adds[files/2] = d.Add("real", "id:int64", `[{"id":1}]`).With("tags", object{"long": strings.Repeat("x", 2<<20)})
	d.Commit(append(adds, header...)...)
	check := func() {
		_, stats, err := scan(t, d.Root, &delta.Options{Threads: 3}, scanner.Options{Filter: expr.MustParse("id = 1")})
		if err != nil || stats.Rows.Returned != 1 || stats.FilesOpened != 1 || stats.Fragments.SkippedBy.Statistics != files-1 || stats.Fragments.Total != files {
			t.Errorf("%v:\n%v", err, stats)
		}
	}
	check()
	d.Checkpoint(Log(0, "checkpoint.parquet"), append(adds, header...)...)
	check()
}

func TestACompactionStandsForItsCommits(t *testing.T) {
	d := newTable(t)
	a, b := d.Add("a", "id:int64", `[{"id":1}]`), d.Add("b", "id:int64", `[{"id":2}]`)
	d.Commit(Protocol(), Metadata(Flat("id long")), a)
	d.Commit(b)
	d.Commit(a.With("path", "file://"+filepath.ToSlash(d.Root)+"/./%61").Removed())
	d.Put(Log(1, "00000000000000000002.compacted.json"), Lines(b, a.Removed()))
	expect(t, d.Root, at(1), "", "{id:1} {id:2}")
	remove(t, d, Log(1, "json"))
	expect(t, d.Root, nil, "", "{id:2}")
	d.Put(Log(1, "json"), append([]byte("\uFEFF"), strings.ReplaceAll(string(Lines(b)), "\n", "\r\n\r\n")...))
	remove(t, d, Log(1, "00000000000000000002.compacted.json"))
	expect(t, d.Root, nil, "", "{id:2}")
}

func TestATableKeepsItsVersion(t *testing.T) {
	d := Orders(t, t.TempDir())
	table, err := delta.Open(t.Context(), d.Root, &delta.Options{FileColumn: "file", RowColumn: "row"})
	if err != nil {
		t.Fatal(err)
	}
	d.Commit(d.Add("new", "id:int64", `[{"id":7}]`))
	type row struct {
		ID, Row int
		File    string
	}
	rows, err := scanner.Collect[row](t.Context(), scanner.New(table, &scanner.Options{Filter: expr.MustParse("id > 4 OR row = 2")}))
	want := []row{{3, 2, filepath.Join(d.Root, "region=north/part.parquet")}, {5, 1, filepath.Join(d.Root, "region=south/part.parquet")}}
	if !slices.Equal(rows, want) || table.Version() != 2 {
		t.Errorf("got %v, %v at version %d", rows, err, table.Version())
	}
}

func TestTimeTravel(t *testing.T) {
	d := Orders(t, t.TempDir())
	// From version 3 on, commits record times, which are earlier than their files' as in a copy of the table.
	recorded := func(hours time.Duration) action {
		return action{Kind: "commitInfo", Body: object{"inCommitTimestamp": Start.Add(hours).UnixMilli()}}
	}
	d.Commit(recorded(150*time.Minute), Protocol("deletionVectors").With("writerFeatures", []string{"inCommitTimestamp"}),
		Metadata(Flat("id long; region string"), "region").
			With("configuration", object{"delta.enableInCommitTimestamps": "true", "delta.inCommitTimestampEnablementVersion": "3"}))
	d.Commit(recorded(160 * time.Minute))
	for minutes, want := range map[time.Duration]int64{0: 0, 59: 0, 60: 1, 149: 2, 150: 3, 159: 3, 160: 4, 9999: 4} {
		table, err := delta.Open(t.Context(), d.Root, &delta.Options{AsOf: Start.Add(minutes * time.Minute)})
		if err != nil || table.Version() != want {
			t.Errorf("after %d minutes: %v, want version %d", minutes, err, want)
		}
	}
	table, _ := delta.Open(t.Context(), d.Root, at(3))
	history, err := table.History(t.Context())
	want := []delta.Commit{{Time: Start, Operation: "CREATE TABLE"}, {Version: 1, Time: Start.Add(time.Hour), Operation: "WRITE"},
		{Version: 2, Time: Start.Add(2 * time.Hour), Operation: "DELETE"}, {Version: 3, Time: Start.Add(150 * time.Minute)}}
	if !slices.Equal(history, want) {
		t.Errorf("the history is %v, %v", history, err)
	}
	expectError(t, d.Root, at(5), delta.ErrNoVersion, "versions 0 to 4")
	remove(t, d, Log(0, "json"))
	expectError(t, d.Root, at(0), delta.ErrNoVersion, "versions 1 to 4")
	expectError(t, d.Root, &delta.Options{AsOf: Start}, delta.ErrNoVersion, "2031-01-01T01:00:00Z")
}

func TestFaultsAreNamed(t *testing.T) {
	commit := func(actions ...action) func(*Table) { return func(d *Table) { d.Commit(actions...) } }
	put := func(name, content string) func(*Table) { return func(d *Table) { d.Put(name, []byte(content)) } }
	add := func(change func(*Table, action) action) func(*Table) {
		return func(d *Table) { d.Commit(change(d, d.Add("new", "id:int64", `[{"id":7}, {"id":8}]`))) }
	}
	with := func(key string, value any) func(*Table) {
		return add(func(_ *Table, a action) action { return a.With(key, value) })
	}
	vector := func(change func(descriptor object, content []byte) []byte) func(*Table) {
		return add(func(d *Table, a action) action {
			descriptor, path := d.Vector(1)
			content, _ := os.ReadFile(path)
			d.Put(path[len(d.Root):], change(descriptor, content))
			return a.With("deletionVector", descriptor)
		})
	}
	changed := Field("id", "integer")
	changed["metadata"] = object{"delta.typeChanges": []object{{"fromType": "long", "toType": "integer"}}}
	for _, c := range []struct {
		damage func(*Table)
		kind   error
		words  string
	}{
		{commit(Protocol("teleport")), format.ErrUnsupported, `"teleport"`},
		{commit(Protocol("catalogManaged")), format.ErrUnsupported, "catalog knows"},
		{commit(Protocol().With("minReaderVersion", 4)), format.ErrUnsupported, "reader version 4"},
		{commit(Metadata(Flat("id quaternion"))), format.ErrUnsupported, `"quaternion"`},
		{commit(Metadata(Struct(changed))), format.ErrUnsupported, `from "long" to "integer"`},
		{commit(Metadata(Flat("id long"), "day")), format.ErrCorrupt, `"day"`},
		{commit(Metadata(Flat("id long; region date"), "region")), format.ErrCorrupt, `"region": "south" is not a valid date`},
		{put(Log(4, "json"), "{}"), format.ErrCorrupt, "lacks version 3"},
		{put(Log(3, "json"), "{}\n"+`{"add":{"path":"a","si`), format.ErrCorrupt, "3.json: corrupt file: the action at byte 3"},
		{put(Log(3, "json"), `{"add":{"path":"a"}}`), format.ErrCorrupt, "no size"},
		{put(Log(3, "json"), `{"remove":"a"}`), format.ErrCorrupt, "not an object"},
		{put(Log(2, "crc"), `{"numFiles":3,"tableSizeBytes":1}`), format.ErrCorrupt, "2.crc"},
		{put(Log(1, "checkpoint.parquet"), "PAR1 and no more"), format.ErrCorrupt, "1.checkpoint.parquet"},
		{with("path", "lost"), fs.ErrNotExist, "lost"},
		{with("size", 5), format.ErrCorrupt, "log says 5"},
		{with("path", "../other/new"), delta.ErrOutside, "Options.Allow"},
		{with("path", "s3://bucket/new"), delta.ErrOutside, "s3://bucket/new"},
		{with("deletionVector", Inline(2)), format.ErrCorrupt, "not among its 2"},
		{with("deletionVector", object{"storageType": "p", "pathOrInlineDv": "/elsewhere"}), delta.ErrOutside, "elsewhere"},
		{with("deletionVector", object{"storageType": "x"}), format.ErrUnsupported, `"x"`},
		{vector(func(_ object, b []byte) []byte { b[len(b)-5]++; return b }), format.ErrCorrupt, "checksum"},
		{vector(func(_ object, b []byte) []byte { return b[:len(b)-1] }), format.ErrCorrupt, ".bin"},
		{vector(func(v object, b []byte) []byte { v["cardinality"] = 2; return b }), format.ErrCorrupt, "log says 2"},
	} {
		d := Orders(t, t.TempDir())
		c.damage(d)
		expectError(t, d.Root, nil, c.kind, c.words)
	}
	expectError(t, t.TempDir(), nil, fs.ErrNotExist, "not a Delta table")
}

func TestACloneNeedsItsSourceAllowed(t *testing.T) {
	source, clone := newTable(t), newTable(t)
	add := source.Add("a", "id:int64", `[{"id":1}]`).With("path", "file:"+filepath.ToSlash(source.Root)+"/a")
	clone.Commit(Protocol(), Metadata(Flat("id long")), add)
	clone.Commit(add.Removed())
	expectError(t, clone.Root, at(0), delta.ErrOutside, source.Root)
	expect(t, clone.Root, &delta.Options{Version: new(int64(0)), Allow: []string{source.Root}}, "", "{id:1}")
	expect(t, clone.Root, nil, "", "")
}

func TestTheProtocolsOwnExampleOfAVector(t *testing.T) {
	d := newTable(t)
	vector := object{"storageType": "i", "pathOrInlineDv": "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", "sizeInBytes": 40, "cardinality": 6}
	add := d.Add("a", "id:int64", "["+strings.Repeat("{},", 29)+"{}]")
	d.Commit(Protocol("deletionVectors"), Metadata(Flat("id long")), add.With("deletionVector", vector))
	expect(t, d.Root, &delta.Options{RowColumn: "n"}, "n IN (3, 4, 5, 7, 11, 18, 29)", "{id:null,n:5}")
}

package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var codedText = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

func randomFile(t testing.TB, seed int, rows int) (*model.Table, *WriteOptions, string) {
	r := model.Rand(seed)
	kinds := &model.Options{Types: model.AllTypes(), Nested: seed%3 == 0}
	if !kinds.Nested {
		kinds.Types = append(kinds.Types, codedText, codedText, codedText)
	}
	table := model.RandomTable(r, r.IntN(rows), kinds)
	opts := &WriteOptions{File: r.IntN(2) == 0, Compression: model.Pick(r, "", "", Uncompressed, Zstd, LZ4)}
	return table, opts, formattest.Write(t, r, table, func(w io.Writer) (*Writer, error) { return NewWriter(w, table.Schema, opts) })
}

func readWithArrow(t *testing.T, content string, isFile bool) *model.Table {
	var r interface {
		Schema() *arrow.Schema
		Read() (arrow.RecordBatch, error)
	}
	var err error
	if isFile {
		r, err = arrowipc.NewFileReader(strings.NewReader(content))
	} else {
		r, err = arrowipc.NewReader(strings.NewReader(content))
	}
	if err != nil {
		t.Fatal(err)
	}
	table := &model.Table{Schema: r.Schema()}
	for {
		batch, err := r.Read()
		if errors.Is(err, io.EOF) {
			return table
		} else if err != nil {
			t.Fatal(err)
		}
		table.Append(batch)
	}
}

func TestRoundTrip(t *testing.T) {
	for seed := range model.Seeds(300) {
		want, opts, content := randomFile(t, seed, 200)
		got := formattest.Read(t, Format{}, format.OpenOptions{}, content)
		if got.Err != nil || !(Format{}).Recognizes([]byte(content)) {
			t.Fatalf("seed %d: not read or not recognized: %v", seed, got.Err)
		}
		if opts.File {
			want.Schema = ipcmeta.MapSchema(want.Schema, withoutDictionary)
		}
		if diff := model.Diff(want, readWithArrow(t, content, opts.File)); diff != "" {
			t.Fatalf("seed %d, by arrow-go: %s", seed, diff)
		}
		want.Schema = ipcmeta.MapSchema(want.Schema, asRead)
		if diff := model.Diff(want, got.Table); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

// byArrow returns the stream that arrow-go writes of batches that are given as JSON.
func byArrow(t testing.TB, fields []arrow.Field, batches ...string) string {
	var out bytes.Buffer
	schema := arrow.NewSchema(fields, nil)
	w := arrowipc.NewWriter(&out, arrowipc.WithSchema(schema), arrowipc.WithDictionaryDeltas(true))
	for _, text := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
		if err != nil || w.Write(batch) != nil {
			t.Fatal(err)
		}
	}
	_ = w.Close()
	return out.String()
}

func rareLayouts(t testing.TB) string {
	members := []arrow.Field{{Name: "i", Type: arrow.PrimitiveTypes.Int8, Nullable: true}}
	return byArrow(t, []arrow.Field{
		{Name: "v", Type: arrow.BinaryTypes.StringView, Nullable: true},
		{Name: "u", Type: arrow.DenseUnionOf(members, []arrow.UnionTypeCode{0})},
		{Name: "s", Type: arrow.SparseUnionOf(members, []arrow.UnionTypeCode{0})},
		{Name: "r", Type: arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int8)},
		{Name: "l", Type: arrow.ListViewOf(arrow.PrimitiveTypes.Int8)},
		{Name: "d", Type: codedText, Nullable: true},
	}, `[{"v":"longer than twelve","u":[0,1],"s":[0,2],"r":3,"l":[4],"d":"x"}]`,
		`[{"v":"short","u":[0,1],"s":[0,2],"r":3,"l":[],"d":"x"},{"v":null,"u":[0,5],"s":[0,2],"r":3,"l":[],"d":"delta"}]`)
}

func TestRareLayoutsAndProjection(t *testing.T) {
	file, err := Format{}.Open(t.Context(), formattest.Source(rareLayouts(t)), format.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range []string{`"longer than twelve""short"null`, "115", "222", "333", "[4][][]", `"x""x""delta"`} {
		var got []byte
		req := &format.Request{Schema: arrow.NewSchema([]arrow.Field{file.Schema().Field(c)}, nil)}
		_, err := file.Read(t.Context(), 0, req, func(batch arrow.RecordBatch) error {
			got = appendJSON(got, batch.Column(0))
			return nil
		})
		if err != nil || string(got) != want {
			t.Errorf("column %d: got %s (%v), want %s", c, got, err, want)
		}
	}
}

func TestWritesSlicesOfRareLayouts(t *testing.T) {
	const rows = 128
	members, codes := []arrow.Field{{Name: "i", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, []arrow.UnionTypeCode{0}
	for layout, value := range map[arrow.DataType]string{
		arrow.DenseUnionOf(members, codes):                           "[0,%d]",
		arrow.SparseUnionOf(members, codes):                          "[0,%d]",
		arrow.ListViewOf(members[0].Type):                            "[%d]",
		arrow.LargeListViewOf(members[0].Type):                       "[%d]",
		arrow.ListOf(arrow.ListViewOf(codedText)):                    `[["%d"]]`,
		arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, codedText): `"%d"`,
	} {
		records := make([]string, rows)
		for i := range records {
			records[i] = fmt.Sprintf(`{"x":`+value+"}", i)
		}
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: layout}}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Join(records, ",")+"]"))
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		w, _ := NewWriter(&out, schema, nil)
		if err := errors.Join(w.Write(batch.NewSlice(0, 1)), w.Write(batch.NewSlice(1, rows-3)), w.Write(batch.NewSlice(rows-3, rows)), w.Close()); err != nil {
			t.Fatal(err)
		}
		var got []byte
		_, err = formattest.Drain(t.Context(), Format{}, out.String(), func(part arrow.RecordBatch) error {
			got = appendJSON(got, part.Column(0))
			return nil
		})
		if want := appendJSON(nil, batch.Column(0)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%v: got %s (%v), want %s", layout, got, err, want)
		}
	}
}

func appendJSON(dst []byte, values arrow.Array) []byte {
	for row := range values.Len() {
		dst = cell.JSONFormatter(values)(dst, row)
	}
	return dst
}

func TestNestedDictionariesThatChange(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "l", Type: arrow.ListOf(codedText)}, {Name: "d", Type: codedText}}, nil)
	for _, isFile := range []bool{false, true} {
		var out strings.Builder
		w, _ := NewWriter(&out, schema, &WriteOptions{File: isFile})
		for _, text := range []string{`[{"l":["a","b"],"d":"c"}]`, `[]`, `[{"l":["z"],"d":"y"}]`} {
			batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
			if err != nil || w.Write(batch) != nil {
				t.Fatal(err)
			}
		}
		_ = w.Close()
		if got := formattest.Read(t, Format{}, format.OpenOptions{}, out.String()).String(); !strings.HasSuffix(got, ` | ["a","b"] c | ["z"] y`) {
			t.Errorf("file %v: %s", isFile, got)
		}
	}
}

func TestFileDecodesADictionaryOfRuns(t *testing.T) {
	runs := array.NewRunEndEncodedArray(model.Array(nil, arrow.PrimitiveTypes.Int32, []any{int64(2), int64(3)}),
		model.Array(nil, arrow.BinaryTypes.String, []any{"a", "b"}), 3, 0)
	coded := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: runs.DataType()},
		model.Array(nil, arrow.PrimitiveTypes.Int8, []any{int64(2), nil, int64(1)}), runs)
	schema := arrow.NewSchema([]arrow.Field{{Name: "d", Type: coded.DataType(), Nullable: true}}, nil)
	var out strings.Builder
	w, _ := NewWriter(&out, schema, &WriteOptions{File: true})
	if err := errors.Join(w.Write(array.NewRecordBatch(schema, []arrow.Array{coded}, 3)), w.Close()); err != nil {
		t.Fatal(err)
	}
	formattest.Read(t, Format{}, format.OpenOptions{}, out.String()).Expect(t, "d:text | b | null | a", "")
}

func TestAGrowingDictionaryIsPutTogetherOnce(t *testing.T) {
	content := byArrow(t, []arrow.Field{{Name: "d", Type: codedText}},
		`[{"d":"a"}]`, `[{"d":"a"},{"d":"b"}]`, `[{"d":"a"},{"d":"b"},{"d":"c"}]`, `[{"d":"y"}]`, `[{"d":"y"},{"d":"z"}]`)
	formattest.Read(t, Format{}, format.OpenOptions{}, content).Expect(t, "d:dictionary<text, int32> | a | a | b | a | b | c | y | y | z", "")
	seen := map[arrow.ArrayData]bool{}
	_, err := formattest.Drain(t.Context(), Format{}, content, func(batch arrow.RecordBatch) error {
		seen[batch.Column(0).Data().Dictionary()] = true
		return nil
	})
	if err != nil || len(seen) != 2 {
		t.Errorf("%d dictionaries for one that is replaced once: %v", len(seen), err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	text := byArrow(t, []arrow.Field{{Name: "a", Type: arrow.BinaryTypes.String}}, `[{"a":"xyz"},{"a":"w"}]`)
	coded := byArrow(t, []arrow.Field{{Name: "a", Type: codedText}}, `[{"a":"x"},{"a":"y"},{"a":"z"}]`)
	for content, want := range map[string]string{
		text[:len(text)-12]: "!cut short",
		text + text:         "!follow the end",
		"a,b\n1,2\n":        "!not Arrow",
		strings.Replace(text, "xyz", "x\xFFz", 1):                                                        `!"a",UTF-8`,
		strings.Replace(text, "\x03\x00\x00\x00\x04\x00\x00\x00", "\x03\x00\x00\x00\x44\x00\x00\x00", 1): `!"a",offset 2`,
		coded[:len(coded)-24] + strings.Replace(coded[len(coded)-24:], "\x02", "\x03", 1):                `!"a",index 3`,
	} {
		got := formattest.Read(t, Format{}, format.OpenOptions{}, content)
		got.Expect(t, want, "")
		if !errors.Is(got.Err, format.ErrCorrupt) {
			t.Errorf("%v is not ErrCorrupt", got.Err)
		}
	}
}

// readDamaged checks that whatever is handed on is a valid array.
func readDamaged(t *testing.T, content string) {
	enough := errors.New("enough")
	_, err := formattest.Drain(t.Context(), Format{}, content, func(batch arrow.RecordBatch) error {
		if batch.NumRows() > 1000 {
			return enough
		}
		for _, col := range batch.Columns() {
			if err := array.ValidateFull(col); err != nil && !strings.Contains(err.Error(), "utf8") {
				t.Fatalf("%q gives an invalid array: %v", content, err)
			}
		}
		return nil
	})
	if err != nil && strings.Contains(err.Error(), "runtime error") {
		t.Fatalf("%q gives the message %q", content, err)
	}
}

func TestRandomDamage(t *testing.T) {
	r := model.Rand(1)
	for seed := range model.Seeds(60) {
		_, _, content := randomFile(t, seed, 9)
		if seed%6 == 0 {
			content = rareLayouts(t)
		}
		for range 150 {
			damaged := []byte(content)
			damaged[r.IntN(len(damaged))] = model.Pick(r, 0, 1, 0x7F, 0xFF, byte(r.IntN(32)))
			readDamaged(t, string(damaged))
		}
	}
}

func FuzzRead(f *testing.F) {
	for seed := range model.Seeds(30) {
		_, _, content := randomFile(f, seed, 5)
		f.Add(content)
	}
	f.Add(rareLayouts(f))
	f.Fuzz(readDamaged)
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriteErrors(t *testing.T) {
	table := model.RandomTable(model.Rand(1), 5, &model.Options{Columns: 2})
	w, _ := NewWriter(failingWriter{}, table.Schema, nil)
	if err := w.Write(model.RandomTable(model.Rand(1), 5, &model.Options{Columns: 3}).Batch(nil)); err == nil || errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a batch of another schema: %v", err)
	}
	if err := w.Write(table.Batch(nil)); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Close(), io.ErrClosedPipe) {
		t.Errorf("a closed pipe: %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	batch := model.RandomTable(model.Rand(1), 8192, &model.Options{Columns: 8}).Batch(nil)
	ours, _ := NewWriter(io.Discard, batch.Schema(), nil)
	for name, w := range map[string]format.Writer{"dsscan": ours, "arrow-go": arrowipc.NewWriter(io.Discard)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := w.Write(batch); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

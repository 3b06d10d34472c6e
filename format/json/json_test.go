package json

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// sized is a Format with other row groups, so that small inputs have many.
type sized struct {
	Format
	groupBytes int64
}

func (s sized) OpenAll(ctx context.Context, srcs []format.Source, opts format.OpenOptions) ([]format.File, error) {
	return s.openAll(ctx, srcs, opts, s.groupBytes)
}

const twoRows = "a:float64 b:text | 1 null | 2.5 x"

// The fields are as for formattest.Result.Expect.
var readCases = []struct{ name, text, schema, want, notice string }{
	{name: "lines", text: "{\"a\":1}\n\n{\"b\":\"x\",\"a\":2.5}\n", want: twoRows},
	{name: "array", text: "\uFEFF [ {\"a\" : 1},\r\n {\"b\":\"x\",\"\\u0061\":25e-1}, ]\n", want: twoRows},
	{name: "indented", text: "{\n \"a\": 1\n}\n{\n \"a\": 2.5,\n \"b\": \"x\"\n}", want: twoRows},
	{name: "empty", text: " \n", notice: "no records"},
	{name: "empty array", text: "[]", schema: "a:int8", want: "a:int8", notice: "no records"},
	{name: "no keys", text: "{}{}", want: " | |"},
	{name: "nested", text: `[{"l":[{"x":1},{"y":[true]},null],"s":{"t":{"u":null}}},{"l":[],"s":{}},{}]`,
		want: `l:list<struct<x:int64, y:list<bool>>> s:struct<t:struct<u:text>> | [{"x":1,"y":null},{"x":null,"y":[true]},null] {"t":{"u":null}} | [] {"t":null} | null null`},
	{name: "escapes", text: `{"a":"\"\u00e9\ud83d\ude00\/"}{"a":""}`, want: `a:text | "\"é😀/" | ""`},
	{name: "strings stay strings", text: `{"a":"1","b":"true","c":"NaN","d":"03/14/2031"}`, want: "a:text b:text c:text d:text | 1 true NaN 03/14/2031", notice: "ISO 8601"},
	{name: "dates", text: `{"a":"2031-03-04","b":"2031-03-04T05:06:07+01:00","c":"2031-03-04"}{"c":""}`,
		want: `a:date b:timestamp[us, tz=UTC] c:text | 2031-03-04 2031-03-04T04:06:07Z 2031-03-04 | null null ""`},
	{name: "floats by name", text: `{"a":1}{"a":"NaN"}{"a":-Infinity}`, want: "a:float64 | 1 | NaN | -Infinity"},
	{name: "large numbers", text: `{"a":18446744073709551615,"b":-18446744073709551615,"c":0.12345678901234567891}`,
		want: "a:uint64 b:decimal(38,0) c:decimal(38,20) | 18446744073709551615 -18446744073709551615 0.12345678901234567891"},
	{name: "several kinds", text: `{"a":1.50}{"a":"x"}{"a":[1]}`, want: "a:text | 1.50 | x | [1]", notice: "several kinds"},
	{name: "given types", text: `{"m":{"k":1,"l":null},"n":"7"}`, schema: "m:map<string, int8>, n:int8", want: `m:map<text, int8> n:int8 | {"k":1,"l":null} 7`},
	{name: "empty map key", text: `{"m":{"":1}}`, schema: "m:map<string, int8>", want: `m:map<text, int8> | {"":1}`},
	{name: "map key that would be null", text: "{}\n{\"m\":{\"\":1}}", schema: "m:map<int8, int8>", want: `!line 2,"m",empty key`},
	{name: "nested map key", text: `{"m":{"k":1}}`, schema: "m:map<list<int8>, int8>", want: `!not supported,"m"`},
	{name: "given dictionary", text: `{"a":"x"}{}{"a":"x"}`, schema: "a:dictionary<string, int8>", want: "a:dictionary<text, int8> | x | null | x"},
	{name: "given type too small", text: "{\"a\":1}\n{\"a\":300}", schema: "a:int8", want: `!line 2,"a","300"`},
	{name: "given type not nested", text: `{"a":1}`, schema: "a:list<int8>", want: "!list<int8>"},
	{name: "windows-1252", text: "{\"a\":\"K\xF6ln\"}", want: "!line 1,Encoding,windows-1252"},
	{name: "cut short", text: "{\"a\":1}\n{\"a\":tr", want: "!line 2,ends inside"},
	{name: "array cut short", text: `[{"a":1},`, want: "!']'"},
	{name: "bad value", text: "{\"a\":1}\n{\"a\":01}\n", want: "!line 2,expected ','"},
	{name: "half a pair", text: `{"a":"\ud83d"}`, want: "!surrogate"},
	{name: "not objects", text: "[1,2]", want: "!an object for each row"},
	{name: "repeated key", text: `{"a":1,"a":2}`, want: `!"a" twice`},
	{name: "too deep", text: `{"a":` + strings.Repeat("[", 999), want: "!nested more than"},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		t.Run(c.name, func(t *testing.T) {
			var opts format.OpenOptions
			if c.schema != "" {
				fields, err := cell.ParseFields(c.schema)
				if err != nil {
					t.Fatal(err)
				}
				opts.Schema = arrow.NewSchema(fields, nil)
			}
			for _, f := range []format.Format{Format{}, sized{groupBytes: 1}, sized{groupBytes: 11}} {
				formattest.Read(t, f, opts, c.text).Expect(t, c.want, c.notice)
			}
		})
	}
}

func TestFilesShareASchema(t *testing.T) {
	formattest.Read(t, Format{}, format.OpenOptions{}, `{"a":1}`, `[{"b":"x","a":2.5}]`).Expect(t, twoRows, "")
}

func TestKeysInAnotherCase(t *testing.T) {
	formattest.Read(t, Format{}, format.OpenOptions{}, `{"a":1}`, `{"A":2.5}`).Expect(t, "a:float64 | 1 | 2.5", "")
	formattest.Read(t, Format{}, format.OpenOptions{}, `{"a":1,"A":2}`, `{"A":2.5}`).Expect(t, "a:int64 A:float64 | 1 2 | null 2.5", "")
	formattest.Read(t, Format{}, formattest.Given(t, "A:int8"), `{"a":1}`).Expect(t, "A:int8 | 1", "")
}

func TestTypesAndASample(t *testing.T) {
	long := `[{"n":2.5,"s":{"y":true}},` + strings.Repeat(`{"n":1},`, 100) + `{"n":"x"}]`
	opts := format.OpenOptions{
		Types:  formattest.Given(t, "zip:string, absent:int8").Schema.Fields(),
		Sample: []format.Source{formattest.Source(`{"n":"x"}{`), formattest.Source(long)}, SampleBytes: 100,
	}
	formattest.Read(t, Format{}, opts, `{"zip":12,"n":1,"s":{"x":1}}`).
		Expect(t, `zip:text n:float64 s:struct<x:int64, y:bool> | 12 1 {"x":1,"y":null}`, "")
}

func TestLongRecordsAndManyKeys(t *testing.T) {
	var text strings.Builder
	long := strings.Repeat("x", 5*peekBytes)
	for i := range maxKeys + 1 {
		fmt.Fprintf(&text, `{"ids":{"k%d":1},"s":"%s"}`, i, long[:len(long)*max(0, 2-i)/2])
	}
	got := formattest.Read(t, sized{groupBytes: peekBytes / 4}, format.OpenOptions{}, text.String())
	if got.Err != nil || len(got.Table.Rows) != maxKeys+1 || got.Table.Rows[0][1] != long || got.Table.Rows[7][0] != `{"k7":1}` || len(got.Notices) != 1 {
		t.Fatalf("%.200s %q", got, got.Notices)
	}
}

func TestSchemaAddsToTheMostKeys(t *testing.T) {
	var text strings.Builder
	for i := range maxColumns {
		fmt.Fprintf(&text, `"k%d":7,`, i)
	}
	got := formattest.Read(t, Format{}, formattest.Given(t, "k1:int64, other:int64"), "{"+strings.TrimSuffix(text.String(), ",")+"}")
	if got.Err != nil || !got.Table.Schema.HasField("k1") || got.Table.Column("k1")[0] != int64(7) {
		t.Fatalf("%.200s", got)
	}
}

func TestReadingAColumnCostsNothingForTheOthers(t *testing.T) {
	allocations := func(others int) float64 {
		var text strings.Builder
		for i := range others {
			fmt.Fprintf(&text, `{"k%d":1}`, i)
		}
		files, err := Format{}.OpenAll(t.Context(), []format.Source{formattest.Source(`{"a":1}`), formattest.Source(text.String())}, format.OpenOptions{})
		if err != nil {
			t.Fatal(err)
		}
		req := &format.Request{Schema: arrow.NewSchema(files[0].Schema().Fields()[:1], nil)}
		return testing.AllocsPerRun(5, func() {
			if _, err := files[0].Read(t.Context(), 0, req, func(arrow.RecordBatch) error { return nil }); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(1), allocations(1000); many > 2*few {
		t.Errorf("%v allocations beside one column, and %v beside a thousand", few, many)
	}
}

func TestGivenDictionaryTooSmall(t *testing.T) {
	var text strings.Builder
	for i := range 300 {
		fmt.Fprintf(&text, `{"a":"%d"}`, i)
	}
	formattest.Read(t, Format{}, formattest.Given(t, "a:dictionary<string, int8>"), text.String()).Expect(t, "!300 different values", "")
}

func TestRoundTrip(t *testing.T) {
	for seed := range model.Seeds(300) {
		r := model.Rand(seed)
		want := model.RandomTable(r, r.IntN(100), &model.Options{Types: model.AllTypes(), Nested: true})
		opts := &WriteOptions{Array: seed%2 == 0}
		text := formattest.Write(t, r, want, func(w io.Writer) (*Writer, error) { return NewWriter(w, want.Schema, opts) })
		if opts.Array && !stdjson.Valid([]byte(text)) {
			t.Fatalf("seed %d: invalid JSON: %s", seed, text)
		}
		f := sized{groupBytes: 100 + r.Int64N(3000)}
		got := formattest.Read(t, f, format.OpenOptions{Schema: want.Schema}, text)
		if got.Err != nil {
			t.Fatalf("seed %d: %v", seed, got.Err)
		}
		if diff := model.Diff(want, got.Table); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

// FuzzRead checks that where a file is cut changes nothing, that what opens can be read, and that
// encoding/json agrees on what is a record.
func FuzzRead(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.text, uint8(7))
	}
	f.Fuzz(checkCuts)
}

func checkCuts(t *testing.T, text string, size uint8) {
	whole := formattest.Read(t, Format{}, format.OpenOptions{Threads: 1}, text)
	cut := formattest.Read(t, sized{groupBytes: 1 + int64(size)}, format.OpenOptions{Threads: 1}, text)
	if whole.Table != nil && whole.Err != nil || (whole.Err == nil) != (cut.Err == nil) || whole.Err == nil && whole.String() != cut.String() {
		t.Fatalf("whole: %s\ncut:   %s", whole, cut)
	}
	if strings.HasPrefix(text, "{") && stdjson.Valid([]byte(text)) && strings.Contains(whole.String(), "!input") &&
		strings.Contains(whole.String(), ErrSyntax.Error()) && !strings.Contains(whole.String(), "surrogate") {
		t.Fatalf("valid JSON is refused: %s", whole)
	}
}

func TestRandomDamage(t *testing.T) {
	r := model.Rand(1)
	for range 2000 {
		checkCuts(t, formattest.Splice(r, model.Pick(r, readCases...).text, model.Pick(r, readCases...).text), uint8(r.IntN(30)))
	}
}

func TestFieldsInAnotherCase(t *testing.T) {
	var none format.OpenOptions
	formattest.Read(t, Format{}, none, `{"s":{"a":1,"l":[{"x":1}]}}`, `{"S":{"A":2.5,"L":[{"X":2}]}}`).
		Expect(t, `s:struct<a:float64, l:list<struct<x:int64>>> | {"a":1,"l":[{"x":1}]} | {"a":2.5,"l":[{"x":2}]}`, "")
	formattest.Read(t, Format{}, none, `{"s":{"a":1,"A":2}}`, `{"s":{"A":3}}`).
		Expect(t, `s:struct<a:int64, A:int64> | {"a":1,"A":2} | {"a":null,"A":3}`, "")
	formattest.Read(t, Format{}, formattest.Given(t, "s:list<struct<a:int8>>"), `{"s":[{"a":1,"A":3}]}`, `{"S":[{"a":2}]}`).
		Expect(t, `s:list<struct<a:int8>> | [{"a":1}] | [{"a":2}]`, "")
	formattest.Read(t, Format{}, formattest.Given(t, "s:struct<a:int8>"), `{"s":{"a":1}}`, `{"S":{"A":2}}`).
		Expect(t, `s:struct<a:int8> | {"a":1} | {"a":2}`, "")
	given := format.OpenOptions{Types: formattest.Given(t, "s:struct<a:int8>").Schema.Fields()}
	formattest.Read(t, Format{}, given, `{"S":{"A":1}}`).Expect(t, `S:struct<a:int8> | {"a":1}`, "")
	formattest.Read(t, Format{}, given, `{"s":{"A":1,"a":2}}`).Expect(t, `s:struct<a:int8> | {"a":2}`, "")
}

func BenchmarkRead(b *testing.B) {
	formattest.Benchmark(b, Format{}, formattest.Sample(`{"code":"%s","place":"%s","index":%d,"count":%d,"at":"%s","value":%s}`+"\n", 100_000))
}

// A wrong guess is scanned again on one core, so guesses must be right for the survey to be parallel.
func TestGuessSeesThroughNesting(t *testing.T) {
	const record = `{"l":[{"a":"},{"},{"a":[{},{}]}],"s":{}},`
	src := formattest.Source("[" + strings.Repeat(record, 50) + "{}]")
	h, _ := src.Open(t.Context())
	s, err := Format{}.newSurveyor(t.Context(), &input.Text{Source: src, End: h.Size()}, h, input.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for from := 2; from <= 1+len(record); from++ {
		if got, err := s.Guess(h, int64(from)); err != nil || got != int64(1+len(record)) {
			t.Errorf("from %d: got %d, %v", from, got, err)
		}
	}
}

package cell

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func mustType(t *testing.T, name string) arrow.DataType {
	t.Helper()
	parsed, err := ParseType(name)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return parsed
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		typ, input, json string
		value            any // what the text parses to; nil for a nested type
	}{
		{"bool", "true", "true", true},
		{"int8", "-128", "-128", int64(-128)},
		{"uint64", `"18446744073709551615"`, "18446744073709551615", uint64(math.MaxUint64)},
		{"float32", "0.29", "0.29", float64(float32(0.29))},
		{"float64", "1e16", "1e+16", 1e16},
		{"float64", `"-Inf"`, `"-Infinity"`, math.Inf(-1)},
		{"decimal(9,3)", `"-0.05"`, "-0.050", decimal128.FromI64(-50)},
		{"decimal(38,1)", `"1844674407370955161.6"`, "1844674407370955161.6", decimal128.New(1, 0)},
		{"string", `"a\"\u0001é"`, `"a\"\u0001é"`, "a\"\x01é"},
		{"binary", `"/mFc"`, `"\\xFEa\\x5C"`, "\xfea\\"},
		{"date", "-1", `"1969-12-31"`, int64(-1)},
		{"time[ms]", "3723500", `"01:02:03.5"`, int64(3723500)},
		{"duration[ms]", "-360000001", `"-100:00:00.001"`, int64(-360000001)},
		{"timestamp[ms]", "-1", `"1969-12-31T23:59:59.999"`, int64(-1)},
		{"timestamp[s, tz=-03:30]", "0", `"1969-12-31T20:30:00-03:30"`, int64(0)},
		{"timestamptz", "10", `"1970-01-01T00:00:00.00001Z"`, int64(10)},
		{"dictionary<string, int8>", `"x"`, `"x"`, "x"},
		{"struct<a: int[], b: text>", `{"a":[1,null]}`, `{"a":[1,null],"b":null}`, nil},
		{"map<int, double>", `[{"key":1,"value":"NaN"}]`, `{"1":"NaN"}`, nil},
	} {
		alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
		typ := mustType(t, c.typ)
		whole, _, err := array.FromJSON(alloc, typ, strings.NewReader("[null,null,"+c.input+"]"))
		if err != nil {
			t.Fatalf("%s: %v", c.typ, err)
		}
		arr := array.NewSlice(whole, 1, 3)
		spell := JSONFormatter(arr)
		if got := string(spell(spell(nil, 0), 1)); got != "null"+c.json {
			t.Errorf("%s: got %s, want null%s", c.typ, got, c.json)
		}
		if c.value != nil {
			if got, err := Parse(string(Formatter(arr)(nil, 1)), typ); got != c.value {
				t.Errorf("%s: parsed %v (%v), want %v", c.typ, got, err, c.value)
			}
		}
		arr.Release()
		whole.Release()
		alloc.AssertSize(t, 0)
	}
}

func TestParseRefuses(t *testing.T) {
	for typ, texts := range map[string][]string{
		"int8": {"128", "1.0", ""}, "double": {"1e999", "0x1p2"}, "float16": {"70000"},
		"decimal(4,2)": {"100", "0.001", ".", "1e"}, "date": {"2031-02-29", "2031-3-01", "2031-03-01x"},
		"time[s]": {"24:00", "01:02:03.5", "01:02:"}, "binary": {`\x4`, `\n`},
		"timestamp[ns]": {"2263-01-01", "1677-01-01", "2031-03-01T", "2031-03-01 10:00+3"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, mustType(t, typ)); err == nil {
				t.Errorf("%q parsed as the %s %v", text, typ, got)
			}
		}
	}
}

func TestCalendarAgreesWithTheStandardLibrary(t *testing.T) {
	for days := int64(-1_000_000); days < 4_000_000; days += 97 {
		want := time.Unix(days*secondsPerDay, 0).UTC().Format(time.DateOnly)
		got := string(appendDate(nil, days))
		if back, ok := ParseDate(got); got != want || !ok || int64(back) != days {
			t.Fatalf("day %d: %s, want %s; read back as %d", days, got, want, back)
		}
	}
}

func TestEveryHalfReadsBack(t *testing.T) {
	for bits := range uint16(0x7c01) {
		f := HalfValue(float16.FromBits(bits))
		text := string(AppendFloat(nil, f, 16))
		if back, _ := Parse(text, arrow.FixedWidthTypes.Float16); back != f || Half(f).Uint16() != bits {
			t.Fatalf("%#x: %s read back as %v", bits, text, back)
		}
	}
}

func TestTypeNames(t *testing.T) {
	for input, want := range map[string]string{
		"DOUBLE PRECISION": "float64", "VARCHAR(10)[]": "list<string>", "INTEGER[3]": "fixed_size_list<int32>[3]",
		"numeric": "decimal(18,3)", "decimal(50, 2)": "decimal256(50,2)", "time[]": "list<time[us]>",
		"TIMESTAMP WITH TIME ZONE": "timestamp[us, tz=UTC]", "large_list<item: date32[day]>": "large_list<date>",
		`STRUCT(a BIGINT, "b c" MAP(TEXT, BLOB))`: "struct<a:int64, `b c`:map<string, binary>>",
	} {
		typ := mustType(t, input)
		if got := TypeName(typ); got != want || !arrow.TypeEqual(mustType(t, got), typ) {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
	const list = "year:int32, month, `a``:,b`:decimal(9,2)"
	if fields, err := ParseFields(list); err != nil || FieldsText(fields) != list || fields[2].Name != "a`:,b" {
		t.Errorf("fields %v, %v", fields, err)
	}
	for _, bad := range []string{"a:", "a:intt", "a,a", "a,", "a:list<int", "`a", "a:decimal(0)", "a:" + strings.Repeat("list<", 999)} {
		if _, err := ParseFields(bad); err == nil {
			t.Errorf("%q parsed", bad)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("struct<a: timestamp[ms, tz=UTC][], b: map<text, decimal(3,1)>>")
	f.Add("\xff\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if err := json.Unmarshal(appendJSONString(nil, text), &back); err != nil || back != string([]rune(text)) {
			t.Fatalf("%q read back as %q: %v", text, back, err)
		}
		if typ, err := ParseType(text); err == nil && !arrow.TypeEqual(mustType(t, TypeName(typ)), typ) {
			t.Fatalf("%s changed", TypeName(typ))
		}
	})
}

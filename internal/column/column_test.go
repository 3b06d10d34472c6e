package column

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

type dirty struct{ memory.Allocator }

func (d dirty) Allocate(n int) []byte {
	b := d.Allocator.Allocate(n)
	fill(b, 0xa5)
	return b
}

func checked(t *testing.T) memory.Allocator {
	alloc := memory.NewCheckedAllocator(dirty{memory.DefaultAllocator})
	t.Cleanup(func() { alloc.AssertSize(t, 0) })
	return alloc
}

func typeOf(name string) arrow.DataType { return must(cell.ParseType(name)) }

func fromJSON(t arrow.DataType, text string) arrow.Array {
	arr, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return must(arr, err)
}

// spell gives each row's JSON, which shares no code with the copying.
func spell(arr arrow.Array) (rows []string) {
	format := cell.JSONFormatter(arr)
	for i := range arr.Len() {
		rows = append(rows, string(format(nil, i)))
	}
	return rows
}

func expect(t *testing.T, what string, got arrow.Array, want []string) {
	t.Helper()
	defer got.Release()
	if g, w := strings.Join(spell(got), ","), strings.Join(want, ","); g != w {
		t.Fatalf("%s of %s:\n got %s\nwant %s", what, got.DataType(), g, w)
	}
}

// checkCopies compares every way of copying from arrs, which have one type, with their spelling.
func checkCopies(t *testing.T, r *rand.Rand, arrs ...arrow.Array) {
	alloc := checked(t)
	var all, gathered []string
	var places []uint64
	var chunks []arrow.ArrayData
	for c, whole := range arrs {
		arr := array.NewSlice(whole, int64(r.IntN(whole.Len())/2), int64(whole.Len()))
		arrs[c], chunks = arr, append(chunks, arr.Data())
		text := spell(arr)
		all = append(all, text...)
		var rows []uint32
		var taken, kept []string
		keep := make([]uint64, arr.Len()/64+1)
		keep[arr.Len()/64] = ^uint64(0) << (arr.Len() % 64)
		for i := range text {
			row := r.IntN(len(text))
			rows, taken = append(rows, uint32(row)), append(taken, text[row])
			places, gathered = append(places, uint64(c<<ChunkShift|row)), append(gathered, text[row])
			if r.IntN(3) > 0 {
				keep[i/64] |= 1 << (i % 64)
				kept = append(kept, text[i])
			} else if c > 0 {
				places, gathered = append(places, Nowhere), append(gathered, "null")
			}
		}
		expect(t, "Take", Take(alloc, arr, rows), taken)
		expect(t, "Take none", Take(alloc, arr, nil), nil)
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Type: arr.DataType()}}, nil), []arrow.Array{arr}, int64(arr.Len()))
		filtered := FilterBatch(alloc, batch, keep)
		filtered.Column(0).Retain()
		expect(t, "FilterBatch", filtered.Column(0), kept)
		filtered.Release()
		batch.Release()
		expect(t, "Decode", must(TryDecode(alloc, arr)), text)
		expect(t, "nulls", Constant(alloc, arr.DataType(), nil, 2), []string{"null", "null"})
		if ArrayBytes(arr) > int64(whole.Data().SizeInBytes()) {
			t.Fatalf("%s takes %d bytes of %d", arr.DataType(), ArrayBytes(arr), whole.Data().SizeInBytes())
		}
		if _, union := arr.(array.Union); !union {
			values := make([]any, arr.Len())
			for i := range values {
				values[i] = Value(arr, i)
			}
			expect(t, "FromValues", FromValues(alloc, arr.DataType(), values), text)
			expect(t, "Constant", Constant(alloc, arr.DataType(), values[0], 3), []string{text[0], text[0], text[0]})
		}
	}
	expect(t, "Concat", must(Concat(alloc, arrs)), all)
	expect(t, "gather", must(NewGatherer(arrs[0].DataType(), chunks)(alloc, places)), gathered)
}

func TestCopiesOfRandomColumns(t *testing.T) {
	for seed := range model.Seeds(600) {
		r := model.Rand(seed)
		typ := model.RandomTable(r, 0, &model.Options{Types: model.AllTypes(), Nested: true}).Schema.Field(0).Type
		if seed%2 == 0 && arrow.IsBinaryLike(typ.ID()) {
			typ = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: typ}
		}
		arrs := make([]arrow.Array, 1+r.IntN(3))
		for i := range arrs {
			arrs[i] = model.Array(nil, typ, model.RandomValues(r, typ, 1+r.IntN(150), nil))
		}
		checkCopies(t, r, arrs...)
	}
}

func TestCopiesOfRareLayouts(t *testing.T) {
	members := []arrow.Field{{Name: "i", Type: typeOf("int8"), Nullable: true}, {Name: "s", Type: typeOf("text"), Nullable: true}}
	const lists, unions = `[[1,2],null,[3,null],[5,6],[7,8]]`, `[[3,1],[7,"a"],[7,null],[3,2],[7,"b"]]`
	for typ, text := range map[arrow.DataType]string{
		typeOf("null"): `[null,null,null]`, typeOf("int[2]"): lists, typeOf("large_list<int>"): lists,
		typeOf("list_view<int>"): lists, typeOf("large_list_view<int>"): lists,
		typeOf("string_view"):                      `["a",null,"more than twelve bytes","","also more than twelve"]`,
		typeOf("run_end_encoded<text, int16>"):     `["a","a",null,null,"b","c","c"]`,
		typeOf("dictionary<double, uint8>"):        `[1,null,2,1,3]`,
		typeOf("interval"):                         `[{"months":1,"days":2,"nanoseconds":3},null]`,
		extensions.NewUUIDType():                   `["00000000-0000-0000-0000-00000000000a",null]`,
		arrow.SparseUnionOf(members, []int8{3, 7}): unions, arrow.DenseUnionOf(members, []int8{3, 7}): unions,
	} {
		for seed := range model.Seeds(20) {
			checkCopies(t, model.Rand(seed), fromJSON(typ, text), fromJSON(typ, text))
		}
	}
}

func TestOverflowIsAnError(t *testing.T) {
	alloc := checked(t)
	long := FromValues(memory.DefaultAllocator, arrow.BinaryTypes.String, []any{strings.Repeat("x", 1<<20)})
	many := make([]arrow.Array, 2048)
	fill(many, long)
	codes := Constant(memory.DefaultAllocator, arrow.PrimitiveTypes.Int8, int64(0), len(many))
	_, errTake := TryTake(alloc, long, make([]uint32, len(many)))
	_, errConcat := Concat(alloc, many)
	_, errDecode := TryDecode(alloc, array.NewDictionaryArray(typeOf("dictionary<text, int8>"), codes, long))
	_, errGather := NewGatherer(long.DataType(), []arrow.ArrayData{long.Data()})(alloc, make([]uint64, len(many)))
	for i := range 129 {
		many[i] = FromValues(memory.DefaultAllocator, typeOf("dictionary<int, int8>"), []any{int64(i)})
	}
	_, errCodes := Concat(alloc, many[:129])
	_, errText := TryConstant(alloc, long.DataType(), Value(long, 0), len(many))
	_, errRuns := TryConstant(alloc, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, long.DataType()), nil, 1<<15)
	for i, err := range []error{errTake, errConcat, errDecode, errGather, errCodes, errText, errRuns} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestConvert(t *testing.T) {
	const lossy = ""
	for _, c := range [][4]string{
		{"int64", "[-128,null,127]", "int8", "-128,null,127"}, {"int64", "[128]", "int8", lossy},
		{"int8", "[-1]", "uint64", lossy}, {"uint64", "[9223372036854775808]", "int64", lossy},
		{"int64", "[-9007199254740992]", "double", "-9007199254740992"}, {"int64", "[9007199254740993]", "double", lossy},
		{"uint64", "[18446744073709551615]", "double", lossy}, {"double", "[9223372036854775808]", "int64", lossy},
		{"double", "[-3]", "int8", "-3"}, {"double", "[2.6]", "int64", lossy}, {"double", `["NaN"]`, "int64", lossy},
		{"double", `[0.5,"NaN"]`, "float16", `0.5,"NaN"`}, {"double", "[0.1]", "float", lossy},
		{"decimal(5,2)", `["1.50",null]`, "decimal256(50,1)", "1.5,null"}, {"decimal(5,2)", `["1.55"]`, "decimal(5,1)", lossy},
		{"decimal(5,2)", `["-7.00"]`, "int8", "-7"}, {"int32", "[1000]", "decimal(5,2)", lossy},
		{"decimal(5,2)", `["0.10"]`, "double", "0.1"}, {"decimal(30,0)", `["9007199254740993"]`, "double", lossy},
		{"uint64", "[18446744073709551615]", "decimal(22,2)", "18446744073709551615.00"}, {"int8", "[-128,null]", "decimal(38,30)", "-128." + strings.Repeat("0", 30) + ",null"},
		{"decimal(5,2)", `["-1.25"]`, "decimal(6,3)", "-1.250"},
		{"timestamp[ns]", "[-1000000]", "timestamp[ms]", `"1969-12-31T23:59:59.999"`}, {"timestamp[ns]", "[1]", "timestamp[us]", lossy},
		{"timestamp[s]", "[99999999999]", "timestamp[ns]", lossy}, {"timestamp", "[0]", "timestamptz", lossy},
		{"date", "[1]", "timestamp", `"1970-01-02T00:00:00"`}, {"timestamp[ms]", "[1]", "date64", lossy},
		{"text", `["1"]`, "int64", lossy}, {"text", "[null]", "int64", "null"}, {"int8", "[1]", "null", lossy},
		{"binary", `["/g=="]`, "text", lossy}, {"text", `["ab"]`, "uuid", lossy},
		{"dictionary<text, int8>", `["a",null]`, "string_view", `"a",null`}, {"large_string", `["a",null,"a"]`, "dictionary<text, int8>", `"a",null,"a"`},
		{"struct<a:int8, z:text>", `[{"a":1,"z":"x"},null]`, "struct<b:text, a:double>", `{"b":null,"a":1},null`},
		{"int64[]", "[[1],null,[]]", "large_list<int8>", "[1],null,[]"}, {"int64[]", "[[1],[300]]", "int8[]", lossy},
		{"int64[]", "[[1],null]", "int8[1]", "[1],null"}, {"int64[]", "[[1]]", "int8[2]", lossy},
		{"map<text, int8>", `[[{"key":"k","value":1}]]`, "map<text, double>", `{"k":1}`},
	} {
		padded := fromJSON(typeOf(c[0]), "[null,"+c[1][1:])
		got, err := Convert(checked(t), array.NewSlice(padded, 1, int64(padded.Len())), typeOf(c[2]))
		if errors.Is(err, ErrLossy) != (c[3] == lossy) {
			t.Fatalf("%v: %v", c, err)
		}
		if err == nil {
			if !arrow.TypeEqual(got.DataType(), typeOf(c[2])) {
				t.Errorf("%v gave %s", c, got.DataType())
			}
			expect(t, "Convert", got, []string{c[3]})
		}
	}
}

func TestWiden(t *testing.T) {
	for _, c := range [][3]string{
		{"int8", "uint8", "int16"}, {"uint8", "uint32", "uint32"}, {"int8", "uint64", "decimal(20,0)"},
		{"int16", "float", "float32"}, {"int32", "float", "float64"}, {"decimal(5,2)", "decimal(4,3)", "decimal(6,3)"},
		{"int64", "decimal(38,30)", "decimal256(49,30)"}, {"null", "text", "string"}, {"time[ms]", "time[ns]", "time[ns]"},
		{"date", "timestamp[ms]", "timestamp[ms]"}, {"dictionary<text, int8>", "large_string", "large_string"},
		{"struct<a:int8>[]", "struct<a:int, b:text>[]", "list<struct<a:int32, b:string>>"},
		{"text", "int", "unknown"}, {"timestamp", "timestamptz", "unknown"}, {"bool", "int", "unknown"},
	} {
		for first := range 2 {
			if got, _ := Widen(typeOf(c[first]), typeOf(c[1-first])); cell.TypeName(got) != c[2] {
				t.Errorf("%v: got %s", c, cell.TypeName(got))
			}
		}
	}
}

func TestPrune(t *testing.T) {
	schema := arrow.NewSchema(must(cell.ParseFields("a:int, s:struct<x:int, y:struct<p:int, q:int>>, t:struct<x:int, y:int>")), nil)
	got := cell.FieldsText(Prune(schema, [][]string{{"t", "x"}, {"t"}, {"s", "y", "q"}, {"none"}}).Fields())
	if want := "s:struct<y:struct<q:int32>>, t:struct<x:int32, y:int32>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOtherCodesKeepTheOrderOfADictionary(t *testing.T) {
	entries := make([]any, 200)
	for i := range entries {
		entries[i] = int64(i)
	}
	values := FromValues(memory.DefaultAllocator, typeOf("int64"), entries)
	arr := array.NewDictionaryArray(typeOf("dictionary<int64, uint8>"), fromJSON(typeOf("uint8"), "[5, 199, null, 0]"), values)
	got := must(Convert(checked(t), array.NewSlice(arr, 1, 4), typeOf("dictionary<int64, int16>")))
	if !array.Equal(got.(*array.Dictionary).Dictionary(), values) {
		t.Errorf("the dictionary became %v", got.(*array.Dictionary).Dictionary())
	}
	expect(t, "wider codes", got, []string{"199", "null", "0"})
}

func TestRepeatedFieldNamesAreNotMatched(t *testing.T) {
	twice := must(array.NewStructArray([]arrow.Array{fromJSON(typeOf("int8"), "[1]"), fromJSON(typeOf("int8"), "[2]")}, []string{"a", "a"}))
	field := arrow.Field{Name: "a", Type: typeOf("int64")}
	for _, to := range []arrow.DataType{arrow.StructOf(field), arrow.StructOf(field, field)} {
		if _, err := Convert(checked(t), twice, to); !errors.Is(err, ErrLossy) {
			t.Errorf("converting to %s: got %v", to, err)
		}
		if _, err := Widen(to, twice.DataType()); !errors.Is(err, ErrLossy) {
			t.Errorf("widening %s: got %v", to, err)
		}
	}
}

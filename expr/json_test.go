package expr_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/variant"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestArrowsBindTightly(t *testing.T) {
	j := expr.Col("j")
	for text, want := range map[string]expr.Expr{
		"ok AND j ->> 'a' = 'x' AND j -> 0 IS NULL": expr.And(expr.Col("ok"), j.ExtractString("a").Eq("x"), j.Extract(0).IsNull()),
		"'x' || j->'a'->>-1 || 'y'":                 expr.Lit("x").Concat(j.Extract("a").ExtractString(-1)).Concat("y"),
		"-j ->> 'a'::JSON":                          j.ExtractString("a").CastJSON().Neg(),
		"(j -> s.k).b -> (1 + 1)":                   j.Extract(expr.Col("s").Field("k")).Field("b").Extract(expr.Lit(1).Add(1)),
	} {
		if got := expr.MustParse(text); !got.Equal(want) || !expr.MustParse(want.String()).Equal(want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestJSONMistakesHaveACaret(t *testing.T) {
	for marked, want := range map[string]string{
		"j -> '$.it''s[^x]'":    "expected an index",
		"json_keys(j, '$.a.^')": "expected a key",
		"j -> ['a', ^'$[*]']":   "wildcard",
		"^n ->> 'a'":            "needs JSON text or a VARIANT",
		"j -> ^1.5":             "needs text",
		"j -> 'a' = ^'north'":   "use ->>",
		"j ->> 'a' ^> 1":        "use -> in place",
		"time_bucket(^'0d', t)": "above zero",
		"time_bucket(^n, t)":    "needs text",
	} {
		_, err := expr.Bind(expr.MustParse(strings.Replace(marked, "^", "", 1)), schemaOf("j:string, n:int64, t:timestamp"))
		fault, ok := errors.AsType[*expr.Error](err)
		if at := strings.Index(marked, "^"); !ok || !strings.Contains(fault.Message, want) || fault.Pos != at {
			t.Errorf("%s: got %v, want %s", marked, err, want)
		}
	}
}

// variantOf gives a document's numbers as 7, and keeps the first of equal keys. It sorts the keys, in doc too.
func variantOf(doc *model.JSON) pq.Value {
	switch token := doc.Token.(type) {
	case nil:
		return pq.Null()
	case bool:
		return pq.Bool(token)
	case string:
		return pq.String(token)
	case json.Number:
		doc.Token = json.Number("7")
		return pq.Int64(7)
	}
	if doc.Token == json.Delim('[') {
		var items []pq.Value
		for _, item := range doc.Members {
			items = append(items, variantOf(item))
		}
		return pq.MakeArray(items)
	}
	var fields []pq.Field
	var members []*model.JSON
	keys := slices.Compact(slices.Sorted(slices.Values(doc.Keys)))
	for _, key := range keys {
		member := doc.Members[slices.Index(doc.Keys, key)]
		fields, members = append(fields, pq.Field{Name: key, Value: variantOf(member)}), append(members, member)
	}
	doc.Keys, doc.Members = keys, members
	return pq.MakeObject(fields)
}

// randomShredding returns the type of a typed_value.
func randomShredding(r *rand.Rand, depth int) string {
	pair := func() string { return "struct<value: binary, typed_value: " + randomShredding(r, depth-1) + ">" }
	switch {
	case depth == 0:
		return model.Pick(r, "int64", "string", "bool")
	case r.IntN(3) == 0:
		return "list<" + pair() + ">"
	}
	return "struct<b: " + pair() + ", a: " + pair() + ">"
}

// shred returns a value and a typed_value of type t.
func shred(names *pq.MetadataBuilder, v pq.Value, t arrow.DataType) []any {
	typedOf := func(pair arrow.DataType) arrow.DataType { return pair.(*arrow.StructType).Field(1).Type }
	switch t := t.(type) {
	case *arrow.ListType:
		if v.Basic() == pq.BasicArray {
			items := []any{}
			for _, item := range v.ArrayValue().Elements {
				items = append(items, shred(names, item, typedOf(t.Elem())))
			}
			return []any{nil, items}
		}
	case *arrow.StructType:
		if v.Basic() == pq.BasicObject {
			typed, rest := []any{[]any{nil, nil}, []any{nil, nil}}, []pq.Field{}
			for _, field := range v.ObjectValue().Fields {
				if i, ok := t.FieldIdx(field.Name); ok {
					typed[i] = shred(names, field.Value, typedOf(t.Field(i).Type))
				} else {
					rest = append(rest, field)
				}
			}
			if len(rest) == 0 {
				return []any{nil, typed}
			}
			return []any{string(pq.Encode(names, pq.MakeObject(rest))), typed}
		}
	default:
		if fmt.Sprintf("%T", v.GoValue()) == cell.TypeName(t) {
			return []any{nil, v.GoValue()}
		}
	}
	return []any{string(pq.Encode(names, v)), nil}
}

func variantSchema(typedAs string) *arrow.Schema {
	parts := schemaOf("metadata: binary, value: binary, typed_value: " + typedAs).Fields()
	parts[0].Metadata = variant.Mark(parts[0], 1)
	return arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.StructOf(parts...), Nullable: true}, {Name: "j", Type: arrow.BinaryTypes.String}}, nil)
}

func TestVariantsAndJSONAgreeWithTheModel(t *testing.T) {
	for seed := range model.Seeds(200) {
		r := model.Rand(seed)
		table, docs := &model.Table{Schema: variantSchema(randomShredding(r, r.IntN(3)))}, []*model.JSON{}
		for range 20 {
			var names pq.MetadataBuilder
			doc := model.ParseJSON(model.RandomJSON(r))
			pair := shred(&names, variantOf(doc), table.Schema.Field(0).Type.(*arrow.StructType).Field(2).Type)
			table.Rows, docs = append(table.Rows, model.Row{append([]any{string(names.AppendTo(nil))}, pair...), doc.String()}), append(docs, doc)
		}
		batch, path := table.Batch(nil).NewSlice(1, 20), model.RandomJSONPath(r)
		for _, column := range expr.Cols("v", "j") {
			got, err := eval(t, must(expr.Bind(column.Extract(path.Text), table.Schema)), batch)
			for row, doc := range docs[1:] {
				found := []any{}
				for _, value := range path.Find(doc) {
					found = append(found, value.String())
				}
				want := any(found)
				if !path.Many {
					want = append(found, nil)[0]
				}
				if printed := cell.Formatter(batch.Column(0))(nil, row); err != nil || fmt.Sprint(got[row]) != fmt.Sprint(want) || !doc.Equal(model.ParseJSON(string(printed))) {
					t.Fatalf("seed %d: %s -> %q of %s, printed as %s: got %v, %v; want %v", seed, column, path.Text, doc, printed, got[row:], err, want)
				}
			}
		}
	}
}

func TestVariantsOfEveryTypeAndDamage(t *testing.T) {
	const noNames = "\x01\x00\x00"
	encoded := func(v pq.Value) string { return string(pq.Encode(new(pq.MetadataBuilder), v)) }
	deep, doubling := pq.Null(), "\x00"
	for range 1001 {
		deep = pq.MakeArray([]pq.Value{deep})
	}
	for range 40 { // arrays of two items at one offset
		doubling = "\x03\x02\x00\x00" + string([]byte{byte(len(doubling))}) + doubling
	}
	for value, want := range map[string]string{
		encoded(pq.Double(2)):              "2.0",
		encoded(pq.Float(0.1)):             "0.1",
		encoded(pq.Decimal4(-1250, 3)):     "-1.250",
		encoded(pq.Date(1)):                `"1970-01-02"`,
		encoded(pq.Time(1)):                `"00:00:00.000001"`,
		encoded(pq.Timestamp(-1)):          `"1969-12-31T23:59:59.999999Z"`,
		encoded(pq.TimestampNTZNanos(1)):   `"1970-01-01T00:00:00.000000001"`,
		encoded(pq.Binary([]byte{0, 'a'})): `"\\x00a"`,
		encoded(pq.UUID([16]byte{15: 1})):  `"00000000-0000-0000-0000-000000000001"`,
		encoded(deep):                      "more than 1000 deep",
		doubling:                           "breaks the specification",
		"\x03\x09\x00":                     "breaks the specification",
		"\x02\x01\x00\x00\x01\x00":         "cannot read a VARIANT",
		"":                                 "cannot read a VARIANT",
	} {
		table := &model.Table{Schema: variantSchema("int64"), Rows: []model.Row{{[]any{noNames, value, nil}, ""}}}
		got, err := eval(t, bind(t, "v::TEXT", table.Schema), table.Batch(nil))
		if err == nil && got[0] != want || err != nil && (!isRowError(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.40q: got %.80v, %v; want %s", value, got, err, want)
		}
		if printed := cell.Formatter(table.Batch(nil).Column(0))(nil, 0); err != nil && !strings.HasPrefix(string(printed), `{"metadata":`) {
			t.Errorf("%.40q prints as %.80s", value, printed)
		}
	}
}

func TestAChainOfPathsMeansWhatItsStepsDo(t *testing.T) {
	batch := tableOf("j:string", `{"a": {"b": [1.50]}}`, `{"a": null}`, `{"b": 2}`).Batch(nil)
	for text, want := range map[string]string{
		"j -> 'a' -> 'b' ->> 0":              "[1.5 <nil> <nil>]",
		"j ->> 'b'":                          "[<nil> <nil> 2]",
		"replace(j, '2', '\"x\"') ->> 'b'":   "[<nil> <nil> x]",
		"replace(j, '2', '2.50') ->> 'b'":    "[<nil> <nil> 2.5]",
		"json_exists(j -> 'a', 'b')":         "[true false <nil>]",
		"len(j -> 'a' -> '$.*')":             "[1 0 <nil>]",
		"TRY_CAST(j || '}' AS JSON) ->> 'a'": "[<nil> <nil> <nil>]",
	} {
		if got, err := eval(t, bind(t, text, batch.Schema()), batch); fmt.Sprint(got) != want {
			t.Errorf("%s is %v (%v), want %s", text, got, err, want)
		}
	}
}

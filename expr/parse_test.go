package expr_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestBuilderAndParserMakeTheSameTree(t *testing.T) {
	a, b := expr.Col("a"), expr.Col("b")
	for text, built := range map[string]expr.Expr{
		"a = 'x' AND b > 30 AND a <> b":            expr.And(a.Eq("x"), expr.And(b.Gt(30), expr.Expr{}, a.Ne(b))),
		"(a < 1 OR a >= 2.0) AND NOT b":            expr.And(expr.Or(a.Lt(uint8(1)), a.Ge(2.0)), expr.Not(b)),
		"FALSE":                                    expr.Or(),
		"a <= 0.29 OR a <= 0.1 OR a <= 1e+300":     expr.Or(a.Le(0.29), a.Le(float32(0.1)), a.Le(1e300)),
		"a - (b - 1) * -2 + -a":                    a.Sub(b.Sub(1).Mul(expr.Lit(2).Neg())).Add(a.Neg()),
		"a / b // 2 % 3":                           a.Div(b).IntDiv(2).Mod(3),
		"a NOT IN (1, 2, NULL, 3)":                 a.NotIn([]int{1, 2}, (*int)(nil), new(3)),
		"a IN ()":                                  a.In(),
		"(a BETWEEN 1 AND b) IS NOT NULL":          a.Between(1, b).IsNotNull(),
		"a || '''' NOT ILIKE 'x%'":                 expr.Not(a.Concat("'").ILike("x%")),
		"`a b`.`in`.c AS `1`":                      expr.Col("a b").Field("in").Field("c").As("1"),
		"CASE WHEN a THEN 1 ELSE 2 END":            expr.Case(a, 1, 2),
		"round(100 * a, 1)":                        expr.Call("ROUND", expr.Lit(100).Mul(a), 1),
		"TRY_CAST(CAST(a AS int32) AS string)":     a.Cast(arrow.PrimitiveTypes.Int32).TryCast(arrow.BinaryTypes.String),
		`CAST('\xFE' AS binary)`:                   expr.Lit([]byte{0xFE}),
		`a IN (CAST('\x01\x02' AS binary))`:        a.In([2]byte{1, 2}),
		"CAST('nan' AS float64)":                   expr.Lit(math.NaN()),
		"MOMENT '2031-03-01T12:00:00+01:00'":       expr.Lit(time.Date(2031, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))),
		"DATE '1970-01-02' + INTERVAL '90 minute'": expr.Lit(arrow.Date32(1)).Add(90 * time.Minute),
		"sum(a) / count(*) - count(DISTINCT b)":    expr.Sum("a").Div(expr.Count()).Sub(expr.CountDistinct(b)),
		"first(a) - last(b IGNORE NULLS)":          expr.First("a").Sub(expr.Last(b).IgnoreNulls()),
		"first(a IGNORE NULLS) AS c":               expr.First("a").As("c").IgnoreNulls(),
		"any_value(a)":                             expr.AnyValue("a").IgnoreNulls(),
		"quantile_cont(a, 0.9)":                    expr.QuantileCont("a", 0.9),
		"* EXCLUDE (a, b)":                         expr.Star("a", "b"),
	} {
		if parsed := expr.MustParse(text); !parsed.Equal(built) || built.String() != text {
			t.Errorf("%s: built %s, parsed %s", text, built, parsed)
		}
	}
}

func TestCountDistinctNeedsAColumn(t *testing.T) {
	for _, all := range []any{"*", expr.Star()} {
		if text, err := expr.CountDistinct(all).MarshalText(); err == nil {
			t.Errorf("built %s, which does not parse", text)
		}
	}
}

func TestExpressionsTravelAsJSON(t *testing.T) {
	type plan struct{ Filter, None expr.Expr }
	sent := plan{Filter: expr.MustParse(`subset != "a" && x::INT > 1`)}
	var got plan
	if err := json.Unmarshal(must(json.Marshal(sent)), &got); err != nil || !got.Filter.Equal(sent.Filter) || !got.None.IsZero() {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestErrorsPointAtTheFault(t *testing.T) {
	schema := schemaOf("m3:float64, unit:string, region:string, day:date32, Ab:int32, aB:int32, s:struct<x:int32>, ts:timestamp[us], tz:timestamp[us, tz=UTC]")
	// The place of the caret is marked with a section sign.
	for marked, want := range map[string]string{
		"unit = §north":                        "text goes in single quotes",
		"unit §= 2026-03":                      "2026 - 03 is int64; put text and dates in single quotes",
		"m3 §/ unit":                           "m3 is float64, and unit is string",
		"§regoin = 'a'":                        `unknown column "regoin"; did you mean "region"?`,
		"§zzz":                                 "the columns are m3, unit",
		"§ab":                                  "ambiguous",
		`lower(§"north")`:                      "text goes in single quotes",
		`§"north" = 'a'`:                       "unknown column",
		"§sum(m3 IGNORE NULLS)":                "only applies to first and last",
		"last(m3 IGNORE§)":                     `expected "nulls"`,
		"s.§y":                                 `unknown field "y"`,
		"m3.§x":                                "only a struct",
		"s §= 1":                               "no common type",
		"m3§[1]":                               "only a list, a map, a struct or text has an index",
		"[1][§unit]":                           "must be an integer",
		"m3§[1:2]":                             "only a list or text",
		"§unnest([1]) = 1":                     "adds rows",
		"list_sum(§[unit])":                    "list of numbers",
		"{'a': 1, §'A': 2}":                    "two fields",
		"[1§":                                  `expected "]"`,
		"§lowre(unit)":                         `did you mean "lower"?`,
		"§lower(unit, 1)":                      "takes 1 argument, not 2",
		"year(§m3)":                            "needs a date or a timestamp",
		"§sum(m3) > 1":                         "aggregate",
		"m3 > 1 AND §unit":                     "expected a condition",
		"unit §= 1":                            "cannot compare",
		"ts §< tz":                             "zone",
		"day > §'2031-02-30'":                  "not a valid date",
		"m3 = §'x'":                            "not a valid float64",
		"§INTERVAL 1 MONTH":                    "can only be added",
		"regexp_matches(unit, §'(')":           "missing closing )",
		"date_trunc(§unit, day)":               "must be a constant",
		"§CASE WHEN TRUE THEN m3 ELSE day END": "no common type",
		"unit = 'a' §|| unit = 'b'":            "use OR",
		"m3 IN (1) §|| unit IN ('b')":          "use OR",
		"unit LIKE 'a' §|| unit LIKE 'b'":      "use OR",
		"m3 IS NULL §|| unit IS NULL":          "use OR",
		"(m3 > 1) §|| (m3 < 0)":                "use OR",
		"1 < m3 §< 2":                          "do not chain",
		"'é' = §'a":                            "never closed",
		"(m3 > 1§":                             `expected ")", found the end`,
		"m3 > §":                               "expected a column",
		"m3 §m3":                               "expected an operator",
		"m3 > 1 §& TRUE":                       "use AND",
		"day + §INTERVAL (m3) MONTH":           "must be a number",
		"substring(unit FROM 1§, 2)":           `expected ")"`,
		"§3m":                                  "malformed number",
		"m3::§floot":                           "floot",
	} {
		text := strings.Replace(marked, "§", "", 1)
		e, err := expr.Parse(text)
		if err == nil {
			_, err = expr.Bind(e, schema)
		}
		fault, ok := errors.AsType[*expr.Error](err)
		if !ok || !strings.Contains(fault.Message, want) || fault.Pos != strings.Index(marked, "§") {
			t.Errorf("%s: got %v, want %q", marked, err, want)
			continue
		}
		if before, _, _ := strings.Cut(marked, "§"); fault.Caret() != text+"\n"+strings.Repeat(" ", len([]rune(before)))+"^" {
			t.Errorf("%s: the caret is\n%s", marked, fault.Caret())
		}
	}
}

func TestMistakesInBuildingAreReportedByBind(t *testing.T) {
	x := expr.Col("x")
	for want, e := range map[string]expr.Expr{
		"cannot be a literal":   x.Eq(struct{}{}).IsNull(),
		"zero Expr":             expr.Not(expr.Expr{}),
		"not a function's name": expr.Call("+", 1),
		"needs a condition":     expr.Case(),
		"needs a type":          x.Cast(nil),
		"no expression":         {},
		"stand alone":           expr.Star().Add(1),
	} {
		if _, err := expr.Bind(e, schemaOf("x:int64")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range valueCases() {
		f.Add(c[0])
		f.Add(strings.NewReplacer("1", "i", "2.5", "d", "'a'", "s", "DATE '2031-03-02'", "t").Replace(c[0]))
	}
	f.Add(`*, * EXCLUDE (i), "s" != "x" AS ` + "`a``b`, count(DISTINCT f).x")
	table := tableOf("i:int64, u:uint64, f:float32, d:decimal(9,2), s:string, b:bool, t:timestamp[ms, tz=Europe/Oslo]",
		"-9223372036854775808|18446744073709551615|NaN|-0.01|Köln|true|2031-10-26T02:30:00+02:00", "1|0|-0|1.50||false|1900-01-01", "NULL|NULL|NULL|NULL|NULL|NULL|NULL")
	batch := table.Batch(nil)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := expr.ParseList(text)
		if fault, ok := errors.AsType[*expr.Error](err); err != nil && (!ok || strings.Count(fault.Caret(), "\n") > 1) {
			t.Fatalf("%T: %v", err, err)
		}
		for _, e := range list {
			if again, err := expr.Parse(e.String()); err != nil || !again.Equal(e) {
				t.Fatalf("prints as %s, which parses to %s, %v", e, again, err)
			}
			b, err := expr.Bind(e, table.Schema)
			if err != nil {
				continue
			}
			want := rowByRow(t, b, batch)
			if got := rowByRow(t, bind(t, b.String(), table.Schema), batch); !sameValues(got, want) {
				t.Fatalf("gives %v, but %v as %s", want, got, b)
			}
			if b.Type().ID() == arrow.BOOL {
				checkSimplify(t, model.Rand(0), table, b, map[expr.Verdict]int{})
			}
		}
	})
}

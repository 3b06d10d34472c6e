package expr_test

import (
	"testing"

	"github.com/dsscan/dsscan/expr"
)

func TestNestedSyntaxPrintsAndParsesBack(t *testing.T) {
	l, x := expr.Col("l"), expr.Col("x")
	for text, built := range map[string]expr.Expr{
		"l[-1].f":                            l.Index(-1).Field("f"),
		"(l || x)[2:x + 1]['k']":             l.Concat(x).Slice(2, x.Add(1)).Index("k"),
		"(array)[1]":                         expr.Col("array").Index(1),
		"[1, 2, NULL, []]":                   expr.ListOf([]int{1, 2}, nil, expr.ListOf()),
		"{'x': x, 'it''s': 1}":               expr.StructOf(x, expr.Lit(1).As("it's")),
		"unnest(l).* EXCLUDE (a, `b c`)":     l.Unnest().Spread("a", "b c"),
		"unnest(l, recursive := TRUE)":       expr.Call("unnest", l, true),
		"unnest(l, max_depth := 2)":          expr.Call("unnest", l, 2),
		"list_filter(l, lambda x, i: x > i)": expr.Call("list_filter", l, expr.Lambda(x.Gt(expr.Col("i")), "x", "i")),
		"list_apply(l, lambda x: x + `X`)":   expr.Call("list_apply", l, expr.Lambda(x.Add(expr.Col("X")), "x")),
	} {
		if parsed, err := expr.Parse(text); err != nil || !parsed.Equal(built) || built.String() != text {
			t.Errorf("%s is built as %s, and parsed as %s (%v)", text, built, parsed, err)
		}
	}
	for text, want := range map[string]string{
		"l[:2] || l[2:]":           "l[1:2] || l[2:-1]",
		"l[:-:-1]":                 "l[-1:1:-1]",
		"ARRAY[1, 2,]":             "[1, 2]",
		"MAP {'a': 1, x: 2}":       "map(['a', x], [1, 2])",
		"struct_pack(a := 1, s.b)": "{'a': 1, 'b': s.b}",
		"x NOT IN l":               "NOT contains(l, x)",
		"l::uuid[]":                "CAST(l AS list<uuid>)",
	} {
		if parsed, err := expr.Parse(text); err != nil || parsed.String() != want {
			t.Errorf("%s is parsed as %s, want %s (%v)", text, parsed, want, err)
		}
	}
}

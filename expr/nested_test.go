package expr_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/internal/expr/binding"
)

func TestNestedValues(t *testing.T) { checkValues(t, "testdata/nested.txt") }
func TestJSONValues(t *testing.T)   { checkValues(t, "testdata/json.txt") }

func checkValues(t *testing.T, file string) {
	batch := tableOf("x:int64", "1", "1").Batch(nil)
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		text, want, ok := strings.Cut(strings.TrimSpace(line), " => ")
		if !ok {
			continue
		}
		own := bind(t, text, batch.Schema())
		if _, err := eval(t, own, batch); (err != nil) != strings.HasPrefix(want, "!") {
			t.Errorf("%s: the error is %v, want %s", text, err, want)
		}
		for _, spelled := range []string{text, own.String()} {
			values, err := eval(t, bind(t, "coalesce(("+spelled+")::TEXT, 'NULL')", batch.Schema()), batch)
			if err != nil && !strings.HasPrefix("!"+err.Error(), want) || err == nil && values[1] != want {
				t.Errorf("%s = %v, want %s (%v)", spelled, values, want, err)
			}
		}
	}
}

func TestLeaves(t *testing.T) {
	schema := schemaOf("n:int64, items:list<struct<price:int64, tags:list<string>, in:struct<a:int64, b:int64>>>, m:map<string, struct<a:int64, b:int64>>")
	for text, want := range map[string]string{
		"items[n].price":      "items.price n",
		"items[1:2][1].in.b":  "items.in.b",
		"len(items)":          "items.",
		"items[1] IS NULL":    "items.",
		"len(items[1].tags)":  "items.tags.",
		"map_keys(m)":         "m. m.key",
		"m['k'].b":            "m. m.key m.value.b",
		"map_entries(m)":      "m m.",
		"list_sort(items)[1]": "items",
		"list_filter(items, lambda i: i.price > n)[1].in.a":          "items.in.a items.price n",
		"list_transform(items, lambda i, n: i.in)[1].b":              "items. items.in.b",
		"flatten(list_transform(items, lambda i: i.tags)) = ['one']": "items. items.tags",
	} {
		var got []string
		for _, path := range binding.Leaves(bind(t, text, schema)) {
			got = append(got, strings.Join(path, "."))
		}
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(got))), " "); got != want {
			t.Errorf("%s reads %s, want %s", text, got, want)
		}
	}
}

// The lists of all these rows together pass the limit, and those of each alone do not.
func TestManyComputedItemsAreSplit(t *testing.T) {
	batch := tableOf("n:int64", slices.Repeat([]string{"0", "1"}, 2100)...).Batch(nil)
	b := bind(t, "(list_transform(range(4096), lambda i: i > 0) || [n = 1])[-1]", batch.Schema())
	values, err := eval(t, b, batch)
	if err != nil || fmt.Sprint(values[4197:]) != "[true false true]" {
		t.Errorf("got %d values, %v", len(values), err)
	}
	kept, err := match(b, batch, func(row int) bool { return row != 2101 })
	if err != nil || len(kept) != 2099 || kept[1050] != 2103 {
		t.Errorf("kept %d rows, %v", len(kept), err)
	}
}

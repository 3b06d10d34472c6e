package jsondoc_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/internal/jsondoc"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// agree compares everything that the package says of a document with encoding/json's tree of it.
func agree(t *testing.T, finder *jsondoc.Finder, doc string, path model.JSONPath) (found int) {
	tree := model.ParseJSON(doc)
	parsed, err := jsondoc.ParsePath(path.Text)
	if err != nil || parsed.IsMany() != path.Many {
		t.Fatalf("%q: %v", path.Text, err)
	}
	values, err := finder.Find(doc, parsed)
	valid := tree != nil && tree.Depth() <= jsondoc.MaxDepth
	if valid != (err == nil) || valid != jsondoc.Valid(doc) {
		t.Fatalf("%q at %q: got %v, but valid is %v", doc, path.Text, err, valid)
	}
	if !valid {
		return 0
	}
	if !slices.EqualFunc(path.Find(tree), values, func(want *model.JSON, value string) bool {
		standard := jsondoc.AppendStandard(nil, value)
		text, isText := want.Token.(string)
		keys := slices.EqualFunc(want.Keys, finder.Keys(value), func(a, b string) bool { return a == string(jsondoc.AppendText(nil, b)) })
		return keys && len(want.Keys)+len(finder.Items(value)) == len(want.Members) && json.Valid(standard) &&
			want.Equal(model.ParseJSON(value)) && want.Equal(model.ParseJSON(string(jsondoc.AppendCompact(nil, value)))) &&
			(!isText || text == string(jsondoc.AppendText(nil, value)) && want.String() == string(standard))
	}) {
		t.Fatalf("%q at %q: got %q, want %v", doc, path.Text, values, path.Find(tree))
	}
	return len(values)
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	var finder jsondoc.Finder
	found := 0
	for seed := range model.Seeds(2000) {
		r := model.Rand(seed)
		doc := model.RandomJSON(r)
		found += agree(t, &finder, doc, model.RandomJSONPath(r))
		at := r.IntN(len(doc))
		damage := model.Pick(r, "", ",", ":", `"`, `\`, "]", "}", "[", "0", "-", ".", "e", "\n", "\x00", "\xFF", `\ud800`, "x")
		agree(t, &finder, doc[:at]+damage+doc[model.Pick(r, at, at+1, len(doc)):], model.RandomJSONPath(r))
	}
	if found < model.Seeds(2000)/4 {
		t.Errorf("the paths found only %d values", found)
	}
}

// followAgrees gives a follower one document and then others, each of which must read as it does alone.
func followAgrees(t *testing.T, text string, docs ...string) {
	path, _ := jsondoc.ParsePath(text)
	follower := jsondoc.Follower{Path: path}
	for _, doc := range docs {
		want, wantErr := new(jsondoc.Finder).Find(doc, path)
		if got, err := follower.Find(doc); (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("%q at %q, after %q: got %q, %v; want %q, %v", doc, text, docs[0], got, err, want, wantErr)
		}
	}
}

func TestFollowerAgreesWithFinder(t *testing.T) {
	scalars := regexp.MustCompile(`true|false|null|\b7\b|"text [a-z ]*"`)
	for seed := range model.Seeds(1000) {
		r := model.Rand(seed)
		docs := []string{model.RandomJSON(r)}
		for range 12 {
			doc := scalars.ReplaceAllStringFunc(docs[0], func(string) string { return model.Pick(r, "-1.5", "null", `""`, `"\\ \"a\": é"`) })
			if at := r.IntN(len(doc)); r.IntN(3) == 0 {
				doc = doc[:at] + model.Pick(r, "", "a", "1", `"`, "[]", ",") + doc[model.Pick(r, at, at+1, len(doc)):]
			}
			docs = append(docs, doc)
		}
		followAgrees(t, model.RandomJSONPath(r).Text, docs...)
	}
}

func FuzzFind(f *testing.F) {
	for seed := range 20 {
		f.Add(model.RandomJSON(model.Rand(seed)), model.RandomJSON(model.Rand(seed)), seed)
	}
	f.Fuzz(func(t *testing.T, doc, next string, seed int) {
		followAgrees(t, model.RandomJSONPath(model.Rand(seed)).Text, doc, next, doc)
		agree(t, new(jsondoc.Finder), doc, model.RandomJSONPath(model.Rand(seed)))
		if _, err := jsondoc.ParsePath(doc); err != nil && err.(*jsondoc.PathError).Pos > len(doc) { //nolint:errorlint // it is not wrapped
			t.Errorf("%q: the fault is outside the path", doc)
		}
	})
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`[`, depth) + strings.Repeat(`]`, depth) }
	if err := jsondoc.Check(nested(jsondoc.MaxDepth)); err != nil {
		t.Error(err)
	}
	for _, depth := range []int{jsondoc.MaxDepth + 1, 1 << 20} {
		if err := jsondoc.Check(nested(depth)); !errors.Is(err, jsondoc.ErrTooDeep) {
			t.Errorf("at a depth of %d: got %v", depth, err)
		}
	}
}

func TestBadPaths(t *testing.T) {
	for _, marked := range []string{"$^a", "$.^", "$.a.^[0]", "$.^..a", `$."a^`, `$."a"^b`, "$[^", "$[^]", `$[^"a"]`, "$[1^", "$[1^:2]", "$[^#1]", "$.*^a", "/a^~b"} {
		_, err := jsondoc.ParsePath(strings.Replace(marked, "^", "", 1))
		if fault, ok := errors.AsType[*jsondoc.PathError](err); !ok || fault.Pos != strings.Index(marked, "^") {
			t.Errorf("%s: got %#v", marked, err)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	const doc = `{"user": 123456, "agent": {"os": "windows"}, "city": "c123", "ms": 1234}`
	path, _ := jsondoc.ParsePath("city")
	finder, follower := new(jsondoc.Finder), &jsondoc.Follower{Path: path}
	for name, find := range map[string]func(string) ([]string, error){
		"parsed": func(doc string) ([]string, error) { return finder.Find(doc, path) }, "of a known shape": follower.Find,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(doc)))
			for b.Loop() {
				if _, err := find(doc); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

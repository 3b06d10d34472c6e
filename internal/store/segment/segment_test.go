package segment

import (
	"net/url"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, want := range map[string]Segment{
		"k=1":              {Key: "k", Value: "1"},
		"k=":               {Key: "k"},
		"k=p=q":            {Key: "k", Value: "p=q"},
		"a%20b=a%2fb":      {Key: "a b", Value: "a/b"},
		"k=a+b":            {Key: "k", Value: "a+b"},
		"k=50%":            {Key: "k", Value: "50%"},
		"k=%zz%4":          {Key: "k", Value: "%zz%4"},
		"k=%2541":          {Key: "k", Value: "%41"},
		"k=%C3%A5":         {Key: "k", Value: "å"},
		"k=NULL":           {Key: "k", Value: "NULL"},
		"k=" + Null:        {Key: "k", Null: true},
		"k=%5F" + Null[1:]: {Key: "k", Value: Null},
	} {
		if got, ok := Parse(name); !ok || got != want {
			t.Errorf("Parse(%q) = %+v, %v; want %+v", name, got, ok, want)
		}
	}
	for _, name := range []string{"", "data", "=1", "k%3D1"} {
		if got, ok := Parse(name); ok {
			t.Errorf("Parse(%q) = %+v; want no key", name, got)
		}
	}
}

func FuzzSegment(f *testing.F) {
	for _, value := range []string{"", "a/b", "50%", Null, "..", "å \x00\xff", "%41=", "a+b"} {
		f.Add("k", value, false)
		f.Add("."+value, "v", true)
	}
	f.Fuzz(func(t *testing.T, key, value string, null bool) {
		if key == "" {
			return
		}
		want := Segment{Key: key, Value: value}
		if null {
			want = Segment{Key: key, Null: true}
		}
		name := Format(key, value, null)
		if got, ok := Parse(name); !ok || got != want {
			t.Fatalf("%+v became %q and then %+v", want, name, got)
		}
		if name[0] == '.' || name[len(name)-1] == '.' || strings.ContainsAny(name, "/\\:*?\"<>| \x00") {
			t.Fatalf("%q is not a portable name", name)
		}
		if plain, err := url.PathUnescape(value); err == nil && plain != unescape(value) {
			t.Fatalf("%q decodes to %q; want %q", value, unescape(value), plain)
		}
	})
}

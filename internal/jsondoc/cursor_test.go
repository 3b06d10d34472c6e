package jsondoc

import (
	"strings"
	"testing"
)

func TestCursorAgreesWithCheck(t *testing.T) {
	const doc = ` {"a": 1, "b\u0041": {"c": "x\ty", "d": [1, {"e": 2}], "skip": {"f": null}}, "g": {}, "h": null} `
	var c Cursor
	var walk func() string
	walk = func() string {
		if !c.IsObject() {
			return Text(c.Value())
		}
		var members []string
		for key := range c.Members() {
			if key != "skip" {
				members = append(members, key+"="+walk())
			}
		}
		return "(" + strings.Join(members, " ") + ")"
	}
	c.Reset(doc)
	if got, want := walk(), "(a=1 bA=(c=x\ty d=[1, {\"e\": 2}]) g=() h=)"; got != want || c.Err() != nil {
		t.Errorf("got %q, %v; want %q", got, c.Err(), want)
	}
	for i := range doc {
		for _, damaged := range []string{doc[:i], doc[:i] + doc[i+1:], doc[:i] + `"` + doc[i:], doc[:i] + "}" + doc[i:]} {
			c.Reset(damaged)
			walk()
			if (c.Err() == nil) != Valid(damaged) {
				t.Errorf("%s: got %v", damaged, c.Err())
			}
		}
	}
}

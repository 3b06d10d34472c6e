package jsondoc

import (
	"iter"
	"strings"
)

// A Cursor reads a document from its start to its end, and checks it on the way. It is for a caller
// that wants many of its values, and passes over each byte once. After a fault it gives nothing more.
type Cursor struct {
	scanner
	doc   string
	at    int // where the next value starts; negative after a fault
	depth int
}

// Reset starts on a document.
func (c *Cursor) Reset(doc string) { *c = Cursor{doc: doc, at: skipSpace(doc, 0)} }

// IsObject reports whether the next value is an object.
func (c *Cursor) IsObject() bool { return byteAt(c.doc, c.at) == '{' }

// Value takes the next value, and returns its text. That is empty after a fault.
func (c *Cursor) Value() string {
	start := c.at
	if start >= 0 {
		c.at = c.value(c.doc, start, c.depth, nil)
	}
	if c.at < 0 {
		return ""
	}
	return c.doc[start:c.at]
}

// Members takes the next value, and yields its keys if it is an object. The loop's body may take each
// one's value, and must not break.
func (c *Cursor) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		if !c.IsObject() || c.depth == MaxDepth {
			c.Value()
			return
		}
		c.depth++
		for key, ok := c.nextKey(); ok; key, ok = c.afterValue() {
			start := c.at
			if !yield(key) {
				return
			}
			if c.at == start {
				c.Value()
			}
		}
		c.depth--
	}
}

// nextKey starts at a brace or a comma, and ends at the key's value or after the object.
func (c *Cursor) nextKey() (key string, ok bool) {
	start := skipSpace(c.doc, c.at+1)
	if next := byteAt(c.doc, start); next == '}' {
		c.at = start + 1
		return "", false
	} else if next != '"' {
		c.at = ^start
		return "", false
	}
	end, escaped := skipString(c.doc, start)
	colon := skipSpace(c.doc, end)
	if byteAt(c.doc, colon) != ':' {
		c.at = ^start
		return "", false
	}
	c.at = skipSpace(c.doc, colon+1)
	if escaped {
		return Text(c.doc[start:end]), true
	}
	return c.doc[start+1 : end-1], true
}

func (c *Cursor) afterValue() (key string, ok bool) {
	c.at = skipSpace(c.doc, c.at)
	switch next := byteAt(c.doc, c.at); {
	case next == ',':
		return c.nextKey()
	case next == '}':
		c.at++
	case c.at >= 0:
		c.at = ^c.at
	}
	return "", false
}

// Err returns what is wrong with the document, once its value has been taken.
func (c *Cursor) Err() error {
	if skipSpace(c.doc, c.at) == len(c.doc) {
		return nil
	}
	return Check(c.doc)
}

// Text returns the content of a checked string, which it copies only if it has escapes.
// Null is empty, and any other value is its own text.
func Text(value string) string {
	switch {
	case value == "null":
		return ""
	case byteAt(value, 0) != '"':
		return value
	case strings.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	return string(AppendText(nil, value))
}

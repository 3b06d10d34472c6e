package json

import (
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/values"
)

type kinds uint8

const (
	isBoolean kinds = 1 << iota
	isNumber
	isString
	isFloatWord // "NaN", "Infinity" or "-Infinity", as a Writer spells floats
	isObject
	isArray
)

const (
	// maxKeys is the most keys of a struct. Objects with more use keys as data.
	maxKeys = 1000
	// maxColumns is the same for records.
	maxColumns = 20_000
	// maxTypeDepth is how deep values get types of their own. Below that they are JSON text.
	maxTypeDepth = 24
)

var errCrowded = fmt.Errorf("%w: the records have more than %d different keys; each record must be a row", format.ErrLimit, maxColumns)

// A shape is what has been seen at one place in the records.
type shape struct {
	kinds    kinds
	evidence values.Evidence // of numbers and strings
	element  *shape
	keys     keys[*shape]
	depth    int
	opaque   bool  // what is inside is not looked at
	crowded  bool  // it has too many keys, which are not kept
	objects  int64 // how many have been seen
	lastIn   int64 // the parent's count of objects when this key was last seen
}

// keys are those of an object, in the order first seen.
type keys[T any] struct {
	list   []key[T]
	byName map[string]int
}

type key[T any] struct {
	name, spelled string
	value         T
}

func (k *keys[T]) add(name string, value T) int {
	if k.byName == nil {
		k.byName = map[string]int{}
	}
	k.byName[name] = len(k.list)
	k.list = append(k.list, key[T]{name, spellKey(name), value})
	return len(k.list) - 1
}

func (k *keys[T]) names() []string {
	names := make([]string, len(k.list))
	for i, key := range k.list {
		names[i] = key.name
	}
	return names
}

// read reads a key, which is most likely the one at index guess. It returns its index, or -1 and its name.
func (k *keys[T]) read(l *lexer, guess int) (int, []byte) {
	if guess < len(k.list) && l.isKey(k.list[guess].spelled) {
		return guess, nil
	}
	name := l.readKey()
	if i, ok := k.byName[string(name)]; ok {
		return i, nil
	}
	return -1, name
}

// addKey returns the index of a new key, or -1 if there are too many.
func (s *shape) addKey(name string) int {
	if s.crowded || len(s.keys.list) >= maxColumns || len(s.keys.list) >= maxKeys && s.depth > 0 {
		s.crowded, s.keys = true, keys[*shape]{}
		return -1
	}
	return s.keys.add(name, &shape{depth: s.depth + 1})
}

func (s *shape) elementShape() *shape {
	if s.element == nil {
		s.element = &shape{depth: s.depth + 1}
	}
	return s.element
}

func (s *shape) merge(other *shape) {
	s.kinds |= other.kinds
	s.evidence.Merge(&other.evidence)
	if other.element != nil {
		s.elementShape().merge(other.element)
	}
	if other.crowded {
		s.crowded, s.keys = true, keys[*shape]{}
	}
	for _, key := range other.keys.list {
		i, known := s.keys.byName[key.name]
		if !known {
			i = s.addKey(key.name)
		}
		if i >= 0 {
			s.keys.list[i].value.merge(key.value)
		}
	}
}

// An observer learns shapes from text.
type observer struct {
	lexer
	keysOnly bool
	structs  map[string]bool // the columns, in lower case, whose inner keys matter even so
	values   values.Observer
	scratch  []byte // a string without its escapes
}

var spellings = values.Dialect{Point: '.', NoThousands: true, NoNullWords: true, Strict: true}

func (o *observer) observe(s *shape) {
	switch first := o.peek(); {
	case o.keysOnly && (s.opaque || first != '{' && first != '['):
		o.skipValue(s.depth)
	case first == '"':
		o.observeString(s)
	case (first == '{' || first == '[') && s.depth >= maxTypeDepth:
		s.kinds |= isObject | isArray
		o.skipValue(s.depth)
	case first == '{':
		o.observeObject(s)
	case first == '[':
		s.kinds |= isArray
		for more := o.more(true, ']'); more; more = o.more(false, ']') {
			o.observe(s.elementShape())
		}
	case first == 't' || first == 'f':
		s.kinds |= isBoolean
		o.readWord()
	default:
		if c := o.readWord(); first != 'n' && o.err == nil {
			s.kinds |= isNumber
			o.values.ObserveJSONNumber(&s.evidence, o.text, c)
		}
	}
}

func (o *observer) observeString(s *shape) {
	c, escaped := o.readString()
	if o.err != nil || s.kinds&isString != 0 && s.evidence.HasText() {
		return
	}
	text := o.text
	if escaped {
		o.scratch = unescape(o.scratch[:0], text[c.Start:c.Start+c.Len])
		c = values.Cell{Len: int32(len(o.scratch))}
		o.scratch = append(o.scratch, make([]byte, values.Padding)...)
		text = o.scratch
	}
	switch c.In(text) {
	case "NaN", "Infinity", "-Infinity":
		s.kinds |= isFloatWord
		o.values.ObserveOne(&s.evidence, c.In(text))
	default:
		s.kinds |= isString
		o.values.ObserveJSONString(&s.evidence, text, c)
	}
}

func (o *observer) observeObject(s *shape) {
	s.kinds |= isObject
	s.objects++
	i := -1
	for more := o.more(true, '}'); more; more = o.more(false, '}') {
		var name []byte
		i, name = s.keys.read(&o.lexer, i+1)
		if i < 0 && o.err == nil {
			i = s.addKey(string(name))
			if i >= 0 && s.depth == 0 && o.keysOnly {
				s.keys.list[i].value.opaque = !o.structs[strings.ToLower(string(name))]
			}
		}
		if i < 0 {
			o.skipValue(s.depth)
			continue
		}
		key := &s.keys.list[i]
		if key.value.lastIn == s.objects && (s.depth == 0 || !o.keysOnly) { // a given map may repeat keys
			o.fail(fmt.Errorf("an object has the key %q twice, and one value would be lost", key.name))
		}
		key.value.lastIn = s.objects
		o.observe(key.value)
	}
}

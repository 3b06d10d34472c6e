package json

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
)

// A plan says how to read the values at one place in the records.
type plan struct {
	values.Column
	path     string      // for messages
	children []*plan     // one for each field of Type
	keys     keys[*plan] // the children by name, for reading objects
}

func (p *plan) addField(name string, child *plan) {
	p.children = append(p.children, child)
	p.keys.add(name, child)
}

func (p *plan) fields() []arrow.Field {
	fields := make([]arrow.Field, len(p.keys.list))
	for i, key := range p.keys.list {
		fields[i] = arrow.Field{Name: key.name, Type: key.value.Type, Nullable: true}
	}
	return fields
}

type planner struct {
	Format
	explain func(column string, notice error)
}

// planRecords returns a plan with a child for each column of the files. Those of a given schema are
// there even if no record has them.
func (p *planner) planRecords(files []*surveyor, opts input.Options) (*plan, *arrow.Schema, error) {
	var given []string
	if opts.Schema != nil {
		for _, field := range opts.Schema.Fields() {
			if field.Type != nil {
				given = append(given, field.Name)
			}
		}
	}
	shapes := make([]*shape, len(files))
	for i, s := range files {
		shapes[i] = &s.shape
	}
	respell(shapes, given)
	var records shape
	for _, s := range files {
		if s.file.Text.Sampled && len(records.keys.list)+len(s.shape.keys.list) > maxColumns {
			continue
		}
		records.merge(&s.shape)
		if records.crowded {
			return nil, nil, input.At(s.file.Text.Path, errCrowded)
		}
	}
	for _, name := range given {
		if _, seen := records.keys.byName[name]; !seen {
			records.keys.add(name, nil) // addKey would drop them all at its limit
		}
	}
	result, like := new(plan), input.Like(opts.Like, records.keys.names())
	for i, t := range opts.Declared(records.keys.names()) {
		var column *plan
		key := records.keys.list[i]
		if t == nil {
			column = p.inferLike(key.value, like[i], key.name)
		} else {
			column = p.declare(t, key.name)
			if column == nil {
				return nil, nil, fmt.Errorf("%w: reading column %q of JSON as %s", format.ErrUnsupported, key.name, cell.TypeName(t))
			}
		}
		result.addField(key.name, column)
	}
	for _, records := range shapes {
		result.addAliases(records)
	}
	return result, arrow.NewSchema(result.fields(), nil), nil
}

// respell gives one name to a key that files spell in different cases, at any depth. It leaves
// the files' own spellings in byName.
func respell(shapes []*shape, given []string) {
	if len(shapes) < 2 && given == nil {
		return
	}
	var spellings input.Spellings
	spellings.Add(given)
	for _, s := range shapes {
		spellings.Add(s.keys.names())
	}
	first, inner := map[string]string{}, map[string][]*shape{}
	for _, name := range given {
		first[spellings.Key(name)] = name
	}
	var elements []*shape
	for _, s := range shapes {
		for i := range s.keys.list {
			key := &s.keys.list[i]
			column := spellings.Key(key.name)
			key.name = cmp.Or(first[column], key.name)
			first[column] = key.name
			if key.value.kinds&(isObject|isArray) != 0 {
				inner[column] = append(inner[column], key.value)
			}
		}
		if s.element != nil {
			elements = append(elements, s.element)
		}
	}
	respell(elements, nil)
	for _, shapes := range inner {
		respell(shapes, nil)
	}
}

// addAliases lets a plan find the fields that one file has only in another case.
func (p *plan) addAliases(s *shape) {
	if _, isList := p.Type.(*arrow.ListType); isList && s.element != nil {
		p.children[0].addAliases(s.element)
	}
	if len(s.keys.list) == 0 || p.Type != nil && p.Type.ID() != arrow.STRUCT {
		return
	}
	var lacking map[string]int
	for name, at := range s.keys.byName {
		i, known := p.keys.byName[name]
		if !known {
			if lacking == nil {
				lacking = p.lacking(s)
			}
			i, known = lacking[strings.ToLower(name)]
			if !known {
				continue
			}
			p.keys.byName[name] = i
		}
		p.children[i].addAliases(s.keys.list[at].value)
	}
}

// lacking returns the fields that a shape does not have, by their names in lower case.
func (p *plan) lacking(s *shape) map[string]int {
	fields := map[string]int{}
	for i, key := range p.keys.list {
		if _, has := s.keys.byName[key.name]; !has {
			fields[strings.ToLower(key.name)] = i
		}
	}
	return fields
}

func newPlan(t arrow.DataType, path string) *plan {
	return &plan{Column: values.Column{Type: t, Dialect: spellings}, path: path}
}

func (p *planner) infer(s *shape, path string) *plan {
	var notice error
	result := newPlan(arrow.BinaryTypes.String, path)
	switch seen := s.kinds; {
	case seen == isBoolean:
		result.Type = arrow.FixedWidthTypes.Boolean
	case seen&^isFloatWord == isNumber || seen == isString && !p.NoDates:
		result.Column, notice = s.evidence.Resolve(spellings, &values.Hints{BigIntegers: true})
		if s.evidence.HasText() && seen == isString {
			notice = s.evidence.OtherDates() // only its first text was looked at, so its counts say nothing
		}
	case seen == isArray:
		result.children = []*plan{p.infer(s.elementShape(), path)}
		result.Type = arrow.ListOf(result.children[0].Type)
	case s.crowded:
		notice = fmt.Errorf("is JSON text, because its objects have more than %d different keys; %w",
			maxKeys, remedy.New("hive.Options.Types", "", "can make it a map"))
	case seen == isObject && len(s.keys.list) > 0:
		for _, key := range s.keys.list {
			result.addField(key.name, p.infer(key.value, path+"."+key.name))
		}
		result.Type = arrow.StructOf(result.fields()...)
	case s.depth >= maxTypeDepth && seen&isObject != 0:
		notice = errors.New("is JSON text, because it is nested so deep")
	case bits.OnesCount8(uint8(seen&^isFloatWord)) > 1 || seen&isFloatWord != 0 && seen&^(isFloatWord|isString) != 0:
		notice = errors.New("is text, because it has values of several kinds")
	}
	if notice != nil {
		p.explain(path, notice)
	}
	return result
}

// declare returns nil for a type that JSON cannot be read as.
func (p *planner) declare(t arrow.DataType, path string) *plan {
	if m, ok := t.(*arrow.MapType); ok && isNested(m.KeyType()) {
		return nil
	}
	result := newPlan(t, path)
	result.FirstYear = p.FirstYear
	switch t.ID() {
	case arrow.STRUCT, arrow.LIST, arrow.MAP:
		for _, field := range t.(arrow.NestedType).Fields() {
			inner := path
			if t.ID() == arrow.STRUCT {
				inner += "." + field.Name
			}
			child := p.declare(field.Type, inner)
			if child == nil {
				return nil
			}
			result.addField(field.Name, child)
		}
	default:
		if isNested(t) {
			return nil
		}
	}
	return result
}

func isNested(t arrow.DataType) bool {
	_, nested := cell.Plain(t).(arrow.NestedType)
	return nested
}

// hasStruct reports whether a type is a struct, or lists of them.
func hasStruct(t arrow.DataType) bool {
	if list, ok := t.(*arrow.ListType); ok {
		return hasStruct(list.Elem())
	}
	_, isStruct := t.(*arrow.StructType)
	return isStruct
}

package json

import (
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/values"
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
	noDates bool
	notify  func(string)
}

// planRecords returns a plan with a child for each column. The given ones are there even if no record has them.
func (p *planner) planRecords(records *shape, given *arrow.Schema) (*plan, *arrow.Schema, error) {
	if given != nil {
		for _, field := range given.Fields() {
			if _, seen := records.keys.byName[field.Name]; !seen && field.Type != nil {
				records.keys.add(field.Name, nil) // addKey would drop them all at its limit
			}
		}
	}
	result := new(plan)
	for _, key := range records.keys.list {
		var column *plan
		if t := values.Declared(given, key.name); t == nil {
			column = p.infer(key.value, key.name)
		} else if column = declare(t, key.name); column == nil {
			return nil, nil, fmt.Errorf("%w: reading column %q of JSON as %s", format.ErrUnsupported, key.name, cell.TypeName(t))
		}
		result.addField(key.name, column)
	}
	return result, arrow.NewSchema(result.fields(), nil), nil
}

func newPlan(t arrow.DataType, path string) *plan {
	return &plan{Column: values.Column{Type: t, Dialect: spellings}, path: path}
}

func (p *planner) infer(s *shape, path string) *plan {
	result, notice := newPlan(arrow.BinaryTypes.String, path), ""
	switch seen := s.kinds; {
	case seen == isBoolean:
		result.Type = arrow.FixedWidthTypes.Boolean
	case seen&^isFloatWord == isNumber || seen == isString && !p.noDates:
		result.Column, notice = s.evidence.Resolve(spellings, &values.Hints{BigIntegers: true})
		if s.evidence.HasText() && seen == isString {
			notice = s.evidence.OtherDates() // only its first text was looked at, so its counts say nothing
		}
	case seen == isArray:
		result.children = []*plan{p.infer(s.elementShape(), path)}
		result.Type = arrow.ListOf(result.children[0].Type)
	case s.crowded:
		notice = fmt.Sprintf("is JSON text, because its objects have more than %d different keys; --schema can make it a map", maxKeys)
	case seen == isObject && len(s.keys.list) > 0:
		for _, key := range s.keys.list {
			result.addField(key.name, p.infer(key.value, path+"."+key.name))
		}
		result.Type = arrow.StructOf(result.fields()...)
	case s.depth >= maxTypeDepth && seen&isObject != 0:
		notice = "is JSON text, because it is nested so deep"
	case bits.OnesCount8(uint8(seen&^isFloatWord)) > 1 || seen&isFloatWord != 0 && seen&^(isFloatWord|isString) != 0:
		notice = "is text, because it has values of several kinds"
	}
	if notice != "" {
		p.notify(fmt.Sprintf("column %q %s", path, notice))
	}
	return result
}

// declare returns nil for a type that JSON cannot be read as.
func declare(t arrow.DataType, path string) *plan {
	if m, ok := t.(*arrow.MapType); ok && isNested(m.KeyType()) {
		return nil
	}
	result := newPlan(t, path)
	switch t.ID() {
	case arrow.STRUCT, arrow.LIST, arrow.MAP:
		for _, field := range t.(arrow.NestedType).Fields() {
			inner := path
			if t.ID() == arrow.STRUCT {
				inner += "." + field.Name
			}
			child := declare(field.Type, inner)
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

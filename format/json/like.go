package json

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

// inferLike is infer for a place that should have a type, if that is not nil. Unlike a declared
// type, it widens for the values, and keeps the keys that a struct lacks.
func (p *planner) inferLike(s *shape, t arrow.DataType, path string) *plan {
	if t == nil {
		return p.infer(s, path)
	}
	var result *plan
	switch like := t.(type) {
	case *arrow.StructType:
		if s.kinds&^isObject != 0 || s.crowded {
			break
		}
		if len(s.keys.list) == 0 {
			result = p.declare(t, path)
			break
		}
		result = newPlan(nil, path)
		for i, inner := range input.Like(like.Fields(), s.keys.names()) {
			key := s.keys.list[i]
			result.addField(key.name, p.inferLike(key.value, inner, path+"."+key.name))
		}
		result.Type = arrow.StructOf(result.fields()...)
	case *arrow.MapType:
		result = p.inferMap(s, like, path)
	case *arrow.ListType:
		if s.kinds&^isArray == 0 {
			result = newPlan(nil, path)
			result.children = []*plan{p.inferLike(s.elementShape(), input.Like(like.Fields(), []string{like.ElemField().Name})[0], path)}
			result.Type = arrow.ListOf(result.children[0].Type)
		}
	default:
		result = p.declare(s.evidence.Holding(t, spellings, new(values.Hints)), path)
	}
	if result == nil {
		return p.infer(s, path)
	}
	return result
}

// inferMap returns nil if the values are no objects, or are too many to tell whether a struct would drop some of their keys.
func (p *planner) inferMap(s *shape, like *arrow.MapType, path string) *plan {
	result := p.declare(like, path)
	switch {
	case result == nil || s.kinds&^isObject != 0 || s.crowded && hasStruct(like.ItemType()):
		return nil
	case s.crowded:
		return result
	}
	items := &shape{depth: s.depth + 1}
	for _, key := range s.keys.list {
		items.merge(key.value)
	}
	entries := result.children[0]
	entries.children[1] = p.inferLike(items, like.ItemType(), path)
	whole := arrow.MapOf(like.KeyType(), entries.children[1].Type)
	result.Type, entries.Type = whole, whole.Elem()
	return result
}

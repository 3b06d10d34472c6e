package typed

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// convertPart is convert for a value or a part of one. If forgive is set, a part that fails is null.
func (s site) convertPart(n *Node, to arrow.DataType, forgive bool) *Node {
	to = cell.Plain(to)
	switch target := (&Node{Type: to, family: vector.FamilyOf(to)}); {
	case arrow.TypeEqual(n.Type, to):
		return n
	case n.isDocument() && to.ID() == arrow.LIST && forgive:
		return s.convertPart(forgiving(s.unwrap(n, to), n), to, true)
	case n.isDocument() && to.ID() == arrow.LIST:
		return s.convertPart(s.unwrap(n, to), to, false)
	case !n.isNested() && forgive:
		return forgiving(s.convert(n, to), n)
	case !n.isNested():
		return s.convert(n, to)
	case target.family == vector.Text:
		return s.spellNested(n, to)
	case n.isList() && target.isList():
		item := itemOf(n)
		return s.relayout(s.withItems(n, item, s.convertPart(item, itemField(to).Type, forgive)), to, forgive)
	case n.isMap() && target.isMap():
		m := to.(*arrow.MapType)
		zipped := s.zip(s.convertPart(s.mapPart(n, 0), arrow.ListOf(m.KeyType()), forgive), s.convertPart(s.mapPart(n, 1), arrow.ListOf(m.ItemType()), forgive))
		if forgive {
			zipped = forgiving(zipped, zipped.firstArg())
		}
		return s.retype(zipped, to)
	case n.isStruct() && target.isStruct():
		return s.retype(s.convertStruct(n, to.(*arrow.StructType), forgive), to)
	}
	refuse(s.at, "cannot cast to %s: %s", cell.TypeName(to), describe(n))
	return nil
}

func (n *Node) firstArg() *Node {
	if len(n.args) == 0 {
		return n
	}
	return n.args[0]
}

// withItems is the list with each item replaced by what is computed from it, if that is anything else.
func (s site) withItems(list, item, computed *Node) *Node {
	if computed == item {
		return list
	}
	return s.transform(list, computed, usesItem)
}

// relayout gives a list another type with the same items.
func (s site) relayout(list *Node, to arrow.DataType, forgive bool) *Node {
	fixed, ok := to.(*arrow.FixedSizeListType)
	if !ok {
		return s.retype(list, to)
	}
	checked := s.step(Node{Type: to, args: []*Node{list}, fails: true, run: func(c *call) {
		l := c.lists(0)
		c.pickLists(func(picks *column.Picks, i int) {
			if l.Len(i) == int(fixed.Len()) {
				picks.Add(0, int(l.Starts[i]), l.Len(i))
			} else {
				c.fail(i, ErrInvalid)
			}
		}, l.Items)
	}})
	if forgive {
		return forgiving(checked, list)
	}
	return checked
}

// convertStruct matches fields by name. One that n lacks is null.
func (s site) convertStruct(n *Node, to *arrow.StructType, forgive bool) *Node {
	from, matched := n.Type.(*arrow.StructType), false
	values := make([]*Node, to.NumFields())
	for i, field := range to.Fields() {
		values[i] = nullOf(cell.Plain(field.Type))
		if len(matches(from, field.Name)) > 0 {
			values[i], matched = s.convertPart(s.member(n, find(s.at, from, field.Name, "field")), field.Type, forgive), true
		}
	}
	if !matched {
		refuse(s.at, "cannot cast to %s, which has none of its fields: %s", cell.TypeName(to), describe(n))
	}
	return s.pack(n, namesOf(to), values)
}

// unifyNested is unify where some of the nodes are nested.
func (s site) unifyNested(nodes []*Node) []*Node {
	common, first := arrow.Field{Type: arrow.Null}, (*Node)(nil)
	for _, loose := range []bool{false, true} {
		for _, n := range nodes {
			if n.loose != loose || n.family == vector.Null {
				continue
			}
			var ok bool
			common, ok = commonField(common, n.Field(), loose && first != nil && !first.loose)
			if !ok {
				refuse(s.at, "these values have no common type: %s, and %s", describe(first), describe(n))
			}
			first = cmp.Or(first, n)
		}
	}
	for i, n := range nodes {
		nodes[i] = s.convert(n, common.Type)
	}
	return nodes
}

// commonField returns a field that holds the values of both. If adapts is set, b was written without
// a type, so its text is read as a's type, and its numbers are rounded to a's floats.
func commonField(a, b arrow.Field, adapts bool) (_ arrow.Field, ok bool) {
	x, y := ColumnOf(a), ColumnOf(b)
	common := arrow.Field{Name: a.Name, Nullable: true}
	switch {
	case x.family == vector.Null:
		return fieldFor(a.Name, y), true
	case y.family == vector.Null, arrow.TypeEqual(x.Type, y.Type),
		adapts && (x.family.Is(vector.Flat) && y.family == vector.Text || x.family == vector.Float && y.family.Is(vector.Number)):
		return fieldFor(a.Name, x), true
	case x.isList() && y.isList():
		common, ok = commonField(itemField(x.Type), itemField(y.Type), adapts)
		common.Name = "item"
		return arrow.Field{Name: a.Name, Type: arrow.ListOfField(common), Nullable: true}, ok
	case x.isMap() && y.isMap():
		first, second := x.Type.(*arrow.MapType), y.Type.(*arrow.MapType)
		key, keysFit := commonField(first.KeyField(), second.KeyField(), adapts)
		value, valuesFit := commonField(first.ItemField(), second.ItemField(), adapts)
		key.Nullable = false
		common.Type, ok = arrow.MapOfFields(key, value), keysFit && valuesFit
	case x.isStruct() && y.isStruct():
		common.Type, ok = commonStruct(x.Type.(*arrow.StructType), y.Type.(*arrow.StructType), adapts)
	case y.family.Is(kinOf(x.family)):
		common.Type, ok = commonType(x.Type, y), true
	default:
		return a, false
	}
	return common, ok
}

// commonStruct has the fields of both, matched by name.
func commonStruct(a, b *arrow.StructType, adapts bool) (_ arrow.DataType, ok bool) {
	fields := a.Fields()
	for i := range fields {
		fields[i] = fieldFor(fields[i].Name, ColumnOf(fields[i]))
	}
	for _, field := range b.Fields() {
		found := matches(a, field.Name)
		if len(found) == 0 {
			fields = append(fields, fieldFor(field.Name, ColumnOf(field)))
		} else if fields[found[0]], ok = commonField(fields[found[0]], field, adapts); !ok {
			return a, false
		}
	}
	return arrow.StructOf(fields...), true
}

func anyNested(nodes ...*Node) bool { return slices.ContainsFunc(nodes, (*Node).isNested) }

package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// JoinOn is a join as written.
type JoinOn struct {
	How  string
	On   []JoinKey
	AsOf *AsOf
}

// A JoinKey names a column of each side. An empty Right is the same as Left.
type JoinKey struct{ Left, Right string }

func (k JoinKey) String() string {
	if k.Right == "" || k.Right == k.Left {
		return k.Left
	}
	return k.Left + "=" + k.Right
}

// AsOf is the part of a join as written that needs only to be near.
type AsOf struct {
	On                JoinKey
	Direction, Within string
	Strict            bool
}

// JoinKind reads the name of a kind of join.
func JoinKind(how string) (kind join.Kind, err error) {
	switch how {
	case "", "inner", "left", "right", "full":
		return join.Kind{Pairs: true, Unmatched: [2]bool{how == "left" || how == "full", how == "right" || how == "full"}}, nil
	case "semi", "anti":
		return join.Kind{Matched: how == "semi", Unmatched: [2]bool{how == "anti"}}, nil
	}
	return kind, fmt.Errorf("unknown kind of join %q: use inner, left, right, full, semi or anti", how)
}

// JoinDirection reads the name of an as-of join's direction.
func JoinDirection(name string) (ways join.Direction, err error) {
	if !slices.Contains([]string{"", "backward", "forward", "nearest"}, name) {
		return ways, fmt.Errorf("unknown direction %q: use backward, forward or nearest", name)
	}
	return join.Direction{Backward: name != "forward", Forward: name == "forward" || name == "nearest"}, nil
}

func (c JoinOn) Bind(inputs []*Relation) (_ *Relation, err error) {
	s, on, catalog := Join{How: cmp.Or(c.How, "inner")}, c.On, inputs[0].Node.Catalog
	if c.AsOf != nil {
		s.How, on = cmp.Or(c.How, "left"), append(slices.Clone(on), c.AsOf.On)
	}
	s.Kind, err = JoinKind(s.How)
	switch {
	case err != nil:
		return nil, err
	case len(on) == 0:
		return nil, errors.New("a join needs a key or an as-of column")
	case c.AsOf != nil && s.Unmatched[join.Right]:
		return nil, fmt.Errorf("an as-of join cannot be %s: use left, inner, semi or anti", s.How)
	}
	s.Keys = make([][2]ID, len(on))
	for i, key := range on {
		if s.Keys[i], err = key.bind(inputs); err != nil {
			return nil, err
		}
	}
	if c.AsOf != nil {
		s.AsOf = &join.AsOf{Strict: c.AsOf.Strict, Within: c.AsOf.Within}
		if s.AsOf.Direction, err = JoinDirection(c.AsOf.Direction); err != nil {
			return nil, err
		}
		left, right := catalog.pair(s.Keys[len(c.On)])
		if err := s.AsOf.Check(left, right); err != nil {
			return nil, fmt.Errorf("as of %q: %w", JoinKey{left.Name, right.Name}, err)
		}
	}
	if err := s.addColumns(inputs[join.Left], inputs[join.Right]); err != nil {
		return nil, err
	}
	return inputs[join.Left].Then(s, inputs[join.Right]), nil
}

func (c *Catalog) pair(key [2]ID) (left, right arrow.Field) {
	return c.Field(key[join.Left]), c.Field(key[join.Right])
}

func (k JoinKey) bind(inputs []*Relation) (key [2]ID, err error) {
	if key[join.Right], err = inputs[join.Right].Column(cmp.Or(k.Right, k.Left)); err != nil {
		return key, fmt.Errorf("on the right side: %w", err)
	}
	if key[join.Left], err = inputs[join.Left].Column(k.Left); err != nil {
		return key, fmt.Errorf("on the left side: %w", err)
	}
	if left, right := inputs[0].Node.Catalog.pair(key); !join.Comparable(left, right) {
		return key, fmt.Errorf("cannot compare the left column %q (%s) with the right column %q (%s)",
			left.Name, keyType(left), right.Name, keyType(right))
	}
	return key, nil
}

func keyType(field arrow.Field) string {
	if sources := column.MixedZones(field); sources != "" {
		return "a timestamp whose zone is " + sources
	}
	return cell.TypeName(field.Type)
}

// addColumns gives the join the left columns, and then the right ones that are no keys.
func (s *Join) addColumns(left, right *Relation) error {
	c, partner, rightKeys := left.Node.Catalog, map[ID]ID{}, Set{}
	for _, key := range slices.Backward(s.EqualKeys()) {
		partner[key[join.Left]], rightKeys[key[join.Right]] = key[join.Right], true
	}
	for _, id := range left.ids {
		out := JoinColumn{Left: id, From: [2]ID{id}}
		if partner[id] != 0 && s.Unmatched[join.Right] {
			out.From[join.Right] = partner[id]
			if !s.Unmatched[join.Left] {
				out.From[join.Left] = 0
			}
		}
		if err := s.addColumn(c, out, c.Field(id).Name); err != nil {
			return err
		}
	}
	others, taken := without(right.ids, func(id ID) bool { return !s.Pairs || rightKeys[id] }), nameSet{}
	for _, id := range slices.Concat(left.ids, others) {
		taken[c.Field(id).Name] = true
	}
	for _, id := range others {
		name := c.Field(id).Name
		for left.Schema.HasField(c.Field(id).Name) && taken[name] {
			name += "_right"
		}
		taken[name] = true
		if err := s.addColumn(c, JoinColumn{From: [2]ID{join.Right: id}}, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Join) addColumn(c *Catalog, out JoinColumn, name string) (err error) {
	var field arrow.Field
	var marks drift.Marks
	for side, id := range out.From {
		if id == 0 {
			continue
		}
		own := c.Field(id)
		marks.Add([2]string{"the left side", "the right side"}[side], own)
		if field.Type == nil {
			field = own
			field.Name, field.Nullable = name, own.Nullable || s.Unmatched[1-side]
			continue
		}
		field.Metadata = sharedMetadata(field, own)
		if field.Type, err = column.Widen(column.Decoded(field.Type), column.Decoded(own.Type)); err != nil {
			return fmt.Errorf("the key %q of a full join takes values from both sides: %w", name, err)
		}
	}
	out.ID = c.Add(marks.Apply(field))
	s.Outputs = append(s.Outputs, out)
	return nil
}

package typed

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// CanFail reports whether evaluating n can raise an error for a row.
func (n *Node) CanFail() bool { return n.canFail }

// IsVolatile reports whether n gives other values each time that it is evaluated.
func (n *Node) IsVolatile() bool { return n.volatile }

// Column returns the path and the field of a node that is just a column.
func (n *Node) Column() (path []string, field arrow.Field, ok bool) {
	if n.kind != kindColumn {
		return nil, field, false
	}
	return n.path, n.field, true
}

// Field returns a field without a name for n's values.
func (n *Node) Field() arrow.Field {
	if n.uuid {
		return cell.UUIDField()
	}
	field := arrow.Field{Type: n.Type, Nullable: true}
	if n.json {
		field.Metadata = cell.JSONField().Metadata
	}
	if n.mixedZones != "" {
		return column.WithDriftMarks(field, map[string]string{"": n.mixedZones})
	}
	return field
}

// Constant returns the value of a constant; nil is null.
func (n *Node) Constant() (value any, ok bool) {
	if !n.isConst() || n.null {
		return nil, n.isConst()
	}
	return n.value.Any(n.Type), true
}

// walk offers visit n and, where it returns true, the arguments. A shared node is offered once.
func (n *Node) walk(visit func(*Node) bool) { n.walkUnseen(map[*Node]bool{}, visit) }

func (n *Node) walkUnseen(seen map[*Node]bool, visit func(*Node) bool) {
	if n.isShared() && n.size >= syntax.Large {
		if seen[n] {
			return
		}
		seen[n] = true
	}
	if visit(n) {
		for _, arg := range n.args {
			arg.walkUnseen(seen, visit)
		}
	}
}

// eachColumn calls visit at least once for each column or parameter.
func (n *Node) eachColumn(visit func(column *Node)) {
	n.walk(func(part *Node) bool {
		switch {
		case part.only != nil:
			visit(part.only)
		case part.group != nil:
			for _, column := range part.group.columns() {
				visit(column)
			}
		default:
			return true
		}
		return false
	})
}

// Columns calls visit at least once for each column, in order of first use.
func (n *Node) Columns(visit func(path []string)) {
	n.eachColumn(func(column *Node) {
		if !column.isParameter() {
			visit(column.path)
		}
	})
}

// Conjuncts returns the conditions that must all be true for n to be.
func (n *Node) Conjuncts() []*Node {
	if n.kind == kindAnd && n.group == nil {
		return n.args
	}
	return []*Node{n}
}

// Disjuncts returns the conditions of which one must be true for n to be.
func (n *Node) Disjuncts() []*Node {
	if n.kind == kindOr {
		return n.args
	}
	return []*Node{n}
}

// With replaces the named columns by constants, and folds.
func (n *Node) With(constants map[string]any) *Node {
	done := map[*Node]*Node{}
	isReplaced := func(column *Node) bool {
		_, found := constants[column.path[0]]
		return found && !column.isParameter()
	}
	var replace func(n *Node) *Node
	replaceAll := func(nodes []*Node) []*Node {
		out := make([]*Node, len(nodes))
		for i, n := range nodes {
			out[i] = replace(n)
		}
		return out
	}
	replace = func(n *Node) *Node {
		if n.only != nil && !isReplaced(n.only) {
			return n
		}
		if n.kind == kindColumn {
			fixed := n.fixedAt(constants[n.path[0]])
			fixed.uuid, fixed.json = n.uuid, n.json
			return fixed
		}
		if len(n.args) == 0 || n.group != nil && !slices.ContainsFunc(n.group.columns(), isReplaced) {
			return n
		}
		if done[n] == nil {
			switch args := replaceAll(n.args); {
			case slices.Equal(args, n.args):
				done[n] = n
			case n.kind == kindAnd || n.kind == kindOr:
				done[n] = junction(n.kind, args)
			case n.kind == kindLambda:
				c := *n
				c.args = args
				done[n] = &c
			default:
				c := *n
				c.args, c.operands = args, replaceAll(n.operands)
				done[n] = finish(&c)
				done[n].uuid, done[n].json, done[n].wholeDays = n.uuid, n.json, n.wholeDays
			}
		}
		return done[n]
	}
	return replace(n)
}

// fixedAt returns the constant that stands for the column n.
func (n *Node) fixedAt(value any) *Node {
	if value == nil {
		return nullOf(n.Type)
	}
	if v, ok := vector.FromAny(value, n.family); ok {
		return constantOf(n.Type, v)
	}
	err := fmt.Errorf("column %s is %s, and cannot be replaced by the Go %T %[3]v", n.Syntax(), cell.TypeName(n.Type), value)
	return &Node{Type: n.Type, family: n.family, at: n.Syntax(), canFail: true, fails: true, size: 1,
		lenient: func(f *frame, n *Node, _ []uint64) (*vector.Vector, faults) {
			f.Fail(err)
			return f.nulls(n), nil
		}}
}

// Candidates returns the values of which a column must have one for n to be true.
func (n *Node) Candidates() (path []string, values []any, ok bool) {
	s, isSet := n.predicate.(*valueSet)
	if !isSet || n.not || n.args[0].kind != kindColumn {
		return nil, nil, false
	}
	for _, v := range s.values {
		values = append(values, v.Any(n.args[0].Type))
		if n.args[0].family == vector.Float && v.Float == 0 {
			values = append(values, -v.Float)
		}
	}
	return n.args[0].path, values, true
}

// Substring returns text that a column must contain for n to be true.
func (n *Node) Substring() (path []string, text string, ok bool) {
	if n.kind != kindTest || n.not || n.args[0].kind != kindColumn {
		return nil, "", false
	}
	switch p := n.predicate.(type) {
	case *textPattern:
		text = p.needle
	case *valueSet:
		if len(p.values) == 1 {
			text = p.values[0].Text
		}
	}
	return n.args[0].path, text, text != ""
}

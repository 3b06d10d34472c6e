package statement

import (
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A scope turns what the user wrote into expressions on the unique names of one relation.
type scope struct {
	*binder
	relation
	outer   *correlation
	with    *commonTables
	aliases []*node // of the select list, resolved; a name means one where it means no column
	windows []syntax.NamedWindow
}

// resolve replaces names, parameters, rows and named windows. It leaves each subquery but for its operands.
func (s scope) resolve(e *node) *node {
	resolved := e.Rewrite(func(n *node) *node {
		switch {
		case n.IsKind(syntax.Column, syntax.Field):
			return s.name(n)
		case n.Clock(s.now) != nil:
			return n.Clock(s.now)
		case n.IsKind(syntax.Placeholder):
			return s.param(n)
		case n.IsKind(syntax.Window):
			return s.resolveWindow(n)
		case n.Is("count") && n.Distinct && isRow(n.Args[0]):
			return s.resolve(n.WithArgs(append([]*node{structOf(n.Args[0])}, n.Args[1:]...)))
		case slices.ContainsFunc(n.Args, isRow):
			return s.resolve(withoutRows(n))
		case isRow(n):
			refuse(n, "a row of values can only be compared with another")
		}
		return nil
	})
	if resolved.IsKind(syntax.Invalid) {
		refuse(e, "%s", resolved.Text)
	}
	return resolved
}

func (b *binder) param(n *node) *node {
	value := unwrap(b.Params[n.Text])
	if value == nil {
		refuse(n, "the parameter $%s has no value", n.Text)
	}
	return value.WithArgs(value.Args).Placed(n)
}

func (b *binder) withParams(e *node) *node {
	return e.Rewrite(func(n *node) *node {
		if n.IsKind(syntax.Placeholder) {
			return b.param(n)
		}
		return nil
	})
}

// name resolves a column, or returns nil for a field, whose struct is to be resolved.
func (s scope) name(n *node) *node {
	if found := s.lookup(n); found != nil || n.Kind == syntax.Field {
		return found
	}
	if now := n.Clock(s.now); now != nil {
		return now
	}
	panic(refusal{unknownColumn(n, s.columns)})
}

// lookup finds a name, or table.name, at the nearest level that has it.
func (s scope) lookup(n *node) *node {
	table := ""
	if n.Kind == syntax.Field {
		if !n.Args[0].IsKind(syntax.Column) {
			return nil
		}
		table = n.Args[0].Text
	}
	if c, ok := find(n, s.columns, table); ok {
		return ref(c.as).Placed(n)
	}
	if table != "" {
		if _, isStruct := find(n.Args[0], s.columns, ""); isStruct {
			return nil
		}
	}
	for _, alias := range slices.Backward(s.aliases) {
		if table == "" && sameName(alias.Text, n.Text) {
			if alias.Has(func(n *node) bool { return n.Is("random") }) {
				refuse(n, "%s would be drawn again here: select it in a subquery first", alias.Text)
			}
			return alias.Unalias()
		}
	}
	if i := s.outer.find(n); i >= 0 {
		return ref(s.domain[i]).Placed(n)
	}
	if own := ofTable(s.columns, table); table != "" && own != nil {
		panic(refusal{unknownColumn(n, own)})
	}
	return nil
}

func ofTable(columns []column, table string) (own []column) {
	for _, c := range columns {
		if table == "" && !c.merged || table != "" && sameName(c.table, table) {
			own = append(own, c)
		}
	}
	return own
}

// find returns the column of n's name, in the named table or in any. Within one table, the exact spelling wins.
func find(n *node, columns []column, table string) (column, bool) {
	var found []column
	for _, c := range columns {
		if sameName(c.name, n.Text) {
			found = append(found, c)
		}
	}
	found = ofTable(found, table)
	if len(found) > 1 && !slices.ContainsFunc(found, func(c column) bool { return c.table != found[0].table }) {
		if exact := slices.DeleteFunc(slices.Clone(found), func(c column) bool { return c.name != n.Text }); len(exact) > 0 {
			found = exact
		}
	}
	if len(found) > 1 {
		refuse(n, "column %q is ambiguous: it could be %s or %s", n.Text, found[0], found[1])
	}
	if len(found) == 0 {
		return column{}, false
	}
	return found[0], true
}

func (c column) String() string {
	if c.table == "" {
		return ref(c.name).String()
	}
	return syntax.New(syntax.Field, c.name, ref(c.table)).String()
}

// unknownColumn returns the error that an expression would give, with its suggestions.
func unknownColumn(n *node, columns []column) error {
	var fields []arrow.Field
	for _, c := range columns {
		if !sameName(c.name, n.Text) {
			fields = append(fields, arrow.Field{Name: c.name, Type: arrow.Null})
		}
	}
	_, err := expr.Bind(wrap(ref(n.Text).Placed(n)), arrow.NewSchema(fields, nil))
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		return fault
	}
	return &expr.Error{Text: n.Source, Pos: n.Pos, Message: "unknown column " + n.String(), Unknown: n.Text}
}

func isRow(n *node) bool { return n.Is(syntax.RowValue) }

func structOf(row *node) *node {
	fields := make([]*node, len(row.Args))
	for i, value := range row.Args {
		fields[i] = as("v"+strconv.Itoa(i+1), value)
	}
	return syntax.NewStruct(fields).Placed(row)
}

// withoutRows spells a comparison of rows as comparisons of their values.
func withoutRows(n *node) *node {
	left := n.Args[0]
	for _, arg := range n.Args {
		if !isRow(arg) || len(arg.Args) != len(left.Args) || len(n.Args) < 2 {
			refuse(arg, "a row of values can only be compared with another of as many")
		}
	}
	switch n.Text {
	case "in":
		return syntax.Chain("or", mapped(n.Args[1:], func(row *node) *node { return compareRows(n, "=", left.Args, row.Args) })...)
	case "=", "<>", "<", "<=", ">", ">=", "is distinct from":
		return compareRows(n, n.Text, left.Args, n.Args[1].Args)
	}
	refuse(left, "a row of values can only be compared with another")
	return nil
}

func compareRows(at *node, op string, a, b []*node) *node {
	compare := func(op string) *node { return syntax.Op(op, a[0], b[0]).Placed(at) }
	if len(a) == 1 {
		return compare(op)
	}
	rest := compareRows(at, op, a[1:], b[1:])
	switch op {
	case "=":
		return syntax.Chain("and", compare(op), rest)
	case "<>", "is distinct from":
		return syntax.Chain("or", compare(op), rest)
	}
	return syntax.Chain("or", compare(op[:1]), syntax.Chain("and", compare("="), rest))
}

// resolveWindow writes out a named window. Within a correlated subquery, the rows of each outer value are apart.
func (s scope) resolveWindow(n *node) *node {
	n = syntax.Amend(n, func(parts *syntax.Parts) { parts.Over = namedWindow(parts.Over, s.windows) }).Placed(n)
	return syntax.Amend(n.WithArgs(mapped(n.Args, s.resolve)), func(parts *syntax.Parts) {
		parts.Over.PartitionBy = append(mapped(s.domain, ref), parts.Over.PartitionBy...)
	}).Placed(n)
}

func namedWindow(own *syntax.Over, known []syntax.NamedWindow) *syntax.Over {
	if own.Base == nil {
		return own
	}
	i := slices.IndexFunc(known, func(w syntax.NamedWindow) bool { return sameName(w.Name.Text, own.Base.Text) })
	if i < 0 {
		refuse(own.Base, "unknown window %q", own.Base.Text)
	}
	window := *namedWindow(known[i].Over, known[:i])
	if own.PartitionBy != nil || own.OrderBy != nil && window.OrderBy != nil || window.Frame != nil && (own.Frame != nil || own.OrderBy != nil) {
		refuse(own.Base, "a window can only add an ORDER BY and a frame to %s, and only where that has none", own.Base.Text)
	}
	window.OrderBy = slices.Concat(window.OrderBy, own.OrderBy)
	if own.Frame != nil {
		window.Frame, window.Exclude = own.Frame, own.Exclude
	}
	return &window
}

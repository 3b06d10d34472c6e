package typed

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A binder resolves names in the fields of one schema.
type binder struct {
	fields scope
	now    time.Time // zero where a column that is not yet known may be named current_date
	probes bool      // it gives an unnest its type, and does not refuse it

	params  []parameter // of the lambdas around the node
	lambdas int         // their number

	bound map[uint64]boundSyntax // by hash
}

// A scope is a schema or a struct type.
type scope interface {
	NumFields() int
	Field(int) arrow.Field
	FieldIndices(name string) []int
}

// A site is the binder at one node of the syntax.
type site struct {
	*binder
	at    *syntax.Node
	mixed *Node // an operand whose sources differ in zone, if there is one
}

// A refusal unwinds the binder from any depth, so that its rules need no error plumbing.
// It never leaves this package.
type refusal struct{ error }

func refuse(at *syntax.Node, format string, args ...any) {
	panic(refusal{at.Errorf(format, args...)})
}

func attempt(bind func() *Node) (n *Node, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	return bind(), nil
}

// Bind checks an expression against a schema. If condition is set it must be boolean.
func Bind(at *syntax.Node, schema *arrow.Schema, condition bool) (*Node, error) {
	n, err := (&binder{fields: schema, now: time.Now()}).root(at, condition)
	if err == nil {
		n.countParents()
	}
	return n, err
}

// A List binds expressions that are to be evaluated in one [Batch].
type List struct {
	binder binder
	roots  []*Node
}

// NewList returns an empty list. Its nodes may be evaluated once it is closed.
func NewList(schema *arrow.Schema) *List {
	return &List{binder: binder{fields: schema, now: time.Now()}}
}

// Bind is like the function of that name.
func (l *List) Bind(at *syntax.Node) (*Node, error) {
	n, err := l.binder.root(at, false)
	if err == nil && n.kind != kindColumn {
		l.roots = append(l.roots, n)
	}
	return n, err
}

// Close finds what the expressions share.
func (l *List) Close() {
	for _, n := range l.roots {
		n.countParents()
	}
}

func (b *binder) root(at *syntax.Node, condition bool) (*Node, error) {
	if at == nil {
		return nil, &syntax.Error{Message: "there is no expression"}
	}
	return attempt(func() *Node {
		if condition {
			return b.condition(at)
		}
		n := b.bind(at)
		refuseMonths(at, n)
		return n
	})
}

// refuseMonths refuses an interval of months where a value would be stored.
func refuseMonths(at *syntax.Node, nodes ...*Node) {
	if slices.ContainsFunc(nodes, func(n *Node) bool { return n.isConst() && n.family == vector.Other && !n.null }) {
		refuse(at, "an interval of months can only be added to or taken from a date or a timestamp")
	}
}

// BindPartial binds those conditions of a filter that it can, and leaves the others unknown.
func BindPartial(at *syntax.Node, schema *arrow.Schema) *Node {
	n := (&binder{fields: schema}).partial(at)
	n.countParents()
	return n
}

func (b *binder) partial(at *syntax.Node) *Node {
	if at.Is("not") {
		return negate(b.partial(at.Args[0]))
	}
	if k, ok := junctionOf(at); ok {
		var terms []*Node
		var unknowns []*syntax.Node // one says as much as many
		for _, arg := range at.Args {
			if term := b.partial(arg); term.kind == kindUnknown {
				unknowns = append(unknowns, term.at)
			} else {
				terms = append(terms, term)
			}
		}
		if unknowns != nil {
			terms = append(terms, unknown(syntax.Chain(at.Text, unknowns...)))
		}
		return junction(k, terms)
	}
	n, err := b.root(at, true)
	if err != nil {
		return unknown(at)
	}
	return n
}

func unknown(at *syntax.Node) *Node {
	return &Node{kind: kindUnknown, Type: boolType, family: vector.Bool, at: at, size: 1}
}

func (b *binder) condition(at *syntax.Node) *Node {
	return site{binder: b, at: at}.boolean(at, b.bind(at))
}

func (s site) boolean(at *syntax.Node, n *Node) *Node {
	if !n.family.Is(vector.Bool | vector.Null) {
		refuse(at, "expected a condition, but %s", describe(n))
	}
	return s.convert(n, boolType)
}

// describe says what a node is, for a message.
func describe(n *Node) string {
	at := n.at // for a constant, what it was folded from
	if at == nil || !n.isConst() {
		at = n.Syntax()
	}
	return abridged(at) + " is " + cell.FieldTypeName(n.Field())
}

// abridged returns the start of an expression, on one line.
func abridged(at *syntax.Node) string {
	text := []rune(strings.Join(strings.Fields(at.String()), " "))
	if len(text) > 60 {
		return string(text[:60]) + "..."
	}
	return string(text)
}

func (b *binder) bindAnew(at *syntax.Node) *Node {
	if b.isClock(at) {
		return literal(at.Clock(b.now))
	}
	s := site{binder: b, at: at}
	switch at.Kind {
	case syntax.Invalid:
		refuse(at, "%s", at.Text)
	case syntax.AllCols:
		refuse(at, "* can only stand alone in a list of columns, or in count(*)")
	case syntax.Window, syntax.Clause:
		refuse(at, "a window cannot stand here: derive a column from it first, and use that")
	case syntax.Alias:
		return b.bind(at.Args[0])
	case syntax.Column, syntax.Word, syntax.Field:
		return b.column(at)
	case syntax.Param:
		return b.parameter(at)
	case syntax.Null, syntax.Bool, syntax.Number, syntax.String, syntax.Typed:
		return literal(at)
	}
	if k, ok := junctionOf(at); ok {
		terms := make([]*Node, len(at.Args))
		for i, arg := range at.Args {
			terms[i] = b.condition(arg)
		}
		return junction(k, terms)
	}
	if at.Is("not") {
		return negate(b.condition(at.Args[0]))
	}

	fn := s.function()
	operands := s.operands(fn)
	s.mixed = mixedAmong(operands...)
	n := s.withMixedZones(s.apply(fn, operands))
	if n.volatile && (n.kind == kindAnd || n.kind == kindOr) { // its terms share a draw, so they must stay together
		n = s.retype(n, n.Type)
	}
	if n.size > 4*syntax.MaxSize {
		refuse(at, "the expression is too large: the size limit is %d terms", syntax.MaxSize)
	}
	isUUID, isJSON := s.givesUUID(n, operands), s.givesJSON(n, operands)
	if n.uuid != isUUID || n.json != isJSON || n.kind == kindColumn && (n.field.Type != n.Type || n.numericText || foreign.IsMarked(n.field)) {
		n = s.retype(n, n.Type)
		n.uuid, n.json = isUUID, isJSON
	}
	switch {
	case n.isConst():
		folded := *n.folded(at.Kind != syntax.Cast && !n.json && all(operands, (*Node).isWeak))
		folded.at, folded.uuid, folded.json = at, n.uuid, n.json
		return &folded
	case n.operands != nil:
		return n
	}
	return n.spelledAs(at, operands...)
}

// isClock reports whether at reads the clock. An action has replaced those, so this is for other callers.
func (b *binder) isClock(at *syntax.Node) bool {
	return !b.now.IsZero() && at.Clock(b.now) != nil && (at.Kind == syntax.Call || !b.hasColumn(at.Text))
}

// givesUUID reports whether the result n is cast to a UUID, or is chosen from among UUIDs.
func (s site) givesUUID(n *Node, operands []*Node) bool {
	if s.at.Kind == syntax.Cast {
		return s.at.UUID
	}
	return n.uuid || cell.FitsUUID(n.Type) && slices.ContainsFunc(operands, func(operand *Node) bool { return operand.uuid })
}

func all(nodes []*Node, holds func(*Node) bool) bool {
	for _, n := range nodes {
		if !holds(n) {
			return false
		}
	}
	return true
}

func (b *binder) column(at *syntax.Node) *Node {
	if at.Kind != syntax.Field {
		return columnOf(nil, find(at, b.fields, at.Text, "column"))
	}
	// A flat column may have a point in its name.
	if name, root := dotted(at); name != "" && len(matches(b.fields, root)) == 0 && len(matches(b.fields, name)) > 0 {
		return columnOf(nil, find(at, b.fields, name, "column"))
	}
	parent := b.bind(at.Args[0])
	return site{binder: b, at: at}.fieldOf(parent, at.Text).spelledAs(at, parent)
}

// dotted returns a.b.c as one name, and its first part.
func dotted(at *syntax.Node) (name, root string) {
	switch at.Kind {
	case syntax.Column:
		return at.Text, at.Text
	case syntax.Field:
		name, root = dotted(at.Args[0])
		if name != "" {
			return name + "." + at.Text, root
		}
	}
	return "", ""
}

// ColumnOf returns the node for a schema's field.
func ColumnOf(field arrow.Field) *Node { return columnOf(nil, field) }

func columnOf(parent []string, field arrow.Field) *Node {
	n := &Node{kind: kindColumn, Type: cell.Plain(field.Type), uuid: cell.IsUUID(field), json: cell.IsJSON(field), size: 1, uses: usesRow}
	n.family, n.only, n.sole, n.hollow = vector.FamilyOf(n.Type), n, n, n.Type.ID() == arrow.NULL
	n.mixedZones = column.MixedZones(field)
	if n.family == vector.Other {
		n.mixedZones = column.MixedZonesWithin(field)
	}
	n.reference = &reference{path: append(parent[:len(parent):len(parent)], field.Name), field: field}
	n.name, n.numericText = n.Syntax().String(), column.IsNumericText(field) && n.family == vector.Text
	return n
}

// matches returns the fields that have a name exactly, or if there are none, in any case.
func matches(fields scope, name string) []int {
	found := fields.FieldIndices(name)
	for i, exact := 0, len(found) > 0; !exact && i < fields.NumFields(); i++ {
		if strings.EqualFold(fields.Field(i).Name, name) {
			found = append(found, i)
		}
	}
	return found
}

func find(at *syntax.Node, fields scope, name, what string) arrow.Field {
	found := matches(fields, name)
	switch {
	case len(found) > 1:
		refuse(at, "%s %q is ambiguous: it could be %q or %q", what, name, fields.Field(found[0]).Name, fields.Field(found[1]).Name)
	case len(found) == 0:
		refuseName(at, fields, name, what, false)
	}
	return fields.Field(found[0])
}

func namesOf(fields scope) []string {
	names := make([]string, fields.NumFields())
	for i := range names {
		names[i] = fields.Field(i).Name
	}
	return names
}

const quoteHint = "text goes in single quotes"

func refuseName(at *syntax.Node, fields scope, name, what string, mayBeText bool) {
	names := namesOf(fields)
	hint := suggest(name, names)
	if hint == "" && len(names) > 0 {
		if len(names) > 12 {
			names = append(names[:12], "...")
		}
		hint = "; the " + what + "s are " + strings.Join(strings.Fields(strings.Join(names, ", ")), " ")
	}
	if mayBeText || at.Kind == syntax.Word {
		hint = " (" + quoteHint + ")" + hint
	}
	panic(refusal{at.Unknownf(name, "unknown %s %q%s", what, name, hint)})
}

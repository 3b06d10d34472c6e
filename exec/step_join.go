package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

type joinStep struct {
	On   []JoinKey
	How  JoinKind
	AsOf *AsOf `json:",omitempty"`
	// Columns is the result. It is nil until the step is resolved, and then keeps the names that
	// the whole inputs gave it.
	Columns []joinColumn
}

// A joinColumn is a column of the left side, of the right, or of whichever a row has.
type joinColumn struct {
	Name string
	From [2]*string
}

func (k JoinKey) name(side int) string { return [2]string{k.Left, k.Right}[side] }

func (joinStep) kind() string { return "join" }

func (s joinStep) String() string {
	text := string(s.How)
	if len(s.On) > 0 {
		text += " on " + listOf(s.On)
	}
	if a := s.AsOf; a != nil {
		if text += fmt.Sprintf(" as of %s, %s", a.On, cmp.Or(a.Direction, Backward)); a.Strict {
			text += ", strict"
		}
		if a.Within != "" {
			text += ", within " + a.Within
		}
	}
	return text
}

// keys returns the equality keys and then the as-of column.
func (s joinStep) keys() []JoinKey {
	if s.AsOf == nil {
		return s.On
	}
	return append(slices.Clone(s.On), s.AsOf.On)
}

func (s joinStep) keyNames(side int) (names []string) {
	for _, key := range s.keys() {
		names = append(names, key.name(side))
	}
	return names
}

// rows is for a resolved step.
func (s joinStep) rows() join.Kind {
	rows, _ := s.How.rows()
	return rows
}

func (s joinStep) resolve(inputs []*arrow.Schema) (_ step, _ *arrow.Schema, err error) {
	if s.How == "" {
		if s.How = InnerJoin; s.AsOf != nil {
			s.How = LeftJoin
		}
	}
	switch rows, err := s.How.rows(); {
	case err != nil:
		return nil, nil, err
	case len(s.keys()) == 0:
		return nil, nil, errors.New("a join needs a key or an as-of column")
	case s.AsOf != nil && rows.Unmatched[join.Right]:
		return nil, nil, fmt.Errorf("an as-of join cannot be %s: use left, inner, semi or anti", s.How)
	}
	keys := slices.Clone(s.keys())
	for i, key := range keys {
		if keys[i], err = resolveJoinKey(key, inputs); err != nil {
			return nil, nil, err
		}
	}
	if s.On = keys[:len(s.On)]; s.AsOf != nil {
		s.AsOf = new(*s.AsOf)
		s.AsOf.On = keys[len(s.On)]
		if _, err := s.asOf(inputs); err != nil {
			return nil, nil, err
		}
	}
	if s.Columns == nil {
		s.Columns = s.allColumns(inputs)
	}
	fields := make([]arrow.Field, len(s.Columns))
	for i, c := range s.Columns {
		if fields[i], err = s.field(c, inputs); err != nil {
			return nil, nil, err
		}
	}
	return s, foreign.Rearranged(schemaLike(inputs[join.Left], fields)), nil
}

func resolveJoinKey(key JoinKey, inputs []*arrow.Schema) (_ JoinKey, err error) {
	if key.Right, err = columnNamed(inputs[join.Right], cmp.Or(key.Right, key.Left)); err != nil {
		return key, fmt.Errorf("on the right side: %w", err)
	}
	if key.Left, err = columnNamed(inputs[join.Left], key.Left); err != nil {
		return key, fmt.Errorf("on the left side: %w", err)
	}
	if left, right := key.fields(inputs); !join.Comparable(left, right) {
		return key, fmt.Errorf("cannot compare the left column %q (%s) with the right column %q (%s)",
			key.Left, keyType(left), key.Right, keyType(right))
	}
	return key, nil
}

func keyType(field arrow.Field) string {
	if sources := column.MixedZones(field); sources != "" {
		return "a timestamp whose zone is " + sources
	}
	return cell.TypeName(field.Type)
}

func (k JoinKey) fields(inputs []*arrow.Schema) (left, right arrow.Field) {
	return fieldOf(inputs[join.Left], k.Left), fieldOf(inputs[join.Right], k.Right)
}

func (s joinStep) asOf(inputs []*arrow.Schema) (*join.AsOf, error) {
	if s.AsOf == nil {
		return nil, nil
	}
	ways, err := s.AsOf.Direction.ways()
	if err != nil {
		return nil, err
	}
	a := &join.AsOf{Direction: ways, Strict: s.AsOf.Strict, Within: s.AsOf.Within}
	if err := a.Check(s.AsOf.On.fields(inputs)); err != nil {
		return nil, fmt.Errorf("as of %q: %w", s.AsOf.On, err)
	}
	return a, nil
}

func (s joinStep) allColumns(inputs []*arrow.Schema) []joinColumn {
	rows, columns := s.rows(), []joinColumn{}
	left, right := namesOf(inputs[join.Left]), namesOf(inputs[join.Right])
	keyAt, rightKeys := map[string]int{}, columnSet{}
	for k, key := range slices.Backward(s.On) {
		keyAt[key.Left], rightKeys[key.Right] = k, true
	}
	for _, name := range left {
		c := joinColumn{Name: name, From: [2]*string{&name}}
		if k, isKey := keyAt[name]; isKey && rows.Unmatched[join.Right] {
			if c.From[join.Right] = &s.On[k].Right; !rows.Unmatched[join.Left] {
				c.From[join.Left] = nil
			}
		}
		columns = append(columns, c)
	}
	right = slices.DeleteFunc(right, func(name string) bool { return !rows.Pairs || rightKeys[name] })
	taken := setOf(slices.Concat(left, right)...)
	for _, name := range right {
		c := joinColumn{Name: name, From: [2]*string{join.Right: &name}}
		for inputs[join.Left].HasField(name) && taken[c.Name] {
			c.Name += "_right"
		}
		taken[c.Name], columns = true, append(columns, c)
	}
	return columns
}

func (s joinStep) field(c joinColumn, inputs []*arrow.Schema) (field arrow.Field, err error) {
	var marks drift.Marks
	for side, name := range c.From {
		if name == nil {
			continue
		}
		if !inputs[side].HasField(*name) {
			return field, fmt.Errorf("there is no column %q", *name)
		}
		own := fieldOf(inputs[side], *name)
		marks.Add([2]string{"the left side", "the right side"}[side], own)
		if field.Type == nil {
			field = own
			field.Name, field.Nullable = c.Name, own.Nullable || s.rows().Unmatched[1-side]
			continue
		}
		field.Metadata = sharedMetadata(field, own)
		if field.Type, err = column.Widen(column.Decoded(field.Type), column.Decoded(own.Type)); err != nil {
			return field, fmt.Errorf("the key %q of a full join takes values from both sides: %w", c.Name, err)
		}
	}
	return marks.Apply(field), nil
}

func (s joinStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	s.Columns = slices.DeleteFunc(slices.Clone(s.Columns), func(c joinColumn) bool { return !wanted[c.Name] })
	needs := []columnSet{setOf(s.keyNames(join.Left)...), setOf(s.keyNames(join.Right)...)}
	for _, c := range s.Columns {
		for side, name := range c.From {
			if name != nil {
				needs[side][*name] = true
			}
		}
	}
	return s, needs
}

// passFilter moves a condition to a side that nulls never stand in for, unless it is the right of an
// as-of join, where a dropped row would give its turn to another. A condition on equality keys
// alone drops whole groups, and goes to both sides of any join.
func (s joinStep) passFilter(n *node, condition expr.Expr) (below []expr.Expr, stays bool) {
	names := setOf(tree.Columns(condition)...)
	own, twins := [2]definitions{{}, {}}, [2]definitions{{}, {}}
	for _, c := range s.Columns {
		if !names[c.Name] {
			continue
		}
		key, twin := s.twinKey(n, c.Name)
		for side, name := range c.From {
			if name != nil && !s.rows().Unmatched[1-side] && (side == join.Left || s.AsOf == nil) {
				own[side][c.Name] = expr.Col(*name)
			}
			if twin {
				twins[side][c.Name] = expr.Col(key.name(side))
			}
		}
	}
	covers := func(d definitions) bool { return len(names) > 0 && len(d) == len(names) }
	below, stays = make([]expr.Expr, 2), true
	for side := range below {
		if covers(twins[side]) {
			below[side], stays = twins[side].inline(condition), false
		} else if covers(own[side]) {
			below[side], stays = own[side].inline(condition), false
		}
	}
	return below, stays
}

// twinKey returns the equality key of that left name, if no expression can tell its two sides apart
// where they match, as it can 0 and -0.
func (s joinStep) twinKey(n *node, name string) (key JoinKey, ok bool) {
	k := slices.IndexFunc(s.On, func(key JoinKey) bool { return key.Left == name })
	if k < 0 {
		return key, false
	}
	left, right := fieldOf(n.inputs[join.Left].schema, name), fieldOf(n.inputs[join.Right].schema, s.On[k].Right)
	t := column.Decoded(left.Type)
	return s.On[k], arrow.TypeEqual(t, column.Decoded(right.Type)) && cell.IsUUID(left) == cell.IsUUID(right) && !join.IsFloat(t) &&
		column.IsNumericText(left) == column.IsNumericText(right) && column.SameDriftMarks(left, right)
}

func (s joinStep) sortedBy(n *node) (order []flow.SortKey) {
	unused := columnSet{}
	for _, c := range s.Columns {
		unused[c.Name] = true
	}
	for _, key := range s.keys() {
		// Digits that face a number are in the order of numbers, not of text.
		left, right := key.fields([]*arrow.Schema{n.inputs[join.Left].schema, n.inputs[join.Right].schema})
		if column.FamilyOf(left.Type) != column.FamilyOf(right.Type) || !unused[key.Left] {
			break
		}
		order, unused[key.Left] = append(order, flow.SortKey{Column: key.Left}), false
	}
	return order
}

func (s joinStep) usesOrder(n *node, input int) bool {
	if input == join.Right {
		return s.rows().Pairs && (s.AsOf != nil || !n.unordered) // order picks among tied times
	}
	return !n.unordered
}

// exchange splits by the equality keys alone: a row's nearest time may be in any range of times.
func (s joinStep) exchange(_ *node, input int) job.Exchange {
	if len(s.On) == 0 {
		return job.Exchange{Kind: job.Gather}
	}
	return job.Exchange{Kind: job.ByRange, Keys: s.keyNames(input)[:len(s.On)]}
}

func (s joinStep) open(env *flow.Env, n *node, inputs []flow.Stream) (_ flow.Stream, err error) {
	schemas := []*arrow.Schema{inputs[join.Left].Schema(), inputs[join.Right].Schema()}
	spec := &join.Spec{Kind: s.rows(), Schema: n.schema, Rows: [2]int64{n.inputs[join.Left].rows, n.inputs[join.Right].rows}}
	if spec.AsOf, err = s.asOf(schemas); err != nil {
		return nil, err
	}
	indices := func(names [2]*string) [2]int {
		found := [2]int{join.None, join.None}
		for side, name := range names {
			if name != nil {
				found[side] = schemas[side].FieldIndices(*name)[0]
			}
		}
		return found
	}
	for _, key := range s.keys() {
		spec.Keys = append(spec.Keys, indices([2]*string{&key.Left, &key.Right}))
	}
	for _, c := range s.Columns {
		spec.Sources = append(spec.Sources, indices(c.From))
	}
	if spec.Apart = s.sharedPartitions(n); len(spec.Apart) > 0 {
		for side, input := range n.inputs {
			// The counters leave this scan out: the join reads the same values again.
			scan := input.step.(scanStep)
			scan.Columns = scan.Columns.only(setOf(s.keyNames(side)...))
			alone, err := resolved(scan)
			if err != nil {
				return nil, err
			}
			if spec.KeysAlone.Inputs[side], err = scan.open(env, alone, nil); err != nil {
				return nil, err
			}
			schemas[side] = alone.schema
		}
		for _, key := range s.keys() {
			spec.KeysAlone.Keys = append(spec.KeysAlone.Keys, indices([2]*string{&key.Left, &key.Right}))
		}
	}
	return join.Join(env, spec, inputs[join.Left], inputs[join.Right]), nil
}

// apartBy returns the left names of the keys by whose partitions the join may go.
func (s joinStep) apartBy(n *node) (names []string) {
	spec := join.Spec{Apart: s.sharedPartitions(n), Rows: [2]int64{n.inputs[join.Left].rows, n.inputs[join.Right].rows}}
	for _, k := range spec.Apart {
		if spec.MayGoApart() {
			names = append(names, s.On[k].Left)
		}
	}
	return names
}

// sharedPartitions returns the keys that both sides are stored apart by. If the order of the result
// can be seen, only leading keys will do.
func (s joinStep) sharedPartitions(n *node) (apart []int) {
	var copies [2]map[string]string
	for side, input := range n.inputs {
		if scan, ok := input.step.(scanStep); ok {
			copies[side] = scan.copiesOfKeys()
		}
	}
	for k, key := range s.On {
		_, left := copies[join.Left][key.Left]
		_, right := copies[join.Right][key.Right]
		shared := left && right
		if shared {
			_, shared = s.twinKey(n, key.Left)
		}
		if shared && !slices.Contains(s.keyNames(join.Left)[:k], key.Left) {
			apart = append(apart, k)
		} else if !n.unordered {
			break
		}
	}
	return apart
}

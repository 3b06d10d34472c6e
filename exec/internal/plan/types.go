package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// WantedTypes gives the types that some columns of a query's result should have.
type WantedTypes func(context.Context) ([]arrow.Field, error)

// Schema is for [hive.Dataset.WithTypesOf].
func (w WantedTypes) Schema(ctx context.Context) (*arrow.Schema, error) {
	fields, err := w(ctx)
	return arrow.NewSchema(fields, nil), err
}

// WithTypes returns the query with each column of text files read in the type that it should end up in.
// It goes by names alone, since those types decide whether the query binds.
func WithTypes(q *Query, wanted WantedTypes) *Query {
	return typing{}.of(q, wanted)
}

// typing holds the queries that have been rewritten, so that what was shared stays so.
type typing map[*Query]*Query

func (done typing) of(q *Query, wanted WantedTypes) *Query {
	if q == nil || done[q] != nil {
		return done[q]
	}
	typed := &Query{Clause: q.Clause, Blame: q.Blame}
	done[q] = typed
	if from, ok := q.Clause.(*From); ok {
		if files, ok := from.Dataset.(*hive.Dataset); ok && files != nil {
			typed.Clause = &From{files.WithTypesOf(wanted)}
		}
	}
	for i, input := range q.Inputs {
		typed.Inputs = append(typed.Inputs, done.of(input, func(ctx context.Context) ([]arrow.Field, error) {
			fields, err := wanted(ctx)
			return typesBelow(q.Clause, i, fields), err
		}))
	}
	return typed
}

// typesBelow returns the types that an input of a clause should have. Of two with one name, the first counts.
func typesBelow(clause Clause, input int, wanted []arrow.Field) []arrow.Field {
	switch c := clause.(type) {
	case SelectList:
		return typesBelowColumns(c, slices.ContainsFunc(c, tree.IsStar), wanted)
	case Derive:
		for _, column := range slices.Backward(c) { // one may use those before it
			wanted = typesBelowColumns([]expr.Expr{column}, true, wanted)
		}
	case GroupBy:
		return typesBelowColumns(slices.Concat(c.Keys, c.Aggregates), slices.ContainsFunc(c.Keys, tree.IsStar), wanted)
	case JoinOn:
		return c.typesOf(input, wanted)
	}
	return wanted
}

func typesBelowColumns(columns []expr.Expr, others bool, wanted []arrow.Field) (below []arrow.Field) {
	var renamed []arrow.Field
	for _, field := range wanted {
		i := slices.IndexFunc(columns, func(e expr.Expr) bool { return strings.EqualFold(e.Name(), field.Name) })
		if i < 0 {
			if others {
				below = append(below, field)
			}
			continue
		}
		for _, name := range carried(tree.Unalias(columns[i]), field.Type) {
			source := field
			source.Name = name
			if strings.EqualFold(name, field.Name) {
				below = append(below, source)
			} else {
				renamed = append(renamed, source)
			}
		}
	}
	return append(below, renamed...)
}

// carried returns the columns that must have a type for an expression to pass their values on in it.
func carried(e expr.Expr, t arrow.DataType) (names []string) {
	if name, ok := tree.Column(e); ok {
		return []string{name}
	}
	args := tree.Args(e)
	text, ok := cell.Plain(t).(arrow.BinaryDataType)
	isText := ok && text.IsUtf8()
	switch op := tree.Op(e); {
	case slices.Contains([]string{"coalesce", "ifnull", "min", "max", "first", "last", "any_value"}, op):
	case isText && slices.Contains([]string{"||", "concat"}, op):
	case isText && len(args) > 0 && slices.Contains(textFunctions, op):
		args = args[:1]
	default:
		return nil
	}
	for _, arg := range args {
		names = append(names, carried(arg, t)...)
	}
	return names
}

// textFunctions make text of the text in their first argument.
var textFunctions = []string{
	"cast", "nullif", "trim", "ltrim", "rtrim", "upper", "lower", "lpad", "rpad", "left", "right",
	"substr", "substring", "replace", "regexp_replace", "regexp_extract", "split_part",
}

// typesOf gives both columns of a key one type.
func (c JoinOn) typesOf(side int, wanted []arrow.Field) (below []arrow.Field) {
	for _, field := range wanted {
		for _, key := range c.On {
			names := [2]string{key.Left, key.Right}
			if key.Right != "" && strings.EqualFold(field.Name, names[1-side]) {
				other := field
				other.Name = names[side]
				below = append(below, other)
			}
		}
		if name, ok := strings.CutSuffix(field.Name, "_right"); ok && side == join.Right {
			field.Name = name
			below = append(below, field)
		}
	}
	if side == join.Right {
		return append(below, wanted...)
	}
	return slices.Concat(wanted, below)
}

// SoleSource returns the From without whose rows the query has none, or nil.
func SoleSource(q *Query) *Query {
	for q != nil && len(q.Inputs) > 0 {
		switch c := q.Clause.(type) {
		case GroupBy:
			if len(c.Keys) == 0 {
				return nil
			}
		case JoinOn:
			if kind, err := JoinKind(c.How); err != nil || kind.Unmatched[join.Right] {
				return nil
			}
		case UnionAll:
			return nil
		}
		q = q.Inputs[0]
	}
	return q
}

package statement

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// query binds a query, with the domain of c. The result has just its columns and the domain.
// Of its rows, only those matter that meet the conditions that are asked, as in a [demand].
func (b *binder) query(q *syntax.Query, c *correlation, with *commonTables, asked ...*node) relation {
	with = with.and(q.With, c)
	limit := plan.Limit{Offset: b.rowCount(q.Offset, 0), Count: b.rowCount(q.Limit, plan.NoLimit)}
	var r relation
	var keys []syntax.Key
	if q.Select != nil {
		r, keys = b.selection(q, c, with, limit, asked)
	} else {
		c.nullIfAbsent = false
		switch {
		case q.Set != nil:
			r = b.setOperation(q.Set, c, with)
		case q.Inner != nil:
			r = b.query(q.Inner, c, with)
		default:
			r = b.values(q, c, with)
		}
		r, keys = b.keysOfResult(q, scope{binder: b, relation: r, outer: c, with: with})
	}
	if limit != plan.AllRows && len(r.domain) > 0 {
		r = b.limitEach(q.At, r, r.domain, keys, limit)
	} else {
		r = b.sorted(q.At, r, keys)
		if limit != plan.AllRows {
			r = r.with(b.apply(q.At, limit, r.Relation))
		}
	}
	r.single = r.single || limit.Count <= 1
	return b.keep(r, r.columns)
}

func (b *binder) sorted(at *node, r relation, keys []syntax.Key) relation {
	if len(keys) == 0 {
		return r
	}
	by := mapped(keys, func(key syntax.Key) plan.OrderKey {
		return plan.OrderKey{By: wrap(key.By), Descending: key.Descending, NullsFirst: key.NullsFirst}
	})
	return r.with(b.apply(at, plan.OrderBy(by), r.Over(r.Node)))
}

// numbered adds each row's number, from 1, among those that are equal in some columns.
func (b *binder) numbered(at *node, r relation, within []string, keys []syntax.Key) (relation, *node) {
	r, names := b.derive(at, r, syntax.Amend(syntax.Op("row_number"), func(parts *syntax.Parts) {
		parts.Over = &syntax.Over{PartitionBy: mapped(within, ref), OrderBy: keys}
	}))
	return r.with(b.apply(at, plan.Unordered{}, r.Relation)), ref(names[0])
}

// limitEach applies a limit among the rows that are equal in some columns.
func (b *binder) limitEach(at *node, r relation, within []string, keys []syntax.Key, limit plan.Limit) relation {
	r, number := b.numbered(at, r, within, keys)
	conditions := []*node{syntax.Op("<=", number, literal(limit.End()))}
	if limit.Offset > 0 {
		conditions = append(conditions, syntax.Op(">", number, literal(limit.Offset)))
	}
	return b.filter(r, conditions...)
}

// rowCount returns the value of a LIMIT or an OFFSET.
func (b *binder) rowCount(e *node, ifNull int64) int64 {
	if e == nil {
		return ifNull
	}
	if e.Has(func(n *node) bool { return n.IsKind(syntax.Subquery, syntax.Column) }) {
		refuse(e, "a LIMIT or an OFFSET that is no constant is not supported")
	}
	e = scope{binder: b, outer: &correlation{}}.resolve(e)
	bound, err := expr.Bind(wrap(e).Cast(arrow.PrimitiveTypes.Int64), arrow.NewSchema(nil, nil))
	check(e, err)
	value, constant := binding.Constant(bound)
	count, isNumber := value.(int64)
	if !constant || count < 0 {
		refuse(e, "a number of rows must be a constant, and at least 0")
	}
	if !isNumber {
		return ifNull
	}
	return count
}

// position returns the column, from 0, that a number in ORDER BY or GROUP BY stands for; or -1 if e is no number.
func position(e *node, columns int) int {
	if !e.IsKind(syntax.Number) {
		return -1
	}
	n, err := strconv.Atoi(e.Text)
	if err != nil || n < 1 || n > columns {
		refuse(e, "a column's position must be from 1 to %d", columns)
	}
	return n - 1
}

// withAll spells out ORDER BY ALL as positions.
func withAll(keys []syntax.Key, columns int) []syntax.Key {
	if len(keys) != 1 || !keys[0].By.IsKind(syntax.AllCols) {
		return keys
	}
	all := slices.Repeat(keys, columns)
	for i := range all {
		all[i].By = literal(i + 1).Placed(keys[0].By)
	}
	return all
}

// keysOfResult binds the ORDER BY of a query that is no SELECT, and returns its keys as columns.
func (b *binder) keysOfResult(q *syntax.Query, s scope) (relation, []syntax.Key) {
	keys := slices.Clone(withAll(q.OrderBy, len(s.columns)))
	f := s.flattener(s.relation, s.lookup)
	for i, key := range keys {
		column := position(key.By, len(s.columns))
		if column < 0 {
			column = positionInBranches(q, key.By, s.columns)
		}
		if column >= 0 {
			keys[i].By = ref(s.columns[column].as).Placed(key.By)
			continue
		}
		refuseRowSets(key.By, "the ORDER BY of a whole result")
		value := f.flatten(s.resolve(key.By))
		var names []string
		f.rows, names = b.derive(key.By, f.rows, value)
		keys[i].By = ref(names[0]).Placed(key.By)
	}
	return f.rows, keys
}

// positionInBranches finds a key that is no column of a set operation among what its branches select.
func positionInBranches(q *syntax.Query, key *node, columns []column) int {
	if _, isColumn := find(key, columns, ""); isColumn && key.IsKind(syntax.Column) {
		return -1
	}
	switch {
	case q.Inner != nil:
		return positionInBranches(q.Inner, key, columns)
	case q.Set != nil && !q.Set.ByName:
		if i := positionInBranches(q.Set.Left, key, columns); i >= 0 {
			return i
		}
		return positionInBranches(q.Set.Right, key, columns)
	case q.Select == nil || slices.ContainsFunc(q.Select.Items, isStar):
		return -1
	}
	return slices.IndexFunc(q.Select.Items, func(item syntax.Item) bool {
		return syntax.Equal(item.Unalias(), key) || key.IsKind(syntax.Column) && sameName(wrap(item.Node).Name(), key.Text)
	})
}

// values binds VALUES as a list for each column, since a list's items agree on a type.
func (b *binder) values(q *syntax.Query, c *correlation, with *commonTables) relation {
	s := scope{binder: b, relation: from{binder: b}.tables(q.At, c), outer: c, with: with}
	f := s.flattener(s.relation, s.lookup)
	lists := make([]*node, len(q.Values[0]))
	for i := range lists {
		items := mapped(q.Values, func(row []*node) *node {
			refuseRowSets(row[i], "VALUES")
			return f.flatten(s.resolve(row[i]))
		})
		list := syntax.Op(syntax.ListValue, items...).Placed(q.Values[0][i])
		lists[i] = syntax.New(syntax.Alias, "col"+strconv.Itoa(i), syntax.Op(syntax.Unnest, list).Placed(list))
	}
	r, names := b.derive(q.At, f.rows, lists...)
	r.single = len(q.Values) == 1
	for i, name := range names {
		r.columns = append(r.columns, column{name: lists[i].Text, as: name})
	}
	return r
}

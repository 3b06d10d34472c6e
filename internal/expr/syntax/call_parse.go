package syntax

import "strings"

// acceptPair moves past two words if both are next. Neither is reserved, so one alone may be a column.
func (p *parser) acceptPair(first, second string) bool {
	found := p.token.is(first) && p.peek().is(second)
	if found {
		p.next()
		p.next()
	}
	return found
}

// callArguments reads from after a function's opening parenthesis to the end of its clauses.
func (p *parser) callArguments(name string) *Node {
	var n *Node
	switch {
	case name == "count" && p.token.is("*", ")"):
		n = Op(name, p.at(p.token.pos, New(AllCols, "*")))
		p.accept("*")
	case p.token.is("order") && p.peek().is("by"):
		n = Function(name, nil)
	default:
		distinct := (p.statement == nil || !p.accept("all")) && p.accept("distinct")
		n = Function(name, p.expressions(nil))
		n.Distinct = distinct && n.Kind == Call
	}
	keys := p.orderBy()
	switch {
	case p.accept("ignore"):
		p.expect("nulls")
		n = IgnoringNulls(n)
	case picksRow(name) && p.accept("respect"):
		p.expect("nulls")
	}
	p.expect(")")
	if p.statement != nil && keys == nil && p.acceptPair("within", "group") {
		n, keys = p.withinGroup(n)
	}
	condition, window := p.filter(), p.over()
	if keys == nil && condition == nil && window == nil {
		return n
	}
	return Amend(n, func(parts *Parts) { parts.OrderBy, parts.Filter, parts.Over = keys, condition, window })
}

// withinGroup reads the (ORDER BY ...) after WITHIN GROUP. It returns the plain call that means the same, and its order.
func (p *parser) withinGroup(call *Node) (*Node, []Key) {
	pos := p.token.pos
	p.expect("(")
	keys := p.orderBy()
	p.expect(")")
	kind, isPercentile := strings.CutPrefix(call.Text, "percentile_")
	switch {
	case keys != nil && (call.Is("listagg") || call.Is("string_agg")):
	case len(keys) == 1 && call.Is("mode") && len(call.Args) == 0:
		call = Op("mode", keys[0].By)
	case len(keys) == 1 && isPercentile && !keys[0].Descending:
		return Op("quantile_"+kind, append([]*Node{keys[0].By}, call.Args...)...), nil
	default:
		p.failAt(pos, "WITHIN GROUP is supported only for string_agg, for mode, and for percentile_cont and percentile_disc in ascending order")
	}
	return call, keys
}

func (p *parser) filter() *Node {
	if !p.acceptPair("filter", "(") {
		return nil
	}
	p.accept("where")
	condition := p.expression(precOr)
	p.expect(")")
	return condition
}

// orderBy reads ORDER BY and its keys, if they are next.
func (p *parser) orderBy() (keys []Key) {
	for more := p.acceptPair("order", "by"); more; more = p.accept(",") {
		var key Key
		if p.statement != nil && p.token.is("all") {
			key.By = p.at(p.next().pos, New(AllCols, "*"))
		} else {
			key.By = p.expression(precOr)
		}
		key.Descending = !p.accept("asc") && p.accept("desc")
		if p.accept("nulls") {
			key.NullsFirst = p.token.is("first")
			if !p.accept("first", "last") {
				p.unexpected("FIRST or LAST")
			}
		}
		keys = append(keys, key)
	}
	return keys
}

func (p *parser) over() *Over {
	if !p.accept("over") {
		return nil
	}
	if p.statement != nil && !p.token.is("(") {
		return &Over{Base: p.windowName()}
	}
	p.expect("(")
	return p.window()
}

func (p *parser) windowName() *Node {
	name := p.identifier()
	return p.at(name.Pos, New(String, name.Text))
}

// window reads a window, up to and including its closing parenthesis.
func (p *parser) window() *Over {
	var window Over
	if p.statement != nil && p.atIdentifier() && !p.token.is("partition", Rows, Range, Groups) {
		window.Base = p.windowName()
	}
	for more := p.acceptPair("partition", "by"); more; more = p.accept(",") {
		window.PartitionBy = append(window.PartitionBy, p.expression(precOr))
	}
	window.OrderBy = p.orderBy()
	if p.token.is(Rows, Range, Groups) {
		window.Frame, window.Exclude = p.frame(), p.exclusion()
	}
	if !p.accept(")") {
		p.unexpected(`PARTITION BY, ORDER BY and a frame, in that order, and then ")"`)
	}
	return &window
}

func (p *parser) frame() *Node {
	unit := p.next()
	between := p.accept("between")
	start, end := p.edge(), New(Clause, CurrentRow)
	if between {
		p.expect("and")
		end = p.edge()
	}
	return p.at(unit.pos, NewFrame(strings.ToUpper(unit.text), start, end))
}

func (p *parser) edge() *Node {
	switch {
	case p.acceptPair("unbounded", "preceding"):
		return New(Clause, UnboundedPreceding)
	case p.acceptPair("unbounded", "following"):
		return New(Clause, UnboundedFollowing)
	case p.acceptPair("current", "row"):
		return New(Clause, CurrentRow)
	}
	offset := p.expression(precConcat)
	if !p.token.is(Preceding, Following) {
		p.unexpected("PRECEDING or FOLLOWING")
	}
	return New(Clause, strings.ToUpper(p.next().text), offset)
}

func (p *parser) exclusion() string {
	switch {
	case !p.accept("exclude"), p.acceptPair("no", "others"):
	case p.acceptPair("current", "row"):
		return ExcludeCurrentRow
	case p.accept("group"):
		return ExcludeGroup
	case p.accept("ties"):
		return ExcludeTies
	default:
		p.unexpected("CURRENT ROW, GROUP, TIES or NO OTHERS")
	}
	return ""
}

package typed

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// choices are the operators that pick one of their arguments for each row.
func choices() map[string]function {
	const value, flat = anything, vector.Flat | vector.Null
	return map[string]function{
		"case": {params: takes(value, value), variadic: true, bind: site.searchedCase},
		"if":   {params: takes(value, value, value), bind: site.searchedCase},
		"case_of": {params: takes(value, value, value), variadic: true, bind: func(s site, args []*Node) *Node {
			for i := 1; i+1 < len(args); i += 2 {
				args[i] = s.compare("=", args[0], args[i])
			}
			return s.cases(args[1:])
		}},
		"nullif": {params: takes(value, value), compares: true, bind: func(s site, args []*Node) *Node {
			return s.cases([]*Node{s.compare("=", args[0], args[1]), nullOf(args[0].Type), args[0]})
		}},
		"coalesce": {params: takes(value), variadic: true, bind: site.coalesce},
		"ifnull":   {params: takes(value, value), bind: site.coalesce},
		"greatest": {params: takes(flat), variadic: true, bind: func(s site, args []*Node) *Node { return s.extreme(args, 1) }},
		"least":    {params: takes(flat), variadic: true, bind: func(s site, args []*Node) *Node { return s.extreme(args, -1) }},
	}
}

// A picker gathers a result from the rows of several vectors.
type picker struct {
	*frame
	branches []branch
	picks    []int32 // for each valid row, its branch, once numberPicks has run
	valid    []uint64
	failed   faults
}

// A branch is a vector, or a constant, which is not worth repeating for every row.
type branch struct {
	*vector.Vector
	value vector.Value
	rows  []uint64 // that take it
}

func (p branch) at(row int) vector.Value {
	if p.Vector == nil {
		return p.value
	}
	return p.Value(row)
}

func (f *frame) newPicker() *picker {
	return &picker{frame: f, valid: f.Zeros(f.rows)}
}

// add evaluates n for the given rows, and takes it for those where it has a value, to which it may narrow them.
func (p *picker) add(n *Node, rows []uint64) {
	from := branch{}
	switch {
	case n.isNull():
		return
	case n.isConst():
		from.value = n.value
	default:
		var failed faults
		from.Vector, failed = p.eval(n, rows)
		kernel.And(rows, from.Valid)
		p.failed = append(p.failed, failed...)
	}
	from.rows = p.Copy(rows)
	p.branches = append(p.branches, from)
	vector.Or(p.valid, rows)
}

func (p *picker) numberPicks() {
	numbers := make([]source[int32], len(p.branches))
	for i, from := range p.branches {
		numbers[i] = source[int32]{value: int32(i), rows: from.rows}
	}
	p.picks = blend(p, numbers)
}

func (p *picker) result(n *Node) (*vector.Vector, faults) {
	out := &vector.Vector{Len: p.rows, Valid: p.without(p.valid, p.failed)}
	isWide := func(p branch) bool { return !p.value.Exact.IsInt64() || p.Vector != nil && p.Wide != nil }
	switch {
	case n.family == vector.Bool:
		out.Bits = p.Zeros(p.rows)
		for _, from := range p.branches {
			if from.Vector != nil {
				vector.Or(out.Bits, p.both(from.rows, from.Bits))
			} else if from.value == vector.Boolean(true) {
				vector.Or(out.Bits, from.rows)
			}
		}
	case n.family == vector.Float:
		out.Floats = gather(p, func(v *vector.Vector) []float64 { return v.Floats }, func(v vector.Value) float64 { return v.Float })
	case n.family.Is(vector.Exact) && !slices.ContainsFunc(p.branches, isWide):
		out.Ints = gather(p, func(v *vector.Vector) []int64 { return v.Ints }, func(v vector.Value) int64 { return v.Exact.Clamp() })
	default:
		out = p.byPicks(n, out)
	}
	return out, p.failed
}

// byPicks is result for the values that are not of one word.
func (p *picker) byPicks(n *Node, out *vector.Vector) *vector.Vector {
	p.numberPicks()
	switch count := len(p.branches); {
	case n.family == vector.Other:
		p.nestedResult(n, out)
	case !n.family.Is(vector.Bytes):
		return vector.Build(&p.Scratch, n.family, p.rows, out.Valid, func(i int) vector.Value { return p.branches[p.picks[i]].at(i) })
	case count > 0 && !slices.ContainsFunc(p.branches, func(from branch) bool { return from.Vector != nil }):
		labels := vector.Build(&p.Scratch, n.family, count, p.Filled(count, true), func(i int) vector.Value { return p.branches[i].value })
		return vector.Coded(&p.Scratch, labels, p.picks, out.Valid)
	default:
		out.FillText(&p.Scratch, 24*p.rows, func(dst []byte, i int) []byte {
			if from := &p.branches[p.picks[i]]; from.Vector != nil {
				return append(dst, from.Text(i)...)
			}
			return append(dst, p.branches[p.picks[i]].value.Text...)
		})
	}
	return out
}

// A source is the numbers of a branch: a value for each row, or else one for all.
type source[T any] struct {
	values []T
	value  T
	rows   []uint64
}

// gather copies the picked numbers.
func gather[T any](p *picker, ofVector func(*vector.Vector) []T, ofConstant func(vector.Value) T) []T {
	sources := make([]source[T], len(p.branches))
	for i, from := range p.branches {
		sources[i] = source[T]{value: ofConstant(from.value), rows: from.rows}
		if from.Vector != nil {
			sources[i].values = ofVector(from.Vector)
		}
	}
	return blend(p, sources)
}

// blend copies the source that has the most rows whole, and then the rows of the others.
func blend[T any](p *picker, sources []source[T]) []T {
	out := vector.Alloc[T](&p.Scratch, p.rows)
	slices.SortFunc(sources, func(a, b source[T]) int { return kernel.Count(b.rows) - kernel.Count(a.rows) })
	for k, from := range sources {
		switch {
		case k == 0 && from.values != nil:
			copy(out, from.values)
		case k == 0:
			vector.Fill(out, from.value)
		case from.values != nil:
			for i := range vector.Rows(from.rows) {
				out[i] = from.values[i]
			}
		default:
			for i := range vector.Rows(from.rows) {
				out[i] = from.value
			}
		}
	}
	return out
}

func (s site) searchedCase(args []*Node) *Node {
	for i := 0; i+1 < len(args); i += 2 {
		args[i] = s.boolean(s.at.Args[i], args[i])
	}
	return s.cases(args)
}

// cases takes pairs of condition and result, and then perhaps the result for the other rows.
func (s site) cases(args []*Node) *Node {
	if last := len(args) - 1; last%2 == 0 {
		args = append(args[:last:last], truth(true), args[last])
	}
	var results []*Node
	for i := 1; i < len(args); i += 2 {
		results = append(results, args[i])
	}
	isJSON := areJSON(results)
	for i, result := range s.unify(results) {
		args[2*i+1] = result
	}
	return s.step(Node{Type: args[1].Type, args: args, lenient: evalCases, bounds: func(args []span) (sp span) {
		for arm := range slices.Chunk(args, 2) {
			sp.fails = sp.fails || arm[0].fails
			if arm[0].can(true) {
				sp.merge(arm[1])
				if !arm[0].can(false) && !arm[0].null {
					return sp
				}
			}
		}
		sp.null = true
		return sp
	}}).markedJSON(isJSON)
}

func evalCases(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
	p, open, hit := f.newPicker(), f.Copy(need), f.Copy(need)
	for arm := range slices.Chunk(n.args, 2) {
		copy(hit, open)
		failed := f.match(arm[0], hit)
		vector.AndNot(open, hit)
		p.failed = append(p.failed, failed...)
		if vector.Any(hit) {
			p.add(arm[1], hit)
		}
	}
	return p.result(n)
}

func (s site) coalesce(args []*Node) *Node {
	isJSON := areJSON(args)
	args = s.unify(args)
	return s.step(Node{Type: args[0].Type, args: args, lenient: evalCoalesce, bounds: func(args []span) (sp span) {
		for _, arg := range args {
			sp.merge(arg)
			if !arg.null {
				sp.null = false
				break
			}
		}
		return sp
	}}).markedJSON(isJSON)
}

func evalCoalesce(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
	p := f.newPicker()
	for _, arg := range n.args {
		open := f.without(need, p.failed)
		vector.AndNot(open, p.valid)
		if !vector.Any(open) {
			break
		}
		p.add(arg, open)
	}
	return p.result(n)
}

// extreme is greatest or least, which skip nulls.
func (s site) extreme(args []*Node, sign int) *Node {
	args = s.unify(args)
	return s.step(Node{Type: args[0].Type, args: args,
		bounds: func(args []span) (sp span) {
			for _, arg := range args {
				sp.merge(arg)
			}
			return sp
		},
		lenient: func(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
			p := f.newPicker()
			for _, arg := range n.args {
				v, failed := f.eval(arg, need)
				rows := f.both(need, v.Valid)
				vector.Or(p.valid, rows)
				for _, rival := range p.branches {
					contested := f.both(rows, rival.rows)
					vector.AndNot(rows, contested)
					keepBeyond(contested, v, rival.Vector, sign)
					vector.Or(rows, contested)
					vector.AndNot(rival.rows, contested)
				}
				p.branches, p.failed = append(p.branches, branch{Vector: v, rows: rows}), append(p.failed, failed...)
			}
			return p.result(n)
		}})
}

// keepBeyond keeps the rows where x compares to y as the sign says.
func keepBeyond(rows []uint64, x, y *vector.Vector, sign int) {
	if sign > 0 {
		x, y = y, x
	}
	switch {
	case x.Ints != nil && y.Ints != nil:
		keepRelated(rows, below, x.Ints, y.Ints)
	case x.Floats != nil:
		vector.Keep(rows, func(i int) bool { return cmp.Less(-y.Floats[i], -x.Floats[i]) })
	default:
		vector.Keep(rows, func(i int) bool { return vector.Compare(x.Value(i), y.Value(i)) < 0 })
	}
}

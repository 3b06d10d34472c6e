package typed

import (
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
	picks    []int32 // for each valid row, its branch
	valid    []uint64
	failed   faults
}

// A branch is a vector, or a constant, which is not worth repeating for every row.
type branch struct {
	*vector.Vector
	value vector.Value
}

func (p branch) at(row int) vector.Value {
	if p.Vector == nil {
		return p.value
	}
	return p.Value(row)
}

func (f *frame) newPicker() *picker {
	return &picker{frame: f, picks: vector.Alloc[int32](&f.Scratch, f.rows), valid: f.Zeros(f.rows)}
}

// addBranch evaluates n for the given rows, and narrows them to those where it has a value.
func (p *picker) addBranch(n *Node, rows []uint64) {
	switch {
	case n.isNull():
		clear(rows)
	case n.isConst():
		p.branches = append(p.branches, branch{value: n.value})
	default:
		v, failed := p.eval(n, rows)
		kernel.And(rows, v.Valid)
		p.branches, p.failed = append(p.branches, branch{Vector: v}), append(p.failed, failed...)
	}
}

// pick takes the last branch for the given rows.
func (p *picker) pick(rows []uint64) {
	vector.Or(p.valid, rows)
	for i := range vector.Rows(rows) {
		p.picks[i] = int32(len(p.branches) - 1)
	}
}

func (p *picker) result(n *Node) (*vector.Vector, faults) {
	out := &vector.Vector{Len: p.rows, Valid: p.without(p.valid, p.failed)}
	isWide := func(p branch) bool { return !p.value.Exact.IsInt64() || p.Vector != nil && p.Wide != nil }
	switch {
	case n.family == vector.Other:
		p.nestedResult(n, out)
	case n.family == vector.Float:
		out.Floats = gather(p, func(v *vector.Vector) []float64 { return v.Floats }, func(v vector.Value) float64 { return v.Float })
	case n.family.Is(vector.Exact) && !slices.ContainsFunc(p.branches, isWide):
		out.Ints = gather(p, func(v *vector.Vector) []int64 { return v.Ints }, func(v vector.Value) int64 { return v.Exact.Clamp() })
	case n.family.Is(vector.Bytes):
		out.FillText(&p.Scratch, 24*p.rows, func(dst []byte, i int) []byte {
			if from := &p.branches[p.picks[i]]; from.Vector != nil {
				return append(dst, from.Text(i)...)
			}
			return append(dst, p.branches[p.picks[i]].value.Text...)
		})
	default:
		out = vector.Build(&p.Scratch, n.family, p.rows, out.Valid, func(i int) vector.Value { return p.branches[p.picks[i]].at(i) })
	}
	return out, p.failed
}

// gather copies the picked numbers. A constant is a slice of one, whose mask turns every row into 0.
func gather[T any](p *picker, ofVector func(*vector.Vector) []T, ofConstant func(vector.Value) T) []T {
	sources, masks := make([][]T, len(p.branches)), make([]int, len(p.branches))
	for i, from := range p.branches {
		sources[i] = []T{ofConstant(from.value)}
		if from.Vector != nil {
			sources[i], masks[i] = ofVector(from.Vector), -1
		}
	}
	out := vector.Alloc[T](&p.Scratch, p.rows)
	for i := range vector.Rows(p.valid) {
		out[i] = sources[p.picks[i]][i&masks[p.picks[i]]]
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
			p.addBranch(arm[1], hit)
			p.pick(hit)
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
		p.addBranch(arg, open)
		p.pick(open)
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
				better := f.Copy(need)
				p.addBranch(arg, better)
				vector.Keep(better, func(i int) bool {
					return !vector.Has(p.valid, i) || vector.Compare(p.branches[len(p.branches)-1].at(i), p.branches[p.picks[i]].at(i)) == sign
				})
				p.pick(better)
			}
			return p.result(n)
		}})
}

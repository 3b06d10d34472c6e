package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
)

// A route says how to make the columns that a task needs, in the dataset's types, from a file.
type route struct {
	request *arrow.Schema // what to read
	target  *arrow.Schema // the projection's inputs, and then what only the filter needs
	inputs  *arrow.Schema // the first part of target
	from    []supply      // for each column of target
	coded   []string      // the columns to request as codes
	numbers bool          // the row column is needed
}

type supply struct {
	kind  supplyKind
	index int  // in request
	coded bool // for a constant
}

type supplyKind uint8

const (
	asStored supplyKind = iota
	converted
	constant // a key, or null for a missing column
	rowNumber
)

// routeFor returns the route of a task that must itself apply the filter rest.
func (l *layout) routeFor(p *projection, rest *expr.Bound) *route {
	if rest == nil {
		return l.route
	}
	var key []byte
	for _, path := range binding.Leaves(rest) {
		for _, name := range path {
			key = append(append(key, name...), 0)
		}
		key = append(key, 1)
	}
	r, ok := l.routes.Load(string(key))
	if !ok {
		r, _ = l.routes.LoadOrStore(string(key), l.newRoute(p, rest))
	}
	return r.(*route)
}

func (l *layout) newRoute(p *projection, rest *expr.Bound) *route {
	paths, names := slices.Clone(p.paths), slices.Clone(p.inputs)
	for _, path := range rest.Columns() {
		paths = append(paths, path)
		if !slices.Contains(names, path[0]) {
			names = append(names, path[0])
		}
	}
	if l.readsLeaves {
		paths = slices.Concat(p.leaves, binding.Leaves(rest))
	}
	dataset, stored := column.Prune(l.dataset, paths), l.stored
	if l.pushdown {
		for i, path := range paths {
			paths[i] = l.storedPath(path)
		}
		stored = column.Prune(stored, paths)
	}
	r := new(route)
	target, request := make([]arrow.Field, 0, len(names)), make([]arrow.Field, 0, len(names))
	for _, name := range names {
		field := dataset.Field(dataset.FieldIndices(name)[0])
		s := supply{index: len(request)}
		switch found := stored.FieldIndices(l.spellings.Of(name)); {
		case l.numbersRows(name):
			s.kind, r.numbers = rowNumber, true
		case l.supplies(name) || len(found) == 0:
			s.kind, s.coded = constant, field.Type.ID() == arrow.STRING && p.coded[name]
		default:
			request = append(request, stored.Field(found[0]))
			if request[s.index].Name != name || !column.SameType(request[s.index].Type, field.Type) {
				s.kind = converted
			} else if p.coded[name] {
				r.coded = append(r.coded, name)
			}
		}
		target, r.from = append(target, field), append(r.from, s)
	}
	r.inputs = p.schema
	if !p.identity {
		r.inputs = arrow.NewSchema(target[:len(p.inputs)], nil)
	}
	r.target = r.inputs
	if len(target) > len(p.inputs) {
		r.target = arrow.NewSchema(target, nil)
	}
	// Where the file's batches will do as they are, they are asked for in the very schema wanted.
	r.request = r.target
	if slices.ContainsFunc(r.from, func(s supply) bool { return s.kind != asStored }) {
		r.request = arrow.NewSchema(request, nil)
	}
	return r
}

package scanner

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/drift"
	"github.com/dsscan/dsscan/internal/expr/binding"
)

// A layout relates the dataset's columns to those of a file. Files that are alike share one.
type layout struct {
	dataset, stored *arrow.Schema
	sample          *fragment.Fragment // one that has this layout, for the names of its keys
	pushdown        bool
	missing         map[string]any // nil for each column that the file lacks
	faithful        bool           // each of the other columns is a key, or is stored in the dataset's type
	route           *route         // for a task whose whole filter the file applies

	routes sync.Map // for other tasks, by the columns that the rest of their filter needs
}

// layoutCache holds the latest few, since the files of a dataset are of few kinds.
type layoutCache struct{ latest atomic.Pointer[[]*layout] }

func (sc *scan) layoutOf(f *fragment.Fragment, stored *arrow.Schema, pushdown bool) *layout {
	var latest []*layout
	if p := sc.layouts.latest.Load(); p != nil {
		latest = *p
	}
	for _, l := range latest {
		if l.pushdown == pushdown && sameKeyNames(l.sample, f) && drift.SameColumns(l.stored, stored) {
			return l
		}
	}
	l := &layout{dataset: sc.listing.Schema, stored: stored, sample: f, pushdown: pushdown, faithful: f.RowColumn == ""}
	for _, field := range l.dataset.Fields() {
		switch t := drift.TypeAt(stored, []string{field.Name}); {
		case l.supplies(field.Name):
		case t == nil:
			if l.missing == nil {
				l.missing = map[string]any{}
			}
			l.missing[field.Name] = nil
		case !drift.SameType(t, field.Type):
			l.faithful = false
		}
	}
	l.route = l.newRoute(sc.projection, nil)
	sc.layouts.latest.Store(new(append([]*layout{l}, latest[:min(len(latest), 7)]...)))
	return l
}

func sameKeyNames(a, b *fragment.Fragment) bool {
	for name := range a.Keys {
		if _, ok := b.Keys[name]; !ok {
			return false
		}
	}
	return len(a.Keys) == len(b.Keys) && a.RowColumn == b.RowColumn
}

// supplies reports whether the column comes from the fragment, and not from its file.
func (l *layout) supplies(name string) bool {
	_, isKey := l.sample.Keys[name]
	return isKey || l.numbersRows(name)
}

func (l *layout) numbersRows(name string) bool { return name != "" && name == l.sample.RowColumn }

// isStoredAsIs reports whether the file has a column or field with the type that the dataset gives it.
func (l *layout) isStoredAsIs(path expr.Path) bool {
	t := drift.TypeAt(l.stored, path)
	return t != nil && !l.supplies(path[0]) && drift.SameType(t, drift.TypeAt(l.dataset, path))
}

// sharesFacts reports whether the file's statistics of a column hold for its converted values too.
func (l *layout) sharesFacts(path expr.Path) bool {
	if l.faithful || l.isStoredAsIs(path) {
		return true
	}
	from, to := drift.TypeAt(l.stored, path), drift.TypeAt(l.dataset, path)
	if from == nil || to == nil {
		return false
	}
	from, to = column.Decoded(from), column.Decoded(to)
	if arrow.IsSignedInteger(from.ID()) && arrow.IsSignedInteger(to.ID()) {
		return column.Width(from) <= column.Width(to)
	}
	isText := func(t arrow.DataType) bool { return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING }
	return isText(from) && isText(to)
}

// split divides a filter that names no key and no missing column into what the file can apply and
// the rest. The conditions that can fail go last, so that rows that others rule out raise no error.
func (l *layout) split(filter *expr.Bound) (pushed, rest *expr.Bound) {
	switch {
	case filter == nil || l.pushdown && l.faithful:
		return filter, nil
	case !l.pushdown:
		return nil, filter
	}
	var early, late []*expr.Bound
	whole := true
	for _, condition := range binding.Conjuncts(filter) {
		stored := !slices.ContainsFunc(condition.Columns(), func(path expr.Path) bool { return !l.isStoredAsIs(path) })
		if whole = whole && stored; stored && !binding.CanFail(condition) {
			early = append(early, condition)
		} else {
			late = append(late, condition)
		}
	}
	if whole {
		return filter, nil
	}
	return binding.AllOf(early...), binding.AllOf(late...)
}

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
	for _, path := range rest.Columns() {
		for _, name := range path {
			key = append(append(key, name...), 0)
		}
		key = append(key, 1)
	}
	r, ok := l.routes.Load(string(key))
	if !ok {
		r, _ = l.routes.LoadOrStore(string(key), l.newRoute(p, rest.Columns()))
	}
	return r.(*route)
}

func (l *layout) newRoute(p *projection, filtered []expr.Path) *route {
	paths, names := slices.Clone(p.paths), slices.Clone(p.inputs)
	for _, path := range filtered {
		if paths = append(paths, path); !slices.Contains(names, path[0]) {
			names = append(names, path[0])
		}
	}
	dataset, stored := column.Prune(l.dataset, paths), l.stored
	if l.pushdown {
		stored = column.Prune(stored, paths)
	}
	r := new(route)
	var target, request []arrow.Field
	for _, name := range names {
		field := dataset.Field(dataset.FieldIndices(name)[0])
		s := supply{index: len(request)}
		switch found := stored.FieldIndices(name); {
		case l.numbersRows(name):
			s.kind, r.numbers = rowNumber, true
		case l.supplies(name) || len(found) == 0:
			s.kind, s.coded = constant, field.Type.ID() == arrow.STRING && slices.Contains(p.coded, name)
		default:
			if request = append(request, stored.Field(found[0])); !drift.SameType(request[s.index].Type, field.Type) {
				s.kind = converted
			} else if slices.Contains(p.coded, name) {
				r.coded = append(r.coded, name)
			}
		}
		target, r.from = append(target, field), append(r.from, s)
	}
	r.inputs = p.schema
	if !p.identity {
		r.inputs = arrow.NewSchema(target[:len(p.inputs)], nil)
	}
	if r.target = r.inputs; len(target) > len(p.inputs) {
		r.target = arrow.NewSchema(target, nil)
	}
	// Where the file's batches will do as they are, they are asked for in the very schema wanted.
	if r.request = r.target; slices.ContainsFunc(r.from, func(s supply) bool { return s.kind != asStored }) {
		r.request = arrow.NewSchema(request, nil)
	}
	return r
}

package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// A layout relates the dataset's columns to those of a file. Files that are alike share one.
type layout struct {
	dataset, stored *arrow.Schema
	sample          *fragment.Fragment // one that has this layout, for the names of its keys
	pushdown        bool
	readsLeaves     bool
	spellings       column.Spellings // of the dataset's columns in the file
	missing         map[string]any   // nil for each column that the file lacks
	faithful        bool             // each of the other columns is a key, or is stored in the dataset's type
	route           *route           // for a task whose whole filter the file applies

	routes sync.Map // for other tasks, by the columns that the rest of their filter needs
}

// layoutCache holds the latest few, since the files of a dataset are of few kinds.
type layoutCache struct{ latest atomic.Pointer[[]*layout] }

func (ex *execution) layoutOf(f *fragment.Fragment, stored *arrow.Schema, file format.Pushdown) *layout {
	_, readsLeaves := file.(format.LeafReader)
	pushdown := file != nil
	var latest []*layout
	if p := ex.layouts.latest.Load(); p != nil {
		latest = *p
	}
	for _, l := range latest {
		if l.pushdown == pushdown && l.readsLeaves == readsLeaves && sameKeyNames(l.sample, f) && drift.SameColumns(l.stored, stored) {
			return l
		}
	}
	l := &layout{dataset: ex.listing.Schema, stored: stored, sample: f, pushdown: pushdown, readsLeaves: readsLeaves, faithful: f.RowColumn == ""}
	l.spellings = column.SpellingsIn(stored, l.dataset)
	for _, field := range l.dataset.Fields() {
		switch t := drift.TypeAt(stored, l.storedPath(expr.Path{field.Name})); {
		case l.supplies(field.Name):
		case t == nil:
			if l.missing == nil {
				l.missing = map[string]any{}
			}
			l.missing[field.Name] = nil
		case !column.SameType(t, field.Type) || !stored.HasField(field.Name):
			l.faithful = false
		}
	}
	l.route = l.newRoute(ex.projection, nil)
	ex.layouts.latest.Store(new(append([]*layout{l}, latest[:min(len(latest), 7)]...)))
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

// storedPath returns a path with its column as the file spells it.
func (l *layout) storedPath(path expr.Path) expr.Path {
	if name := l.spellings.Of(path[0]); name != path[0] {
		return slices.Concat(expr.Path{name}, path[1:])
	}
	return path
}

// isStoredAsIs reports whether the file has a column or field with the type that the dataset gives it.
func (l *layout) isStoredAsIs(path expr.Path) bool {
	t := drift.TypeAt(l.stored, path)
	return t != nil && !l.supplies(path[0]) && column.SameType(t, drift.TypeAt(l.dataset, path))
}

// sharesFacts reports whether the file's statistics of a column hold for its converted values too.
func (l *layout) sharesFacts(path expr.Path) bool {
	if l.faithful || l.isStoredAsIs(path) {
		return true
	}
	from, to := drift.TypeAt(l.stored, l.storedPath(path)), drift.TypeAt(l.dataset, path)
	return from != nil && to != nil && KeepsFacts(from, to)
}

// KeepsFacts reports whether facts of values in one type hold when they are read as another.
func KeepsFacts(from, to arrow.DataType) bool {
	if column.SameType(from, to) {
		return true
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
		whole = whole && stored
		if stored && !binding.CanFail(condition) {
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

package fragment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// Union returns the rows of each dataset in turn. Columns are matched by name and widened without
// loss; one that a dataset lacks is null there.
func Union(datasets ...Dataset) Dataset { return union(slices.Clone(datasets)) }

type union []Dataset

func (u union) Schema(ctx context.Context) (*arrow.Schema, error) {
	listing, err := u.Fragments(ctx, expr.Expr{})
	if err != nil {
		return nil, err
	}
	return listing.Schema, nil
}

func (u union) Fragments(ctx context.Context, filter expr.Expr) (*Listing, error) {
	draft, err := u.Draft(ctx, filter)
	if err != nil {
		return nil, err
	}
	return draft(ctx, Need{})
}

func (union) Is(ds Dataset) bool {
	_, is := ds.(union)
	return is
}

func (u union) Draft(ctx context.Context, filter expr.Expr) (_ Draft, err error) {
	drafts := make([]Draft, len(u))
	for i, ds := range u {
		if ds == nil {
			return nil, fmt.Errorf("dataset %d of the union is nil", i+1)
		}
		if drafts[i], err = DraftOf(ctx, ds, filter); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, need Need) (*Listing, error) { return u.settle(ctx, filter, drafts, need) }, nil
}

// settleEach shares a need among the drafts. Each gives the schema of at least one fragment.
func settleEach(ctx context.Context, drafts []Draft, need Need) (parts []*Listing, err error) {
	parts = make([]*Listing, len(drafts))
	for i, draft := range drafts {
		if parts[i], err = draft(ctx, need); err != nil {
			return nil, err
		}
		if need.Fragments > 0 {
			need.Fragments = max(1, need.Fragments-len(parts[i].Fragments))
		}
	}
	return parts, nil
}

func (u union) settle(ctx context.Context, filter expr.Expr, drafts []Draft, need Need) (*Listing, error) {
	parts, err := settleEach(ctx, drafts, need)
	if err != nil {
		return nil, err
	}
	schema, err := widen(parts)
	if err != nil {
		return nil, err
	}
	if filter.IsZero() {
		return concatenate(schema, parts)
	}
	// A name or a literal may mean one thing in a dataset and another in the union. So those that
	// differ from it are asked again, with only the conditions that mean the same.
	if bound, faulty := expr.BindFilter(filter, schema); faulty == nil {
		drafts = slices.Clone(drafts)
		for i, part := range parts {
			if part.Pruned != nil && !drift.SameColumns(part.Schema, schema) {
				if drafts[i], err = DraftOf(ctx, u[i], shared(bound, schema, part.Schema)); err != nil {
					return nil, err
				}
			}
		}
		if parts, err = settleEach(ctx, drafts, need); err != nil {
			return nil, err
		}
		if schema, err = widen(parts); err != nil {
			return nil, err
		}
	}
	return concatenate(schema, parts)
}

func widen(parts []*Listing) (*arrow.Schema, error) {
	var all drift.Unifier
	for i, part := range parts {
		origin := fmt.Sprintf("dataset %d", i+1)
		if len(part.Fragments) > 0 {
			origin += " (" + part.Fragments[0].Path + ")"
		}
		if err := all.Add(origin, part.Schema, nil); err != nil {
			return nil, err
		}
	}
	return all.Schema(), nil
}

// shared returns the conditions whose columns have one type in both schemas.
func shared(filter *expr.Bound, whole, part *arrow.Schema) expr.Expr {
	return binding.Expr(binding.AllOf(slices.DeleteFunc(slices.Clone(binding.Conjuncts(filter)), func(condition *expr.Bound) bool {
		return slices.ContainsFunc(condition.Columns(), func(path expr.Path) bool {
			t := drift.TypeAt(part, path)
			return t == nil || !column.SameType(t, drift.TypeAt(whole, path))
		})
	})...))
}

func concatenate(schema *arrow.Schema, parts []*Listing) (_ *Listing, err error) {
	whole := &Listing{Schema: schema}
	for i, part := range parts {
		whole.EmptySource = cmp.Or(whole.EmptySource, part.EmptySource)
		whole.Partial = whole.Partial || part.Partial
		if i == 0 {
			whole.Keys = slices.Clone(part.Keys)
		}
		whole.Keys = slices.DeleteFunc(whole.Keys, func(key string) bool { return !slices.Contains(part.Keys, key) })
		spellings := column.SpellingsIn(schema, part.Schema)
		for _, f := range part.Fragments {
			if f, err = withWidenedKeys(f, part.Schema, schema, spellings); err != nil {
				return nil, err
			}
			whole.Fragments = append(whole.Fragments, withoutWidenedStats(f, part.Schema, schema))
		}
		if part.Pruned != nil {
			whole.Pruned = func(ctx context.Context) ([]*Fragment, error) { return allPruned(ctx, parts) }
		}
	}
	return whole, nil
}

func withWidenedKeys(f *Fragment, from, to *arrow.Schema, spellings column.Spellings) (*Fragment, error) {
	widened := f
	for name, value := range f.Keys {
		old, wide := drift.TypeAt(from, []string{name}), drift.TypeAt(to, []string{spellings.Of(name)})
		if old == nil || column.SameType(old, wide) && spellings.Of(name) == name {
			continue
		}
		one := column.Constant(memory.DefaultAllocator, old, value, 1)
		converted, err := column.Convert(memory.DefaultAllocator, one, wide)
		one.Release()
		if err != nil {
			return nil, &format.Error{Path: f.Path, Column: name, Err: err}
		}
		if widened == f {
			widened = f.clone()
			widened.Keys = maps.Clone(f.Keys)
		}
		delete(widened.Keys, name)
		widened.Keys[spellings.Of(name)] = column.Value(converted, 0)
		converted.Release()
	}
	return widened, nil
}

// withoutWidenedStats drops the bounds that would mean something else in the union's types.
func withoutWidenedStats(f *Fragment, from, to *arrow.Schema) *Fragment {
	widens := func(c ColumnStats) bool {
		return !column.SameType(drift.TypeAt(from, c.Path), drift.TypeAt(to, c.Path))
	}
	stats := f.Stats
	if stats == nil || stats.Lookup == nil && !slices.ContainsFunc(stats.Columns, widens) {
		return f
	}
	f = f.clone()
	f.Stats = &Stats{Rows: stats.Rows, Columns: slices.DeleteFunc(slices.Clone(stats.Columns), widens)}
	if stats.Lookup != nil {
		f.Stats.Lookup = func(path expr.Path) expr.Facts {
			if drift.TypeAt(from, path) == nil || widens(ColumnStats{Path: path}) {
				return expr.Facts{MayNotFit: true}
			}
			return stats.Lookup(path)
		}
	}
	return f
}

// clone is for a copy that keeps its Open.
func (f *Fragment) clone() *Fragment {
	same := *f
	same.SetLocation(f.Location())
	return &same
}

func allPruned(ctx context.Context, parts []*Listing) (all []*Fragment, err error) {
	for _, part := range parts {
		if part.Pruned != nil {
			pruned, err := part.Pruned(ctx)
			if err != nil {
				return nil, err
			}
			all = append(all, pruned...)
		}
	}
	return all, nil
}

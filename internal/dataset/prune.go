package dataset

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// A selection is what a filter makes of the directories.
type selection struct {
	kept   []*dir // those that have files
	pruned []*dir // ruled out, and not descended into
	unlike []*dir // some of those, among which is one with the names of the keys of each
	seen   KeyTexts
}

// A judge returns the filter by which to prune a level of directories, and the types of its keys.
// A nil filter keeps them all.
type judge func(seen KeyTexts) (*expr.Bound, []arrow.Field)

func keepAll(KeyTexts) (*expr.Bound, []arrow.Field) { return nil, nil }

// walk lists the trees a level at a time, so that a key's type is inferred from all its
// directories before any of them is ruled out.
func (d *Dataset) walk(ctx context.Context, roots []*dir, judge judge) (sel selection, err error) {
	sel.seen = KeyTexts{}
	type siblings struct {
		dirs []*dir
		fan  *fan // may be nil
	}
	for level := []siblings{{dirs: roots}}; len(level) > 0; {
		for _, some := range level {
			if some.fan != nil {
				sel.seen.include(some.fan.key, some.fan.texts)
				continue
			}
			for _, in := range some.dirs {
				sel.seen.Add(in.ownKeys())
			}
		}
		filter, keys := judge(sel.seen)
		p := newPruner(&sel, filter, keys)
		for _, some := range level {
			if some.fan != nil {
				p.siftFan(some.fan, some.dirs)
			} else {
				p.sift(some.dirs)
			}
		}
		if err := d.listAll(ctx, p.kept); err != nil {
			return sel, err
		}
		level = nil
		for _, in := range p.kept {
			if len(in.files) > 0 {
				sel.kept = append(sel.kept, in)
			}
			if len(in.dirs) > 0 {
				level = append(level, siblings{in.dirs, d.fanOf(in)})
			}
		}
	}
	return sel, nil
}

// ownKeys returns the keys that the directory's parent lacks.
func (in *dir) ownKeys() []segment.Segment {
	if in.parent == nil {
		return in.keys
	}
	return in.keys[len(in.parent.keys):]
}

// descend offers visit the directories, a level at a time, and lists those that it accepts.
// If it is lenient, it passes over those that are no concern of a query that has ruled them out.
func (d *Dataset) descend(ctx context.Context, dirs []*dir, lenient bool, visit func(*dir) bool) error {
	for level := slices.Clone(dirs); len(level) > 0; {
		level = slices.DeleteFunc(level, func(in *dir) bool { return !visit(in) })
		err := pipeline.Each(ctx, d.fs.Requests(d.opts.Threads), len(level), func(ctx context.Context, _, i int) error {
			if err := d.list(ctx, level[i]); !lenient || !isNoConcern(err) {
				return err
			}
			return nil
		})
		if err != nil {
			return err
		}
		var next []*dir
		for _, in := range level {
			next = append(next, in.dirs...)
		}
		level = next
	}
	return nil
}

// isNoConcern reports whether a fault in a pruned directory is one that lasts. A passing one must
// fail the query, or it would change a type.
func isNoConcern(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrPermission, fs.ErrNotExist, ErrTableLog, ErrLayout}, func(kind error) bool { return errors.Is(err, kind) })
}

// A pruner divides a level of directories into those that it keeps, and those whose keys make the
// filter false for every row.
type pruner struct {
	sel    *selection
	filter *expr.Bound   // nil keeps them all
	keys   []arrow.Field // those that it uses
	kept   []*dir

	// Inner levels repeat their names, so verdicts are kept by the texts of the keys that matter.
	verdicts map[string]bool
	values   map[string]any
	texts    []byte
}

func newPruner(sel *selection, filter *expr.Bound, keys []arrow.Field) *pruner {
	columns := filter.Columns()
	keys = slices.DeleteFunc(slices.Clone(keys), func(key arrow.Field) bool {
		return !slices.ContainsFunc(columns, func(path expr.Path) bool { return path[0] == key.Name })
	})
	return &pruner{sel: sel, filter: filter, keys: keys, verdicts: map[string]bool{}, values: map[string]any{}}
}

func (p *pruner) sift(dirs []*dir) {
	for _, in := range dirs {
		if !p.rulesOut(in) {
			p.kept = append(p.kept, in)
			continue
		}
		p.sel.pruned = append(p.sel.pruned, in)
		sameName := func(a, b segment.Segment) bool { return a.Key == b.Key }
		if last := len(p.sel.unlike) - 1; last < 0 || !slices.EqualFunc(p.sel.unlike[last].keys, in.keys, sameName) {
			p.sel.unlike = append(p.sel.unlike, in)
		}
	}
}

func (p *pruner) rulesOut(in *dir) bool {
	if p.filter == nil || in.parent != nil && (len(in.keys) == len(in.parent.keys) || FieldNamed(p.keys, in.keys[len(in.keys)-1].Key) < 0) {
		return false // the filter learns nothing here that it did not know of the parent
	}
	p.texts = p.texts[:0]
	for _, field := range p.keys {
		if i := segment.Index(in.keys, field.Name); i >= 0 {
			p.texts = strconv.AppendBool(strconv.AppendQuote(p.texts, in.keys[i].Value), in.keys[i].Null)
		}
		p.texts = append(p.texts, ',')
	}
	never, known := p.verdicts[string(p.texts)]
	if !known {
		never = rulesOut(p.filter, p.keys, in, p.values)
		if len(p.verdicts) < maxVerdicts {
			p.verdicts[string(p.texts)] = never
		}
	}
	return never
}

const maxVerdicts = 1 << 10

// rulesOut uses values as scratch.
func rulesOut(filter *expr.Bound, keys []arrow.Field, in *dir, values map[string]any) bool {
	clear(values)
	for _, field := range keys {
		if i := segment.Index(in.keys, field.Name); i >= 0 {
			if value, err := segment.Value(in.keys[i], field.Type); err == nil { // else it fails if it has files
				values[field.Name] = value
			}
		}
	}
	verdict, _ := binding.GivenKeys(filter, values)
	return verdict == expr.Never
}

// guessingJudge prunes before any file is open, by the keys alone and the types that they seem to have.
func (d *Dataset) guessingJudge(filter expr.Expr) judge {
	if filter.IsZero() {
		return keepAll
	}
	return func(seen KeyTexts) (*expr.Bound, []arrow.Field) {
		if len(seen) == 0 {
			return nil, nil
		}
		var keys []arrow.Field
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			keys = append(keys, d.keyField(name, seen[name], nil, nil))
		}
		return binding.Partial(filter, arrow.NewSchema(keys, nil)), keys
	}
}

func judgeBy(filter expr.Expr, keys []arrow.Field) judge {
	bound := binding.Partial(filter, arrow.NewSchema(keys, nil))
	return func(KeyTexts) (*expr.Bound, []arrow.Field) { return bound, keys }
}

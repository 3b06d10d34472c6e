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
	for level := slices.Clone(roots); len(level) > 0; {
		for _, in := range level {
			sel.seen.Add(in.ownKeys())
		}
		if filter, keys := judge(sel.seen); filter != nil {
			level = prune(level, filter, keys, &sel.pruned)
		}
		if err := d.listAll(ctx, level); err != nil {
			return sel, err
		}
		var next []*dir
		for _, in := range level {
			if len(in.files) > 0 {
				sel.kept = append(sel.kept, in)
			}
			next = append(next, in.dirs...)
		}
		level = next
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

// prune moves the directories whose keys make the filter false for every row from level to pruned.
func prune(level []*dir, filter *expr.Bound, keys []arrow.Field, pruned *[]*dir) []*dir {
	columns := filter.Columns()
	keys = slices.DeleteFunc(slices.Clone(keys), func(key arrow.Field) bool {
		return !slices.ContainsFunc(columns, func(path expr.Path) bool { return path[0] == key.Name })
	})
	// Inner levels repeat their names, so verdicts are kept by the texts of the keys that matter.
	verdicts, values := map[string]bool{}, map[string]any{}
	var texts []byte
	return slices.DeleteFunc(level, func(in *dir) bool {
		if in.parent != nil && (len(in.keys) == len(in.parent.keys) || FieldNamed(keys, in.keys[len(in.keys)-1].Key) < 0) {
			return false // the filter learns nothing here that it did not know of the parent
		}
		texts = texts[:0]
		for _, field := range keys {
			if i := segment.Index(in.keys, field.Name); i >= 0 {
				texts = strconv.AppendBool(strconv.AppendQuote(texts, in.keys[i].Value), in.keys[i].Null)
			}
			texts = append(texts, ',')
		}
		never, known := verdicts[string(texts)]
		if !known {
			never = rulesOut(filter, keys, in, values)
			if len(verdicts) < maxVerdicts {
				verdicts[string(texts)] = never
			}
		}
		if never {
			*pruned = append(*pruned, in)
		}
		return never
	})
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

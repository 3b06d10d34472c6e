package dataset

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
)

// A draft is the files that one filter keeps, with their keys, before the schema is settled.
// It is made in the dataset's turn, and settled in its own.
type draft struct {
	*Dataset
	roots   []*dir
	filter  expr.Expr
	lenient bool         // see [fragment.Need]
	spent   *store.Meter // what it took to make; see [Dataset.metered]

	selection
	parts   []part // in scan order
	strays  []stray
	choices map[*source]choice
	all     []part // the parts before pruning, where every footer is to be read

	first   part          // the first part or, if none is kept, a pruned one
	stored  *arrow.Schema // first's
	keys    []arrow.Field
	pruning expr.Expr // the filter by which directories were ruled out

	inferred map[*file]format.File       // text files, whose types were found together
	families map[string]*fragment.Family // by the name of their format

	// These are made as they are needed.
	settling  turn
	bounds    boundsTable
	fragments []*fragment.Fragment
	unified   unified
	found     map[string][]arrow.Field // by a name that was looked for
	cautious  *draft
}

// newDraft prunes twice, since a kept file may record the types of the keys: first by the types
// that their names suggest, to find that file, and then by the settled ones.
func (d *Dataset) newDraft(ctx context.Context, roots []*dir, filter expr.Expr, lenient bool) (*draft, error) {
	dr := &draft{Dataset: d, roots: roots, filter: filter, lenient: lenient, settling: newTurn()}
	ctx, dr.spent = d.metered(ctx)
	guess := d.guessingJudge(filter)
	if d.readsEveryFooter() {
		guess = keepAll
	}
	sel, err := d.walk(ctx, roots, guess)
	if err == nil {
		err = dr.keep(ctx, sel)
	}
	if err == nil {
		err = dr.settleKeys(ctx)
	}
	if err != nil {
		return nil, err
	}
	if d.readsEveryFooter() {
		dr.all = dr.parts
	}
	d.lastKeys = append([]arrow.Field{}, dr.keys...)
	dr.filter = d.onKeys(filter)
	if dr.filter.IsZero() && len(dr.pruned) == 0 || d.opts.KeyClash == FileWins {
		return dr, nil
	}
	return dr, dr.prune(ctx)
}

func (d *Dataset) readsEveryFooter() bool {
	return d.opts.UnifySchemas && d.opts.Schema == nil || d.opts.KeyClash == FileWins
}

// keep finds the parts in the directories that a selection keeps.
func (dr *draft) keep(ctx context.Context, sel selection) error {
	dr.selection, dr.choices = sel, map[*source]choice{}
	if err := dr.peekAtPruned(ctx); err != nil {
		return err
	}
	return dr.classifyKept(ctx)
}

// settleKeys opens the first file, gives the keys their types, and puts the parts in order.
func (dr *draft) settleKeys(ctx context.Context) (err error) {
	parts := dr.parts
	if len(parts) == 0 {
		if parts, err = dr.firstReadable(ctx); err != nil {
			return err
		}
	}
	names, err := dr.keyNames(parts)
	if err == nil {
		err = dr.checkPrunedKeys(ctx, parts[0], names)
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		dr.keys = append(dr.keys, dr.keyField(name, dr.seen[name], nil, nil))
	}
	if err := arrange(parts, dr.keys); err != nil {
		return err
	}
	if err := dr.infer(ctx, parts); err != nil {
		return err
	}
	if err := dr.openFirst(ctx, parts); err != nil {
		return err
	}
	keys, err := dr.keyFields(ctx, names)
	if err != nil || slices.EqualFunc(keys, dr.keys, arrow.Field.Equal) {
		return err
	}
	dr.keys = keys
	return arrange(parts, keys)
}

// openFirst passes over what a filter on the file column rules out and, if it is lenient,
// over what cannot be read.
func (dr *draft) openFirst(ctx context.Context, parts []part) (unreadable error) {
	if wanted, _ := dr.byPath(parts); len(wanted) > 0 && !dr.readsEveryFooter() {
		parts = wanted
	}
	for _, p := range parts {
		opened, err := dr.describe(ctx, p)
		if err == nil {
			dr.first, dr.stored = p, opened.Schema()
			if Infers(p.format) {
				dr.inferred[p.file] = opened
			}
			return nil
		}
		unreadable = cmp.Or(unreadable, err)
		if !dr.lenient || ctx.Err() != nil {
			break
		}
	}
	return cmp.Or(ctx.Err(), error(firstFileError{unreadable}))
}

// A firstFileError is one that a lenient draft may get past.
type firstFileError struct{ error }

func (e firstFileError) Unwrap() error { return e.error }

// prune rules out directories by the keys in their settled types.
func (dr *draft) prune(ctx context.Context) error {
	dr.pruning = dr.onKeysAlone(cmp.Or(dr.opts.Schema, dr.stored))
	sel, err := dr.walk(ctx, dr.roots, judgeBy(dr.pruning, dr.keys))
	if err != nil {
		return err
	}
	if slices.Equal(sel.kept, dr.kept) {
		dr.selection = sel
		return nil
	}
	if err := dr.keep(ctx, sel); err != nil || len(dr.parts) == 0 {
		return err
	}
	if _, err := dr.keyNames(slices.Concat([]part{dr.first}, dr.parts)); err != nil {
		return err
	}
	if err := arrange(dr.parts, dr.keys); err != nil || dr.all != nil {
		return err
	}
	return dr.infer(ctx, dr.parts)
}

package hive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/internal/store"
)

// A draft is the dataset as it looks from one selection of directories.
type draft struct {
	selection
	parts   []part
	strays  []stray
	formats map[*source]choice
	keys    []arrow.Field
	schema  *arrow.Schema
	opened  map[*file]format.File
}

// maxRounds is far more than real datasets take, which is one or two.
const maxRounds = 5

// settle resolves a circle: the filter picks the first file, that file gives the schema, and the
// schema says what the filter means. It prunes by a guess, and then again until nothing changes.
func (d *Dataset) settle(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	sel, err := d.walk(ctx, d.roots, d.guessingJudge(filter))
	for round := 1; err == nil; round++ {
		var dr *draft
		if dr, err = d.draft(ctx, sel); err != nil {
			break
		}
		if filter.IsZero() || round > maxRounds {
			return d.listingOf(dr), nil
		}
		bound, faulty := expr.BindFilter(filter, dr.schema)
		if faulty != nil {
			return d.listingOf(dr), nil // the scanner reports it
		}
		sel, err = d.walk(ctx, d.roots, func([]*dir) (*expr.Bound, []arrow.Field) { return bound, dr.keys })
		if err == nil && slices.Equal(sel.kept, dr.kept) {
			dr.selection = sel
			return d.listingOf(dr), nil
		}
		if err == nil && round == maxRounds { // the files contradict each other, so leave pruning to the scanner
			sel, err = d.walk(ctx, d.roots, keepAll)
		}
	}
	return nil, err
}

func (d *Dataset) draft(ctx context.Context, sel selection) (dr *draft, err error) {
	dr = &draft{selection: sel, formats: map[*source]choice{}, opened: map[*file]format.File{}}
	if err := d.peekAtPruned(ctx, dr); err != nil {
		return nil, err
	}
	if err := d.classifyKept(ctx, dr); err != nil {
		return nil, err
	}
	seen := keyTexts{}
	for _, in := range sel.pruned {
		seen.add(in.keys)
	}
	witnesses := dr.parts
	if len(witnesses) == 0 {
		if witnesses, err = d.firstReadable(ctx, dr, seen); err != nil {
			return nil, err
		}
	}
	names, err := d.keyNames(witnesses)
	if err == nil {
		err = d.checkPrunedKeys(ctx, dr, witnesses[0], names)
	}
	if err != nil {
		return nil, err
	}
	for i, p := range witnesses {
		if i == 0 || p.leaf != witnesses[i-1].leaf {
			seen.add(p.leaf.keys)
		}
	}
	// The order of the files depends on the types of the keys, which the first file may change.
	var stored *arrow.Schema
	for range 2 {
		keys, err := d.keyFields(names, seen, stored)
		if err != nil {
			return nil, &format.Error{Path: witnesses[0].Path, Err: err}
		}
		if stored != nil && slices.EqualFunc(keys, dr.keys, arrow.Field.Equal) {
			break
		}
		dr.keys = keys
		if err := arrange(witnesses, keys); err != nil {
			return nil, err
		}
		if stored, err = d.storedSchema(ctx, dr, witnesses); err != nil {
			return nil, err
		}
	}
	dr.schema, err = d.fullSchema(stored, dr.keys, len(witnesses) > 1)
	return dr, err
}

// search visits the parts below some directories, in the order of their names and listing as little
// as it can, until visit reports that it has found what it wants.
func (d *Dataset) search(ctx context.Context, dr *draft, dirs []*dir, visit func(part) bool) (found bool, err error) {
	for _, in := range dirs {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if err := d.list(ctx, in); err != nil {
			return false, err
		}
		parts, _, err := d.classify(ctx, []*dir{in}, maps.Clone(dr.formats))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(parts, visit) {
			return true, nil
		}
		if found, err = d.search(ctx, dr, in.dirs, visit); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// firstReadable finds a pruned file to give the schema of an empty result.
func (d *Dataset) firstReadable(ctx context.Context, dr *draft, seen keyTexts) ([]part, error) {
	var witness part
	var unreadable error
	found, err := d.search(ctx, dr, dr.pruned, func(p part) bool {
		opened, err := d.open(ctx, p, nil)
		if err == nil {
			witness, dr.opened[p.file] = p, opened
		} else if unreadable == nil {
			unreadable = err
		}
		return err == nil
	})
	switch {
	case err != nil:
		return nil, err
	case found:
		for in := witness.leaf.parent; in != nil; in = in.parent {
			for _, sibling := range in.dirs {
				seen.add(sibling.keys)
			}
		}
		return []part{witness}, nil
	case unreadable != nil:
		return nil, unreadable
	}
	if empty := d.emptyTable(dr); empty != nil {
		return empty, nil
	}
	var paths []string
	for _, src := range d.sources[:min(3, len(d.sources))] {
		paths = append(paths, src.path)
	}
	if len(dr.strays) == 1 && len(paths) == 1 && dr.strays[0].Path == paths[0] && dr.strays[0].Message == emptyFile {
		return nil, fmt.Errorf("%s is empty: %w; with --schema, empty text is a table of no rows", paths[0], ErrNoFiles)
	}
	if len(dr.strays) > 0 {
		return nil, fmt.Errorf("%s: %w (%s)", strings.Join(paths, ", "), ErrNoFiles, dr.strays[0])
	}
	return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), ErrNoFiles)
}

// emptyTable returns an empty file that the user named, if it can stand for a table of no rows:
// it is JSON Lines, which has no header, or other text whose schema is given.
func (d *Dataset) emptyTable(dr *draft) []part {
	for _, in := range dr.kept {
		for _, f := range in.files {
			if !f.named || f.kind != store.Regular || f.Size > 0 {
				continue
			}
			if of := d.formatOfNamed(f); sameFormat(of, json.Format{}) || d.opts.Schema != nil && infers(of) {
				dr.strays = slices.DeleteFunc(dr.strays, func(s stray) bool { return s.Path == f.Path })
				return []part{{f, of, &leaf{dir: in}}}
			}
		}
	}
	return nil
}

// prunedByOtherKeys returns the pruned directories that have a key which is not among those given.
func (dr *draft) prunedByOtherKeys(names []string) (odd []*dir) {
	for _, in := range dr.pruned {
		if slices.ContainsFunc(in.keys, func(key segment.Segment) bool { return !slices.Contains(names, key.Key) }) {
			odd = append(odd, in)
		}
	}
	return odd
}

// peekAtPruned keeps a stray above the partitions from passing for the data when they are all
// pruned: if they hold Parquet, that is the format.
func (d *Dataset) peekAtPruned(ctx context.Context, dr *draft) error {
	if len(dr.pruned) == 0 || len(dr.kept) == 0 {
		return nil
	}
	deepest := slices.MaxFunc(dr.kept, func(a, b *dir) int { return len(a.keys) - len(b.keys) })
	_, err := d.search(ctx, dr, dr.prunedByOtherKeys(namesOf(deepest.keys)), func(p part) bool {
		if isParquet(p.format) {
			dr.formats[p.leaf.source] = choice{format: p.format}
		}
		return true
	})
	return err
}

// checkPrunedKeys fails if a file was ruled out by a key that the kept files lack.
func (d *Dataset) checkPrunedKeys(ctx context.Context, dr *draft, kept part, names []string) error {
	var other part
	found, err := d.search(ctx, dr, dr.prunedByOtherKeys(names), func(p part) bool { other = p; return true })
	if found {
		return keysDiffer(kept, other)
	}
	return err
}

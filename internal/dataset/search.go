package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// search visits the parts below some directories, in the order of their names and listing as little
// as it can, until visit reports that it has found what it wants.
func (dr *draft) search(ctx context.Context, dirs []*dir, visit func(part) bool) (found bool, err error) {
	for _, in := range dirs {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if err := dr.list(ctx, in); err != nil {
			return false, err
		}
		parts, _, err := dr.classify(ctx, []*dir{in}, maps.Clone(dr.choices))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(parts, visit) {
			return true, nil
		}
		if found, err = dr.search(ctx, in.dirs, visit); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// firstReadable finds a pruned file to give the schema of an empty result.
func (dr *draft) firstReadable(ctx context.Context) ([]part, error) {
	var witness part
	var unreadable error
	found, err := dr.search(ctx, dr.pruned, func(p part) bool {
		_, err := dr.describe(ctx, p)
		if err == nil {
			witness = p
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
				dr.seen.Add(sibling.keys)
			}
		}
		return []part{witness}, nil
	case unreadable != nil:
		return nil, unreadable
	}
	if empty := dr.emptyTable(); empty != nil {
		return empty, nil
	}
	if blank := dr.blankTable(); blank != nil {
		return blank, nil
	}
	var paths []string
	for _, src := range dr.sources[:min(3, len(dr.sources))] {
		paths = append(paths, src.path)
	}
	if len(dr.strays) == 1 && len(paths) == 1 && dr.strays[0].Path == paths[0] && dr.strays[0].Message == emptyFile {
		return nil, fmt.Errorf("%s is empty: %w; with %w, empty text is a table of no rows", paths[0], ErrNoFiles,
			remedy.New("hive.Options.Schema", "", ""))
	}
	if len(dr.strays) > 0 {
		return nil, fmt.Errorf("%s: %w (%s)", strings.Join(paths, ", "), ErrNoFiles, dr.strays[0])
	}
	return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), ErrNoFiles)
}

// emptyTable returns an empty file that the user named, if it can stand for a table of no rows:
// it is JSON Lines, which has no header, or other text whose schema is given, or is another dataset's.
func (dr *draft) emptyTable() []part {
	for _, in := range dr.kept {
		for _, f := range in.files {
			if !f.named || f.kind != store.Regular || f.Size > 0 {
				continue
			}
			if of := dr.formatOfNamed(f); sameFormat(of, json.Format{}) || (dr.opts.Schema != nil || dr.like != nil) && Infers(of) {
				dr.strays = slices.DeleteFunc(dr.strays, func(s stray) bool { return s.Path == f.Path })
				return []part{{f, of, &leaf{dir: in}}}
			}
		}
	}
	return nil
}

// prunedByOtherKeys returns the pruned directories that have a key which is not among those given.
func (dr *draft) prunedByOtherKeys(names []string) []*dir {
	isOdd := func(in *dir) bool {
		return slices.ContainsFunc(in.keys, func(key segment.Segment) bool { return !slices.Contains(names, key.Key) })
	}
	if !slices.ContainsFunc(dr.unlike, isOdd) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(dr.pruned), func(in *dir) bool { return !isOdd(in) })
}

// peekAtPruned keeps a stray above the partitions from passing for the data when they are all
// pruned: if they hold Parquet, that is the format.
func (dr *draft) peekAtPruned(ctx context.Context) error {
	if len(dr.pruned) == 0 || len(dr.kept) == 0 {
		return nil
	}
	deepest := slices.MaxFunc(dr.kept, func(a, b *dir) int { return len(a.keys) - len(b.keys) })
	_, err := dr.search(ctx, dr.prunedByOtherKeys(segment.Names(deepest.keys)), func(p part) bool {
		if IsParquet(p.format) {
			dr.choices[p.leaf.source] = choice{format: p.format}
		}
		return true
	})
	return err
}

// checkPrunedKeys fails if a file was ruled out by a key that the kept files lack.
func (dr *draft) checkPrunedKeys(ctx context.Context, kept part, names []string) error {
	var other part
	found, err := dr.search(ctx, dr.prunedByOtherKeys(names), func(p part) bool { other = p; return true })
	if found {
		return keysDiffer(kept, other)
	}
	return err
}

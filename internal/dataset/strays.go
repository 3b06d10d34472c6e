package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dsscan/dsscan/format"
)

// A stray is a file that is skipped, and the reason.
type stray = format.Notice

const emptyFile = "skipped: the file is empty"

// reportStrays names the first few.
func (d *Dataset) reportStrays(strays []stray) {
	const named = 10
	for _, s := range strays[:min(named, len(strays))] {
		d.notify(s)
	}
	if more := len(strays) - named; more > 0 {
		d.notify(format.Notice{Message: fmt.Sprintf("skipped %d more files that are empty or of another format", more)})
	}
}

// mostPeeks is how many pruned directories are listed to tell whether the kept files are strays.
// It is small, because a dataset of another format pays it in every query that prunes.
const mostPeeks = 16

// classifyKept finds the parts in the kept directories. Where none is Parquet they may all be strays,
// so the names in a few pruned directories have a say.
func (dr *draft) classifyKept(ctx context.Context) (err error) {
	formats := maps.Clone(dr.choices)
	dr.parts, dr.strays, err = dr.classify(ctx, dr.kept, formats)
	if err != nil && !errors.Is(err, ErrLayout) {
		return err
	}
	changed := false
	for _, src := range dr.sources {
		kept := formats[src]
		if dr.formats.forced != nil || IsParquet(kept.format) && kept.usual || kept.format == nil && err == nil {
			continue
		}
		peeks := mostPeeks
		if Infers(kept.format) && dr.opts.Schema == nil {
			// The sample needs them all in any case, and they are listed faster side by side.
			if err := dr.descend(ctx, dr.pruned, true, func(*dir) bool { return true }); err != nil {
				return err
			}
			peeks = math.MaxInt
		}
		if found := dr.prunedParquet(ctx, src, dr.pruned, peeks); found != nil {
			dr.choices[src], changed = choice{found, true}, true
		}
	}
	if changed {
		dr.parts, dr.strays, err = dr.classify(ctx, dr.kept, dr.choices)
	} else {
		dr.choices = formats
	}
	return err
}

// prunedParquet returns the Parquet format if it finds a file that is named so, in so many
// directories. It opens none.
func (d *Dataset) prunedParquet(ctx context.Context, src *source, pruned []*dir, peeks int) format.Format {
	stack := slices.DeleteFunc(slices.Clone(pruned), func(in *dir) bool { return in.source != src })
	slices.Reverse(stack)
	for ; peeks > 0 && len(stack) > 0; peeks-- {
		in := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if d.list(ctx, in) != nil {
			continue // the query does not need this directory
		}
		for _, f := range in.files {
			if f.hasContent() && !f.named && IsParquet(f.byName) {
				return f.byName
			}
		}
		for _, below := range slices.Backward(in.dirs) {
			stack = append(stack, below)
		}
	}
	return nil
}

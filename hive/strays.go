package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
// It is small, because a dataset of text pays it in every query that prunes.
const mostPeeks = 16

// classifyKept finds the parts in the kept directories. Where none is Parquet they may all be strays,
// so the names in a few pruned directories have a say.
func (d *Dataset) classifyKept(ctx context.Context, dr *draft) (err error) {
	formats := maps.Clone(dr.formats)
	dr.parts, dr.strays, err = d.classify(ctx, dr.kept, formats)
	if err != nil && !errors.Is(err, ErrLayout) {
		return err
	}
	changed := false
	for _, src := range d.sources {
		kept := formats[src]
		if d.formats.forced != nil || isParquet(kept.format) && kept.usual || kept.format == nil && err == nil {
			continue
		}
		if found := d.prunedParquet(ctx, src, dr.pruned); found != nil {
			dr.formats[src], changed = choice{found, true}, true
		}
	}
	if changed {
		dr.parts, dr.strays, err = d.classify(ctx, dr.kept, dr.formats)
	} else {
		dr.formats = formats
	}
	return err
}

// prunedParquet returns the Parquet format if it soon finds a file that is named so. It opens none.
func (d *Dataset) prunedParquet(ctx context.Context, src *source, pruned []*dir) format.Format {
	var next []*dir
	for _, in := range pruned {
		if in.source == src && len(next) < mostPeeks {
			next = append(next, in)
		}
	}
	for peeks := 0; peeks < mostPeeks && len(next) > 0; peeks++ {
		in := next[0]
		if next = next[1:]; d.list(ctx, in) != nil {
			continue // the query does not need this directory
		}
		for _, f := range in.files {
			if f.hasContent() && !f.named && isParquet(f.byName) {
				return f.byName
			}
		}
		next = slices.Concat(in.dirs, next)
	}
	return nil
}

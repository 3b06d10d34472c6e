package dataset

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
)

// The types of text come from a sample that no filter changes: all of a source up to sampleBytes,
// and otherwise as much from the starts of sampleFiles files.
const (
	sampleBytes = 64 << 20
	sampleFiles = 64
)

// infer opens the parts whose types come from their values, together, so that they agree.
func (dr *draft) infer(ctx context.Context, parts []part) error {
	dr.inferred = map[*file]format.File{}
	dr.families = map[string]*fragment.Family{}
	if dr.opts.Schema != nil {
		return nil
	}
	for _, f := range dr.formats.all {
		inferrer, ok := f.(format.Inferrer)
		own := ofFormat(parts, f)
		if !ok || len(own) == 0 {
			continue
		}
		pruned, err := dr.prunedParts(ctx, dr.pruned, dr.choices, true)
		if err != nil {
			return err
		}
		family, opts := dr.familyOf(f), dr.openOptions(dr.notify)
		if family.Like, err = dr.likeFields(ctx); err != nil {
			return err
		}
		opts.Like = family.Like
		sample, bytes := sampleBeside(own, ofFormat(pruned, f))
		family.SampleBytes, opts.SampleBytes = bytes, bytes
		for _, file := range sample {
			family.Sample, opts.Sample = append(family.Sample, file.Location(nil)), append(opts.Sample, file.Source())
		}
		sources := make([]format.Source, len(own))
		for i, p := range own {
			sources[i] = p.Source()
		}
		opened, err := inferrer.OpenAll(ctx, sources, opts)
		if err != nil {
			return err
		}
		for i, p := range own {
			dr.inferred[p.file] = opened[i]
		}
	}
	return nil
}

func (dr *draft) familyOf(f format.Format) *fragment.Family {
	if dr.families[f.Name()] == nil {
		dr.families[f.Name()] = &fragment.Family{Format: f, Schema: dr.opts.Schema, Types: dr.opts.Types}
	}
	return dr.families[f.Name()]
}

func ofFormat(parts []part, f format.Format) (own []part) {
	for _, p := range parts {
		if Infers(p.format) && sameFormat(p.format, f) {
			own = append(own, p)
		}
	}
	return own
}

// sampleBeside returns the sample of all the parts, less those that are read whole in any case.
func sampleBeside(read, pruned []part) (sample []*file, bytes int64) {
	isRead := map[*file]bool{}
	var all []*file
	for _, p := range read {
		isRead[p.file], all = true, append(all, p.file)
	}
	for _, p := range pruned {
		if !isRead[p.file] {
			all = append(all, p.file)
		}
	}
	sortFiles(all)
	var total int64
	for _, f := range all {
		total += f.Size
	}
	if total > sampleBytes {
		spread := make([]*file, sampleFiles)
		for i := range spread {
			spread[i] = all[i*(len(all)-1)/(sampleFiles-1)]
		}
		all, bytes = slices.Compact(spread), sampleBytes/sampleFiles
	}
	for _, f := range all {
		if !isRead[f] {
			sample = append(sample, f)
		}
	}
	return sample, bytes
}

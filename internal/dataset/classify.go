package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// bare reports whether the file's name has no extension that tells of a format: it may end in that
// of a compression, as in x.parquet.gzip, or in a counter, as Spark's part-0.c000 does.
func (f *file) bare() bool {
	if f.byName != nil {
		return false
	}
	name := strings.ToLower(filepath.Base(f.Path))
	if extension := filepath.Ext(name); slices.Contains(compressions, extension) {
		name = strings.TrimSuffix(strings.TrimSuffix(name, extension), ".parquet")
	}
	extension := filepath.Ext(name)
	return extension == "" || strings.HasPrefix(extension, ".c") && len(extension) > 4 && isDigits(extension[2:])
}

var compressions = []string{".gz", ".gzip", ".zst", ".zstd", ".snappy", ".lz4", ".br", ".brotli"}

func (f *file) hasContent() bool { return f.kind == store.Regular && f.Size > 0 }

// A part is a file that holds data.
type part struct {
	*file
	format format.Format
	leaf   *leaf
}

// A leaf is a directory that holds data.
type leaf struct {
	*dir
	values []any // of its keys, in the order of the schema
}

// classify sorts the files of some directories into parts and strays. known gives the formats of
// the sources that have one already, and gains those of the others.
func (d *Dataset) classify(ctx context.Context, dirs []*dir, known map[*source]choice) (parts []part, strays []stray, err error) {
	var unclear []*file
	found := map[*source][]*file{}
	for _, in := range dirs {
		for _, f := range in.files {
			if !f.hasContent() {
				continue
			}
			if d.formats.forced == nil && (f.bare() || f.named && !IsParquet(f.byName)) {
				unclear = append(unclear, f)
			}
			if !f.named {
				found[in.source] = append(found[in.source], f)
			}
		}
	}
	if err := d.sniff(ctx, unclear); err != nil {
		return nil, nil, err
	}
	rules := map[*source]rule{}
	for _, src := range d.sources {
		if rules[src], err = d.ruleFor(ctx, src, found[src], known[src]); err != nil {
			return nil, nil, err
		}
		known[src] = rules[src].choice
	}
	for _, in := range dirs {
		holder, rule := &leaf{dir: in}, rules[in.source]
		for _, f := range in.files {
			switch {
			case f.kind == store.Broken && (f.named || sameFormat(f.byName, rule.format)):
				return nil, nil, fmt.Errorf("%s: the link is broken: %w", f.Path, fs.ErrNotExist)
			case f.kind != store.Regular:
				strays = append(strays, stray{Path: f.Path, Message: "skipped: not a regular file"})
			case in.source.format != nil:
				parts = append(parts, part{f, in.source.format, holder})
			case f.Size == 0:
				strays = append(strays, stray{Path: f.Path, Message: emptyFile})
			case f.named:
				parts = append(parts, part{f, d.formatOfNamed(f), holder})
			case rule.format == nil:
				strays = append(strays, stray{Path: f.Path, Message: "skipped: not of a known format"})
			case rule.accepts(f):
				parts = append(parts, part{f, rule.format, holder})
			case f.byName == nil && !f.bare():
				strays = append(strays, stray{Path: f.Path, Message: "skipped: the dataset's files are " + rule.format.Name() + ", and this one is not named so"})
			default:
				strays = append(strays, stray{Path: f.Path, Message: "skipped: the dataset's files are " + rule.format.Name()})
			}
		}
	}
	return parts, strays, nil
}

func (d *Dataset) sniff(ctx context.Context, files []*file) error {
	return pipeline.Each(ctx, d.fs.Requests(d.opts.Threads), len(files), func(ctx context.Context, _, i int) error {
		f := files[i]
		if f.sniffed {
			return nil
		}
		head, err := f.Head(ctx)
		if err != nil {
			return err
		}
		for _, candidate := range d.formats.all {
			if candidate.Recognizes(head) {
				f.byHead = append(f.byHead, candidate)
			}
		}
		f.sniffed = true
		return nil
	})
}

func (f *file) likeliest() format.Format {
	if len(f.byHead) == 0 {
		return nil
	}
	return f.byHead[0]
}

// formatOfNamed trusts a magic number over a name, and a name over what text looks like.
func (d *Dataset) formatOfNamed(f *file) format.Format {
	candidates := []format.Format{d.formats.forced, f.byName, f.likeliest()}
	if !Infers(f.likeliest()) {
		candidates[1], candidates[2] = candidates[2], candidates[1]
	}
	for _, candidate := range candidates {
		if candidate != nil {
			return candidate
		}
	}
	return d.formats.byName(".csv")
}

// A choice is the format of a source.
type choice struct {
	format format.Format // nil if there is no data
	usual  bool          // some file has its extension, or none
}

// A rule picks out the data among the files that were found in one source.
type rule struct {
	choice
	accepts func(*file) bool
}

func (d *Dataset) ruleFor(ctx context.Context, src *source, files []*file, known choice) (rule, error) {
	if forced := d.formats.forced; forced != nil {
		named := slices.ContainsFunc(files, func(f *file) bool { return sameFormat(f.byName, forced) })
		return rule{choice{format: forced}, func(f *file) bool { return !named || f.bare() || sameFormat(f.byName, forced) }}, nil
	}
	chosen := known.format
	if chosen == nil {
		var err error
		if chosen, err = chooseFormat(src, files); err != nil {
			return rule{}, err
		}
	}
	usual := func(f *file) bool {
		if f.bare() {
			return sameFormat(f.likeliest(), chosen)
		}
		return sameFormat(f.byName, chosen)
	}
	if known.usual || slices.ContainsFunc(files, usual) {
		return rule{choice{chosen, true}, usual}, nil
	}
	// Only where there is nothing else may an unknown extension be data: x.parquet.bak is not.
	odd := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.byName != nil })
	if err := d.sniff(ctx, odd); err != nil {
		return rule{}, err
	}
	for _, f := range odd {
		if chosen == nil && !Infers(f.likeliest()) {
			chosen = f.likeliest()
		}
	}
	return rule{choice{format: chosen}, func(f *file) bool { return !Infers(chosen) && sameFormat(f.likeliest(), chosen) }}, nil
}

// chooseFormat returns Parquet if any file is, or else the one format that the extensions name,
// or else the one that the files without any are in.
func chooseFormat(src *source, files []*file) (format.Format, error) {
	var named, other *file
	var sniffed format.Format
	for _, f := range files {
		switch {
		case IsParquet(f.byName):
			return f.byName, nil
		case f.bare() && IsParquet(f.likeliest()):
			return f.likeliest(), nil
		case f.bare():
			if sniffed == nil || Infers(sniffed) && f.likeliest() != nil && !Infers(f.likeliest()) {
				sniffed = f.likeliest()
			}
		case f.byName != nil && named == nil:
			named = f
		case f.byName != nil && !sameFormat(f.byName, named.byName):
			other = cmp.Or(other, f)
		}
	}
	switch {
	case other != nil:
		return nil, fmt.Errorf("%s: %w: %s is %s but %s is %s; choose one with %w",
			src.path, ErrLayout, named.Path, named.byName.Name(), other.Path, other.byName.Name(), remedy.New("hive.Options.Format", "", ""))
	case named != nil:
		return named.byName, nil
	}
	return sniffed, nil
}

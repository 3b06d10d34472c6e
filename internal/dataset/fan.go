package dataset

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// leastFan is how many subdirectories it takes for a fan to pay.
const leastFan = 64

// A fan is what a warm dataset remembers of a directory's many subdirectories, if they all add one key.
// A filter on that key then costs little for those that it rules out.
type fan struct {
	key   string
	texts *TextsOfKey
	typed []typedFan // a key's type may be guessed as one, and settled as another
}

type typedFan struct {
	as arrow.DataType
	runs
}

// fanOf returns nil unless a fan would pay.
func (d *Dataset) fanOf(in *dir) *fan {
	if in.fan != nil || len(in.dirs) < leastFan || !d.cache.warm.Load() {
		return in.fan
	}
	seen := KeyTexts{}
	for _, below := range in.dirs {
		seen.Add(below.ownKeys())
		if len(below.ownKeys()) != 1 || len(seen) != 1 {
			return nil
		}
	}
	if key := in.dirs[0].ownKeys()[0].Key; segment.Index(in.keys, key) < 0 {
		in.fan = &fan{key: key, texts: seen[key]}
		in.fan.texts.shared = true
	}
	return in.fan
}

func (f *fan) runsOf(dirs []*dir, as arrow.DataType) runs {
	if i := slices.IndexFunc(f.typed, func(t typedFan) bool { return column.SameType(t.as, as) }); i >= 0 {
		return f.typed[i].runs
	}
	r := newRuns(len(dirs))
	for i, in := range dirs {
		if value, err := segment.Value(in.ownKeys()[0], as); err == nil {
			r[0][i] = binding.FactsOf(value)
		}
	}
	r.merge()
	f.typed = append(f.typed, typedFan{as, r})
	return r
}

// siftFan is sift, for the subdirectories of a fan.
func (p *pruner) siftFan(f *fan, dirs []*dir) {
	i := FieldNamed(p.keys, f.key)
	if i < 0 {
		p.kept = append(p.kept, dirs...)
		return
	}
	r, first := f.runsOf(dirs, p.keys[i].Type), true
	of := func(path expr.Path) runs {
		if len(path) == 1 && path[0] == f.key {
			return r
		}
		return nil
	}
	p.sel.pruned = slices.Grow(p.sel.pruned, len(dirs))
	r.sift(p.filter, of, func(start, end int, ruledOut bool) {
		if !ruledOut {
			p.sift(dirs[start:end])
			return
		}
		p.sel.pruned = append(p.sel.pruned, dirs[start:end]...)
		if first {
			p.sel.unlike, first = append(p.sel.unlike, dirs[start]), false
		}
	})
}

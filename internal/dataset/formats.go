package dataset

import (
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
)

// builtinFormats are in the order of how surely they recognise their files.
func builtinFormats() []format.Format {
	return []format.Format{parquet.Format{}, ipc.Format{}, json.Format{}, csv.Format{}}
}

// A formatSet is the formats that a dataset can detect. Formats need not be comparable, so they
// are told apart by name.
type formatSet struct {
	all        []format.Format
	extensions [][]string
	forced     format.Format
}

func newFormatSet(opts *Options) formatSet {
	s := formatSet{all: builtinFormats(), forced: opts.Format}
	for _, f := range append(slices.Clone(opts.Formats), opts.Format) {
		if f == nil {
			continue
		}
		if i := slices.IndexFunc(s.all, func(g format.Format) bool { return sameFormat(f, g) }); i >= 0 {
			s.all[i] = f
		} else {
			s.all = slices.Insert(s.all, 0, f)
		}
	}
	for _, f := range s.all {
		s.extensions = append(s.extensions, f.Extensions())
	}
	return s
}

func sameFormat(a, b format.Format) bool { return a != nil && b != nil && a.Name() == b.Name() }

func IsParquet(f format.Format) bool { return sameFormat(f, parquet.Format{}) }

func Infers(f format.Format) bool {
	_, ok := f.(format.Inferrer)
	return ok
}

func (s *formatSet) byName(name string) format.Format {
	name = strings.ToLower(name)
	for i, extensions := range s.extensions {
		for _, extension := range extensions {
			if strings.HasSuffix(name, extension) {
				return s.all[i]
			}
		}
	}
	return nil
}

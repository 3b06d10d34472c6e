package exec

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/internal/lineage"
)

// readsOf returns the scans of an optimised plan, and what becomes of their rows.
func readsOf(root *node) []lineage.Read {
	return readsBelow(root, lineage.Read{Unchanged: namesOf(root.schema)})
}

// readsBelow is given what the steps above n do.
func readsBelow(n *node, way lineage.Read) (reads []lineage.Read) {
	through := func(columns projection) []string {
		return slices.DeleteFunc(slices.Clone(way.Unchanged), func(name string) bool { return !passes(columns, name, false) })
	}
	switch s := n.step.(type) {
	case scanStep:
		way.Unchanged, way.Sifted = through(s.Columns), way.Sifted || !s.Filter.IsZero()
		if c, ok := s.source.dataset.(interface{ reads() []lineage.Read }); ok {
			return readsOfCache(c.reads(), way)
		}
		way.Dataset, way.Filter, way.Listing, way.Kept = s.source.dataset, s.source.filter, s.source.listing, s.Filter
		return []lineage.Read{way}
	case selectStep:
		way.Unchanged = through(s.Columns)
	case filterStep, joinStep:
		way.Sifted = true
	}
	for i, input := range n.inputs {
		below := way
		if _, joins := n.step.(joinStep); joins && i == join.Right {
			below.Lookup = true
		}
		reads = append(reads, readsBelow(input, below)...)
	}
	return reads
}

func readsOfCache(stored []lineage.Read, way lineage.Read) (reads []lineage.Read) {
	for _, read := range stored {
		read.Unchanged = slices.DeleteFunc(slices.Clone(read.Unchanged), func(name string) bool { return !slices.Contains(way.Unchanged, name) })
		if way.Sifted {
			read.Sifted = false // nothing says which partitions a filter of the cache rules out by their keys
		}
		read.Lookup, read.Cached = read.Lookup || way.Lookup, true
		reads = append(reads, read)
	}
	return reads
}

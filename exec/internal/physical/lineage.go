package physical

import (
	"fmt"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/scan"
)

// A StoredResult is a dataset that holds the result of an earlier plan.
type StoredResult interface{ Reads() []scan.Read }

// Reads returns the scans of a plan, and what becomes of their rows.
func (n *Node) Reads() []scan.Read {
	ids := n.logical.Columns()
	return n.reads(scan.Read{Unchanged: n.logical.Catalog.Names(ids).Of(ids)}, map[string]bool{})
}

// reads is given what the steps above n do.
func (n *Node) reads(way scan.Read, seen map[string]bool) (reads []scan.Read) {
	through := func(columns []expr.Expr) []string {
		copied := copiesIn(columns)
		return slices.DeleteFunc(slices.Clone(way.Unchanged), func(name string) bool { return copied[name] != name })
	}
	switch s := n.Step.(type) {
	case Scan:
		source := n.logical.Step.(plan.Scan).Source
		way.Unchanged, way.Sifted = through(s.Columns), way.Sifted || !s.Filter.IsZero()
		if stored, ok := source.Dataset.(StoredResult); ok {
			return readsThrough(stored, way)
		}
		way.Dataset, way.Filter, way.Listing, way.Kept = source.Dataset, source.Filter, source.Listing, s.Filter
		return []scan.Read{way}
	case Select:
		way.Unchanged = through(s.Columns)
	case Shared:
		place := fmt.Sprint(s.Key, way.Sifted, way.Lookup, way.Unchanged)
		if seen[place] { // it has nothing to add
			return nil
		}
		seen[place] = true
	case Limit, Group:
	default:
		way.Sifted = way.Sifted || n.logical.Step.Gives().Rows != plan.SameRows
	}
	_, joins := n.Step.(Join)
	for i, input := range n.Inputs {
		way.Lookup = way.Lookup || joins && i == join.Right
		reads = append(reads, input.reads(way, seen)...)
	}
	return reads
}

func readsThrough(stored StoredResult, way scan.Read) (reads []scan.Read) {
	for _, read := range stored.Reads() {
		read.Unchanged = slices.DeleteFunc(slices.Clone(read.Unchanged), func(name string) bool { return !slices.Contains(way.Unchanged, name) })
		if way.Sifted {
			read.Sifted = false // nothing says which partitions a filter of the cache rules out by their keys
		}
		read.Lookup, read.Cached = read.Lookup || way.Lookup, true
		reads = append(reads, read)
	}
	return reads
}

package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/scan"
)

// A scanStep reads a dataset. The optimiser moves other steps into it.
type scanStep struct {
	Dataset int       // an index of a job's Datasets
	Filter  expr.Expr `json:",omitzero"`
	Columns projection
	Window  limitStep

	source *source
}

// A source is a dataset, and once settled, the one listing that the whole action goes by.
// A narrower filter then cannot change the schema.
type source struct {
	dataset fragment.Dataset
	listed  fragment.Dataset // gives the listing for any filter
	listing *fragment.Listing
	filter  expr.Expr // under which it was listed
}

// A listed is a source's only listing.
type listed struct{ *fragment.Listing }

func (l listed) Schema(context.Context) (*arrow.Schema, error) { return l.Listing.Schema, nil }

func (l listed) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return l.Listing, nil
}

func newSource(ctx context.Context, dataset, listed fragment.Dataset) (s *source, err error) {
	if listed == nil {
		return nil, errNoDataset
	}
	s = &source{dataset: dataset, listed: listed}
	s.listing, err = listed.Fragments(ctx, expr.Expr{})
	return s, err
}

func (s scanStep) limited() bool { return s.Window != limitStep{Limit: noLimit} }

func (scanStep) kind() string { return "scan" }

func (s scanStep) String() string { return selectStep{s.Columns}.String() }

func (s scanStep) resolve([]*arrow.Schema) (_ step, schema *arrow.Schema, err error) {
	s.Columns, _, schema, err = project(s.Columns, s.source.listing.Schema)
	if err != nil || s.Filter.IsZero() {
		return s, schema, err
	}
	filter, _, err := filterStep{s.Filter}.resolve([]*arrow.Schema{s.source.listing.Schema})
	if err != nil {
		return nil, nil, err
	}
	s.Filter = filter.(filterStep).Condition
	return s, schema, nil
}

func (s scanStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	s.Columns = s.Columns.only(wanted)
	return s, nil
}

func (s scanStep) sortedBy(*node) []flow.SortKey {
	if c, ok := s.source.dataset.(interface{ sortedBy() []flow.SortKey }); ok {
		return s.Columns.orderAbove(c.sortedBy())
	}
	return nil
}

// newScanner completes the options with what the step itself says.
func (s scanStep) newScanner(opts scan.Options) *scan.Scanner {
	opts.Filter, opts.Columns, opts.Offset = s.Filter, append([]expr.Expr{}, s.Columns...), s.Window.Offset
	if s.Window.Limit != noLimit {
		opts.Limit = s.Window.Limit
	}
	made := scan.New(s.source.listed, &opts)
	if s.Window.Limit == 0 {
		made.WantNoRows()
	}
	return made
}

// pruner returns the scanner whose plan is the row groups that the filter keeps.
func (s scanStep) pruner(opts *Options) *scan.Scanner {
	return s.newScanner(scan.Options{Threads: opts.Threads, NoPushdown: opts.NoPushdown})
}

func (s scanStep) open(env *flow.Env, n *node, _ []flow.Stream) (flow.Stream, error) {
	return &scanStream{step: s, env: env, schema: n.schema, started: func(*scan.Scanner) {}}, nil
}

// copiesOfKeys returns the columns by which the rows are stored apart, each with its key.
func (s scanStep) copiesOfKeys() map[string]string {
	copies := map[string]string{}
	for _, e := range s.Columns {
		if key, ok := tree.Column(tree.Unalias(e)); ok && !s.limited() && slices.Contains(s.source.listing.Keys, key) {
			copies[e.Name()] = key
		}
	}
	return copies
}

// partitionKeys returns the keys that the columns are copies of, or nil unless they all are.
func (s scanStep) partitionKeys(columns []string) (keys []string) {
	copies := s.copiesOfKeys()
	for _, name := range columns {
		key, ok := copies[name]
		if !ok {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
}

// partitionName is the same for two fragments just when the keys' values would be one group.
func partitionName(values map[string]any, keys []string) string {
	var name strings.Builder
	for _, key := range keys {
		value := values[key]
		if value == any(0.0) {
			value = 0.0 // and not -0
		}
		fmt.Fprintf(&name, "%#v/", value)
	}
	return name.String()
}

// byPartition gathers the items that have one name, and keeps their order.
func byPartition[T any](items []T, nameOf func(T) string) (partitions [][]T) {
	index := map[string]int{}
	for _, item := range items {
		name := nameOf(item)
		if _, ok := index[name]; !ok {
			index[name], partitions = len(partitions), append(partitions, nil)
		}
		partitions[index[name]] = append(partitions[index[name]], item)
	}
	return partitions
}

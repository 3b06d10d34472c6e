package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// From is the rows of a dataset. It is used by pointer: the uses of one From share their listings.
type From struct{ Dataset fragment.Dataset }

// Bind implements [Clause]. The binder itself lists a dataset, since that takes a demand and a context.
func (*From) Bind([]*Relation) (*Relation, error) { return nil, errors.ErrUnsupported }

// A Source is a dataset, with the one listing that the whole action goes by.
// A narrower filter then cannot change the schema.
type Source struct {
	Dataset fragment.Dataset
	Filter  expr.Expr        // under which it was listed
	Listed  fragment.Dataset // gives the listing for any filter
	Listing *fragment.Listing
}

// A settledScan is a dataset, listed for a demand.
type settledScan struct {
	from    *From
	filter  expr.Expr
	rows    int64
	dataset *scan.Settled
}

// settle lists a dataset, unless it has for the same demand.
func (b *binder) settle(ctx context.Context, from *From, d demand) (_ fragment.Dataset, err error) {
	if from.Dataset == nil {
		return nil, errors.New("the dataset is nil")
	}
	wanted := settledScan{from: from, filter: tree.AllOf(d.conditions), rows: NoLimit}
	if b.ReadRows {
		wanted.rows = d.rows
	}
	for _, known := range b.settled {
		if known.from == from && known.rows == wanted.rows && known.filter.Equal(wanted.filter) {
			return known.dataset, nil
		}
	}
	request := Request{Filter: wanted.filter, Limit: Limit{Count: wanted.rows}}
	if wanted.dataset, err = request.Scanner(from.Dataset, b.Threads, b.NoPushdown).Settle(ctx); err != nil {
		return nil, err
	}
	b.settled = append(b.settled, wanted)
	return wanted.dataset, nil
}

func (b *binder) lookFor(ctx context.Context, fault error) (found bool, err error) {
	for _, known := range slices.Backward(b.settled) {
		if found, err = known.dataset.LookFor(ctx, fault); found || err != nil {
			break
		}
	}
	return found, err
}

// scan returns all the columns of the files that a demand needs.
func (b *binder) scan(ctx context.Context, from *From, d demand) (_ *Relation, err error) {
	source := &Source{Dataset: from.Dataset, Filter: tree.AllOf(d.conditions)}
	if source.Listed, err = b.settle(ctx, from, d); err != nil {
		return nil, err
	}
	if source.Listing, err = source.Listed.Fragments(ctx, expr.Expr{}); err != nil {
		return nil, err
	}
	r := &Relation{Schema: source.Listing.Schema}
	if _, r.Schema, err = binding.List(expr.Cols(r.names()...), r.Schema); err != nil {
		return nil, err
	}
	r.Schema, r.ids = foreign.Replaced(r.Schema, nil), mapped(r.Schema.Fields(), b.catalog.Add)
	r.Node = &Node{Step: Scan{Source: source, Stored: r.ids, Outputs: Passing(r.ids), Limit: AllRows}, Catalog: b.catalog, Rows: -1}
	return r, nil
}

// A Scan reads a dataset. The optimiser moves other steps into it.
type Scan struct {
	Source  *Source
	Stored  []ID      // the columns of the listing
	Filter  expr.Expr // on those
	Outputs Projection
	Limit   Limit

	// An estimate that has read the footers leaves its scanner, for the run, and the row groups that it keeps.
	Scanner *scan.Scanner
	Kept    *scan.Plan
}

func (s Scan) Columns(*Node) []ID      { return s.Outputs.IDs() }
func (Scan) Needs(int) Needs           { return Needs{Partitioning: AnyTask} }
func (s Scan) Gives() Gives            { return Gives{Most: s.Limit.Gives().Most, Order: OwnOrder} }
func (s Scan) CanFail(c *Catalog) bool { return s.Outputs.CanFail(c) }

func (s Scan) Prune(used Set) Step {
	s.Outputs = s.Outputs.prune(used)
	return s
}

// Bare returns the scan with no limit, of just the stored columns that it reads.
func (s Scan) Bare() Scan {
	used := Set{}
	for _, out := range s.Outputs {
		used.Add(Reads(out.Expr)...)
	}
	s.Outputs, s.Limit = Passing(s.Stored).prune(used), AllRows
	return s
}

// StoredApart returns the scan with a new id for a stored column, so that its output of that id can differ from it.
func (s Scan) StoredApart(c *Catalog, id ID) Scan {
	stored := c.Add(c.Field(id))
	rename := func(read ID) expr.Expr {
		if read == id {
			return stored.Ref()
		}
		return read.Ref()
	}
	s.Stored = slices.Clone(s.Stored)
	s.Stored[slices.Index(s.Stored, id)] = stored
	s.Filter = Replace(s.Filter, rename)
	s.Outputs = mapped(s.Outputs, func(out Output) Output { return Output{out.ID, Replace(out.Expr, rename)} })
	return s
}

// A SortedDataset gives its rows in a known order.
type SortedDataset interface{ SortedBy() []flow.SortKey }

func (s Scan) SortedBy(*Node, []SortKey) []SortKey {
	sorted, ok := s.Source.Dataset.(SortedDataset)
	if !ok {
		return nil
	}
	return s.Outputs.sortedBy(mapped(sorted.SortedBy(), func(key flow.SortKey) SortKey {
		return SortKey{s.stored(key.Column), key.Descending, key.NullsFirst}
	}))
}

func (s Scan) stored(name string) ID { return s.Stored[s.Source.Listing.Schema.FieldIndices(name)[0]] }

// PartitionKeys returns the stored columns by which the rows lie apart. A limit leaves none.
func (s Scan) PartitionKeys() []ID {
	if s.Limit != AllRows {
		return nil
	}
	return mapped(s.Source.Listing.Keys, func(key string) ID {
		if !s.Source.Listing.Schema.HasField(key) {
			return -1 // no column is a copy of it
		}
		return s.stored(key)
	})
}

// A Request is a scan in the dataset's own names.
type Request struct {
	Filter  expr.Expr `json:",omitzero"`
	Columns []expr.Expr
	Limit   Limit
}

// Request returns what to ask of a scanner.
func (s Scan) Request(c *Catalog) Request {
	return Request{c.Spell(s.Filter), s.Outputs.Named(c, s.Stored), s.Limit}
}

// Scanner returns the scanner of a request.
func (r Request) Scanner(ds fragment.Dataset, threads int, noPushdown bool) *scan.Scanner {
	opts := scan.Options{Filter: r.Filter, Columns: append([]expr.Expr{}, r.Columns...), Offset: r.Limit.Offset, Threads: threads, NoPushdown: noPushdown}
	if r.Limit.Count != NoLimit {
		opts.Limit = r.Limit.Count
	}
	made := scan.New(ds, &opts)
	if r.Limit.Count == 0 {
		made.WantNoRows()
	}
	return made
}

// Prepare reads the footers, and sets Scanner and Kept.
func (s *Scan) Prepare(ctx context.Context, c *Catalog, threads int, noPushdown bool) (err error) {
	s.Scanner = s.Request(c).Scanner(s.Source.Listed, threads, noPushdown)
	s.Kept, err = s.Scanner.Plan(ctx)
	return err
}

// Partitions gathers the items whose values of the keys would be one group, and keeps their order.
func Partitions[T any](items []T, keys []string, valuesOf func(T) map[string]any) (partitions [][]T) {
	index := map[string]int{}
	for _, item := range items {
		var name strings.Builder
		for _, key := range keys {
			value := valuesOf(item)[key]
			if value == any(0.0) {
				value = 0.0 // and not -0
			}
			fmt.Fprintf(&name, "%#v/", value)
		}
		i, ok := index[name.String()]
		if !ok {
			i, index[name.String()], partitions = len(partitions), len(partitions), append(partitions, nil)
		}
		partitions[i] = append(partitions[i], item)
	}
	return partitions
}

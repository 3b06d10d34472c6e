package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/summary"
)

// SummarizeAll is a summary as written.
type SummarizeAll struct{}

func (SummarizeAll) Bind(inputs []*Relation) (*Relation, error) {
	input := inputs[0]
	out := input.Then(Summarize{Of: input.ids, Names: input.names(), Figures: mapped(summary.Schema().Fields(), input.Node.Catalog.Add)})
	out.Schema = arrow.NewSchema(out.Schema.Fields(), nil) // the input's metadata is of other columns
	return out, nil
}

// A Summarize gives a row of figures for each column, and for each field of a struct.
type Summarize struct {
	Of      []ID
	Names   []string
	Figures []ID
}

func (s Summarize) Columns(*Node) []ID { return slices.Clone(s.Figures) }
func (Summarize) Needs(int) Needs {
	return Needs{Partitioning: OneTask, Order: IgnoresOrder, Stores: true}
}
func (Summarize) Gives() Gives { return Gives{Rows: AddsRows, Order: OwnOrder} }

func (s Summarize) Prune(used Set) Step {
	used.Add(s.Of...)
	return s
}

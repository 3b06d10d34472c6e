package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
)

// Subtotals builds a grouping whose results are to be grouped again.
type Subtotals struct {
	catalog *Catalog
	before  *Builder
	step    Group
	calls   map[string]ID // by their arguments and options
	failed  bool
}

// NewSubtotals starts with no key and no call.
func NewSubtotals(c *Catalog) *Subtotals {
	return &Subtotals{catalog: c, before: NewBuilder(c, nil), calls: map[string]ID{}}
}

// Key groups by an expression too, and returns its column in the result.
func (s *Subtotals) Key(e expr.Expr) ID {
	id := s.input(e)
	if s.failed {
		return 0
	}
	if !slices.Contains(s.step.Keys, id) {
		field := s.catalog.Field(id)
		field.Type = column.Decoded(field.Type)
		s.step.Keys, s.step.As = append(s.step.Keys, id), append(s.step.As, s.catalog.Add(field))
	}
	return s.step.As[slices.Index(s.step.Keys, id)]
}

// Keys returns the number of keys so far.
func (s *Subtotals) Keys() int { return len(s.step.Keys) }

// Whole returns the call that gives the same result from subtotals. Of is what the call's columns are computed as.
func (s *Subtotals) Whole(call Call, of []expr.Expr) Call {
	columns := mapped(of, s.input)
	if s.failed {
		return call
	}
	types := mapped(columns, func(id ID) arrow.DataType { return s.catalog.Field(id).Type })
	parts, whole := call.InTwoSteps(types)
	s.failed = parts == nil
	return Call{ID: call.ID, Call: whole, Of: mapped(parts, func(part aggregate.Call) ID {
		signature := CallText(part, func(i int) string { return columns[i].Ref().Name() })
		if s.calls[signature] == 0 {
			t, err := aggregate.ResultType(part, types)
			name := CallText(part, func(i int) string { return s.catalog.Field(columns[i]).Name })
			s.calls[signature], s.failed = s.catalog.Add(arrow.Field{Name: name, Type: t, Nullable: true}), s.failed || err != nil
			s.step.Calls = append(s.step.Calls, Call{ID: s.calls[signature], Call: part, Of: columns})
		}
		return s.calls[signature]
	})}
}

func (s *Subtotals) input(e expr.Expr) ID {
	id, err := s.before.Add(e)
	s.failed = s.failed || err != nil
	return id
}

// On returns the grouping of n's rows, or nil if some call cannot be made in two steps.
func (s *Subtotals) On(n *Node) *Node {
	if s.failed {
		return nil
	}
	return n.Then(Select{Outputs: s.before.Projection}).Then(s.step)
}

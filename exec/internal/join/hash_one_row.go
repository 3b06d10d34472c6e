package join

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// foldOnlyRow writes the values of a build side of one row, as a scalar subquery gives, into the condition.
// It returns what that asks of the probe side's rows, which can prune a scan; or the zero Expr.
func (h *hashJoin) foldOnlyRow(row arrow.RecordBatch) (keep expr.Expr) {
	if h.Condition == nil || binding.CanFail(h.Condition) || binding.IsVolatile(h.Condition) {
		return keep
	}
	spec, constants, probeNames := *h.HashSpec, map[string]any{}, map[string]string{}
	var fields []arrow.Field
	spec.Reads = nil
	for i, source := range h.Reads {
		switch field := h.Pair.Field(i); {
		case source.Side == h.probe:
			spec.Reads, fields = append(spec.Reads, source), append(fields, field)
			probeNames[field.Name] = h.inputs[h.probe].Schema().Field(source.Column).Name
		case field.Type == cell.Plain(field.Type) && vector.FamilyOf(field.Type).Is(vector.Flat):
			constants[field.Name] = column.Value(row.Column(source.Column), 0)
		default:
			return keep
		}
	}
	folded := binding.Expr(binding.With(h.Condition, constants))
	var err error
	spec.Pair = arrow.NewSchema(fields, nil)
	if spec.Condition, err = expr.BindFilter(folded, spec.Pair); err != nil || binding.CanFail(spec.Condition) {
		return keep // a value that no literal spells
	}
	h.HashSpec = &spec
	if h.Unmatched[h.probe] || spec.Condition == nil {
		return keep
	}
	return tree.Restate(folded, func(name string) (string, bool) { return probeNames[name], true })
}

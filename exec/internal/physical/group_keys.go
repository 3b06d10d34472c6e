package physical

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/keys"
)

// onlyKeys returns a grouping's input without the keys that a hint on its result rules out, as a join's does.
// The input may heed a hint for only some of a group's rows, so a filter makes sure of the rest.
func (s Group) onlyKeys(env *flow.Env, n *Node, in flow.Stream, keep expr.Expr) flow.Stream {
	keep = tree.Restate(keep, func(name string) (string, bool) {
		i := slices.IndexFunc(n.Schema.Fields()[:len(s.Keys)], func(key arrow.Field) bool { return key.Name == name })
		if i < 0 {
			return "", false
		}
		field := in.Schema().Field(s.Keys[i])
		return field.Name, keys.CanSieve(field.Type) || column.IsText(field.Type) // equal floats can be told apart
	})
	if keep.IsZero() {
		return in
	}
	bound, err := expr.BindFilter(tree.Strict(keep), in.Schema())
	if err != nil { // a hint that does not bind is not taken
		return in
	}
	in.Hint(flow.Hint{Keep: keep})
	return filtered(env, in, bound)
}

package physical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// A Join matches the rows of two inputs. Its fields are those of a [join.Spec].
type Join struct {
	How           string
	Kind          join.Kind
	AsOf          *join.AsOf `json:",omitempty"`
	Keys, Sources [][2]int

	partitionedBy []int // only in one process
}

func init() {
	register(func(n *plan.Node, s plan.Join) Join {
		j := Join{How: s.How, Kind: s.Kind, AsOf: s.AsOf, partitionedBy: sharedPartitions(n, s)}
		left, right := inputIndices(n, join.Left), inputIndices(n, join.Right)
		for _, key := range s.Keys {
			j.Keys = append(j.Keys, [2]int{left(key[join.Left]), right(key[join.Right])})
		}
		for _, out := range s.Outputs {
			j.Sources = append(j.Sources, [2]int{left(out.From[join.Left]), right(out.From[join.Right])})
		}
		return j
	})
}

// sharedPartitions returns the keys that both sides are stored apart by. If the order of the result
// can be seen, only leading keys will do.
func sharedPartitions(n *plan.Node, s plan.Join) (partitionedBy []int) {
	partitions := plan.Set{} // the sides' columns that are copies of partition keys
	for _, input := range n.Inputs {
		if scan, ok := input.Step.(plan.Scan); ok {
			keys := scan.PartitionKeys()
			for _, out := range scan.Outputs {
				partitions[out.ID] = slices.Contains(keys, plan.IDOf(out.Expr))
			}
		}
	}
	for k, key := range s.EqualKeys() {
		if partitions[key[join.Left]] && partitions[key[join.Right]] && s.TwinKey(n.Catalog, key[join.Left]) == key && slices.Index(s.Keys, key) == k {
			partitionedBy = append(partitionedBy, k)
		} else if !n.Unordered {
			break
		}
	}
	return partitionedBy
}

func (s Join) keyNames(n *Node) (keys []plan.JoinKey) {
	for _, key := range s.Keys {
		keys = append(keys, plan.JoinKey{
			Left: n.Inputs[join.Left].Schema.Field(key[join.Left]).Name, Right: n.Inputs[join.Right].Schema.Field(key[join.Right]).Name,
		})
	}
	return keys
}

func (s Join) Describe(n *Node) (string, string) {
	text, keys, near := s.How, s.keyNames(n), ""
	if a := s.AsOf; a != nil {
		directions := map[join.Direction]string{{Backward: true}: "backward", {Forward: true}: "forward", {Backward: true, Forward: true}: "nearest"}
		keys, near = keys[:len(keys)-1], fmt.Sprintf(" as of %s, %s", keys[len(keys)-1], directions[a.Direction])
		if a.Strict {
			near += ", strict"
		}
		if a.Within != "" {
			near += ", within " + a.Within
		}
	}
	if len(keys) > 0 {
		text += " on " + listOf(keys)
	}
	return "join", text + near
}

func (s Join) notes(n *Node) []string {
	if !s.spec(n).MayGoByPartition() {
		return nil
	}
	var names []string
	for _, k := range s.partitionedBy {
		names = append(names, s.keyNames(n)[k].Left)
	}
	return []string{"in one process, goes partition by partition of " + strings.Join(names, ", ") + " if they keep the threads busy"}
}

func (s Join) spec(n *Node) *join.Spec {
	return &join.Spec{Kind: s.Kind, Keys: s.Keys, AsOf: s.AsOf, Schema: n.Schema, Sources: s.Sources, PartitionedBy: s.partitionedBy,
		Rows: [2]int64{n.Inputs[join.Left].Rows, n.Inputs[join.Right].Rows}}
}

func (s Join) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	spec := s.spec(n)
	if len(s.partitionedBy) > 0 {
		spec.KeysOnly.Keys = make([][2]int, len(s.Keys))
		for side, input := range n.Inputs {
			spec.KeysOnly.Inputs[side] = s.keysOnly(env, input, side, spec.KeysOnly.Keys)
		}
	}
	return join.Join(env, spec, inputs[join.Left], inputs[join.Right]), nil
}

// keysOnly returns a second scan of one side, of only its keys, and sets their places there.
// The counters leave it out, since the join reads the same values again.
func (s Join) keysOnly(env *flow.Env, input *Node, side int, places [][2]int) flow.Stream {
	scan, read := input.Step.(Scan), []int{}
	var columns []expr.Expr
	var fields []arrow.Field
	for k, key := range s.Keys {
		if !slices.Contains(read, key[side]) {
			read, columns, fields = append(read, key[side]), append(columns, scan.Columns[key[side]]), append(fields, input.Schema.Field(key[side]))
		}
		places[k][side] = slices.Index(read, key[side])
	}
	scan.Columns, scan.prepared = columns, nil
	return &ScanStream{step: scan, env: env, schema: arrow.NewSchema(fields, nil)}
}

package group

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A side finds the different values for the calls that need them. It groups by the main keys and the
// calls' arguments. Where order matters, it also gives the turn of each value's first row, and the
// number of its rows.
type side struct {
	*grouping
	feed
}

// A feed is what a side takes of the main input.
type feed struct {
	columns []int
	filter  *int
}

type sideSpec struct {
	Spec
	feed
}

// mostSideColumns is what a side's batches have after the main keys: two arguments, a turn and a count.
const mostSideColumns = 4

// needsSide reports whether a call takes each of a group's different values once.
func needsSide(call aggregate.Call) bool { return call.Distinct || call.Is("mode") }

// withSides returns the sides that s needs, and s with their calls restated on their results.
func (s Spec) withSides() (_ Spec, sides []sideSpec) {
	s.Calls = slices.Clone(s.Calls)
	sources := map[string]int{}
	for i, call := range s.Calls {
		if !needsSide(call) {
			continue
		}
		inputs := call.Inputs()
		if sources[inputs] == 0 {
			sides = append(sides, s.sideFor(call))
			sources[inputs] = len(sides)
		}
		if call.UsesOrder() {
			sides[sources[inputs]-1].keepTurns(call.OrderBy)
		}
		s.Calls[i] = restated(call, sources[inputs], len(s.Keys))
	}
	return s, sides
}

func (s Spec) sideFor(call aggregate.Call) sideSpec {
	side := sideSpec{feed: feed{slices.Concat(s.Keys, call.Args), call.Filter}}
	for i := range side.columns {
		side.Keys = append(side.Keys, i)
	}
	for _, key := range call.OrderBy {
		side.columns = append(side.columns, key.Column)
	}
	var fields []arrow.Field
	for _, i := range side.columns {
		fields = append(fields, arrow.Field{Name: s.Input.Field(i).Name, Type: column.Decoded(s.Input.Field(i).Type), Nullable: true})
	}
	side.Input, side.Output = arrow.NewSchema(fields, nil), arrow.NewSchema(fields[:len(side.Keys)], nil)
	return side
}

func (s *sideSpec) keepTurns(by []keys.Key) {
	by = slices.Clone(by)
	for i := range by {
		by[i].Column = len(s.Keys) + i
	}
	s.Calls = []aggregate.Call{{Func: aggregate.Turn, OrderBy: by}, {Func: "count"}}
	s.Output = arrow.NewSchema(append(s.Output.Fields()[:len(s.Keys)],
		arrow.Field{Name: "turn", Type: arrow.BinaryTypes.Binary}, arrow.Field{Name: "count", Type: arrow.PrimitiveTypes.Int64}), nil)
}

// restated returns a call on the result of a side, which starts with that many main keys.
func restated(call aggregate.Call, source, mainKeys int) aggregate.Call {
	usesOrder := call.UsesOrder()
	call.Source, call.Args, call.OrderBy, call.Filter = source, slices.Clone(call.Args), nil, nil
	for i := range call.Args {
		call.Args[i] = mainKeys + i
	}
	turn := mainKeys + len(call.Args)
	if call.Is("mode") {
		call.Func = "any_value"
		if !call.Distinct {
			call.OrderBy = []keys.Key{{Column: turn + 1, Descending: true}}
		}
	}
	if usesOrder {
		call.OrderBy = append(call.OrderBy, keys.Key{Column: turn})
	}
	return call
}

// take is add for a batch of the main input.
func (s side) take(worker int, at flow.Position, batch arrow.RecordBatch) error {
	own, _ := column.MapColumns(s.spec.Input, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		batch.Column(s.columns[i]).Retain()
		return batch.Column(s.columns[i]), nil
	})
	defer own.Release()
	if s.filter == nil {
		return s.add(worker, at, own)
	}
	viewers := s.worker(worker).viewers
	condition, err := viewers[len(viewers)-1].View(batch.Column(*s.filter)) // a side has no sides to use it for
	if err != nil {
		return err
	}
	keep := make([]uint64, (len(condition.Index)+63)/64)
	for row, j := range condition.Index {
		keep[row/64] |= uint64(max(j, 0)) << (row % 64)
	}
	kept := column.FilterBatch(mem.Recycler, own, keep)
	defer kept.Release()
	return s.add(worker, at, kept)
}

package group

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// A side finds the different values for the calls that need them. It groups by the main keys and the
// calls' arguments. Where order matters, it also gives the turn of each value's first row, and the
// number of its rows.
//
// Integers that are only counted are grouped by all but their last six bits, which choose a bit in
// the group's bitmap. Where values are dense, that makes up to 64 times fewer groups.
type side struct {
	*grouping
	feed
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
func (s Spec) withSides(plain bool) (_ Spec, sides []sideSpec) {
	s.Calls = slices.Clone(s.Calls)
	sources, needsValues := map[string]int{}, map[string]bool{}
	for _, call := range s.Calls {
		if needsSide(call) && (!call.Is("count") || len(call.Args) != 1) {
			needsValues[call.Inputs()] = true
		}
	}
	for i, call := range s.Calls {
		if !needsSide(call) {
			continue
		}
		inputs := call.Inputs()
		byBitmaps := !plain && !needsValues[inputs] && aggregate.IsIntegral(column.Decoded(s.Input.Field(call.Args[0]).Type))
		if sources[inputs] == 0 {
			sides = append(sides, s.sideFor(call, byBitmaps))
			sources[inputs] = len(sides)
		}
		if byBitmaps {
			s.Calls[i] = aggregate.Call{Func: aggregate.Total, Args: []int{len(sides[sources[inputs]-1].Keys)}, Source: sources[inputs]}
			continue
		}
		if call.UsesOrder() {
			sides[sources[inputs]-1].keepTurns(call.OrderBy)
		}
		s.Calls[i] = restated(call, sources[inputs], len(s.Keys))
	}
	return s, sides
}

func (s Spec) sideFor(call aggregate.Call, byBitmaps bool) sideSpec {
	side := sideSpec{feed: feed{columns: slices.Concat(s.Keys, call.Args), filter: call.Filter, byBitmaps: byBitmaps}}
	side.alone = len(side.columns) == 1
	keyCount := len(side.columns)
	for i := 0; i < len(call.OrderBy) && !byBitmaps; i++ {
		side.columns = append(side.columns, call.OrderBy[i].Column)
	}
	var fields []arrow.Field
	for _, i := range side.columns {
		fields = append(fields, arrow.Field{Name: s.Input.Field(i).Name, Type: column.Decoded(s.Input.Field(i).Type), Nullable: true})
	}
	outputs := keyCount
	if byBitmaps {
		fields = append(fields[:len(s.Keys)], bitmapFields(fields[len(s.Keys)].Type)...)
		keyCount, outputs = len(fields)-1, len(fields)
		side.Calls = []aggregate.Call{{Func: aggregate.Union, Args: []int{keyCount}}}
	}
	for i := range keyCount {
		side.Keys = append(side.Keys, i)
	}
	side.Input, side.Output = arrow.NewSchema(fields, nil), arrow.NewSchema(fields[:outputs], nil)
	return side
}

func (s *sideSpec) keepTurns(by []keys.Key) {
	by, s.alone = slices.Clone(by), false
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
	w := s.worker(worker)
	if w.feeder == nil {
		w.feeder = &feeder{feed: s.feed, mostCodes: s.sizes.table}
		if s.env.Plain {
			w.feeder.mostCodes = 0
		}
	}
	arrs := make([]arrow.Array, 0, len(s.columns)+1)
	for _, i := range s.columns {
		arrs = append(arrs, batch.Column(i))
	}
	if s.filter != nil {
		arrs = append(arrs, batch.Column(*s.filter))
	}
	return w.add(at, arrs, int(batch.NumRows()))
}

package window

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/keys"
)

// An aggregation is one aggregate on one sheet.
type aggregation struct {
	*sheet
	aggregate.Call
	args    []*paged
	types   []arrow.DataType
	result  arrow.DataType
	cleanup []func()
}

// aggregate chooses the way to compute an aggregate so that no frame costs its width, unless its result is that large.
func (s *sheet) aggregate(call *Call, result *paged) {
	a := &aggregation{sheet: s, Call: *call.Aggregate, args: s.columnsOf(call.Args), result: result.typ}
	defer func() {
		for _, release := range a.cleanup {
			release()
		}
	}()
	for _, arg := range a.args {
		a.types = append(a.types, arg.typ)
	}
	counts := a.Is("count", "approx_count_distinct")
	quantile := a.Is("median") || a.TakesFractions()
	// The first row with each value can stand for the others, unless another column orders them.
	byFirstRows := len(a.Args) == 1 && !slices.ContainsFunc(a.OrderBy, func(key keys.Key) bool { return a.args[key.Column] != a.args[a.Args[0]] })
	running := call.Frame.Start.Kind == syntax.UnboundedPreceding && call.Frame.Exclude == "" && !s.env.Plain

	var reduce reducer
	switch distinct := a.Distinct || a.Is("approx_count_distinct"); {
	case !distinct && counts && !s.env.Plain:
		reduce = a.count(a.counted(true))
	case !distinct && !quantile && !a.KeepsValues():
		reduce = a.summed(a.merged(nil))
	case call.Frame.IsWhole() || !byFirstRows:
		reduce = a.regrouped(everyRow)
	case quantile:
		reduce = a.quantile()
	case a.Is("mode") && !distinct && a.OrderBy == nil:
		reduce = a.mode()
	case !distinct:
		reduce = a.regrouped(everyRow)
	case a.UsesOrder():
		reduce = a.regrouped(a.firstRows())
	case running && counts:
		reduce = a.count(a.firstInPartition())
	case running:
		reduce = a.merged(a.firstInPartition())
	case counts:
		reduce = a.countDistinct()
	default:
		reduce = a.mergedDistinct()
	}
	s.eachFrame(call, result, reduce)
}

// counted returns the rows that pass the filter and, if asked, have a first argument. It is nil if all do.
func (a *aggregation) counted(skipNulls bool) *bitmap {
	var rows *bitmap
	if skipNulls && len(a.Args) > 0 && a.args[a.Args[0]].hasNulls {
		rows = new(a.args[a.Args[0]].marks(false))
	}
	if a.Filter == nil {
		return rows
	}
	passed := a.args[*a.Filter].marks(true)
	if rows != nil {
		kernel.And(passed.words, rows.words)
	}
	return &passed
}

// count returns the reducer that counts the marked rows.
func (a *aggregation) count(marked *bitmap) reducer {
	var counted tally
	if marked != nil {
		counted.marked = newCountedSet(*marked)
	}
	return func(f frames) arrow.Array {
		return integers(a.env.Allocator, f.len(), func(dst []int64) {
			clear(dst)
			for _, part := range f {
				for i := range dst {
					dst[i] += int64(counted.before(part.ends[i]) - counted.before(part.starts[i]))
				}
			}
		})
	}
}

func (a *aggregation) newStates(call aggregate.Call, types ...arrow.DataType) *aggregate.States {
	states := must(aggregate.New([]aggregate.Call{call}, types))
	a.cleanup = append(a.cleanup, states.Free)
	return states
}

// results returns those of the groups from 1 to n.
func (a *aggregation) results(states *aggregate.States, n int) arrow.Array {
	return must(states.Results(nil, a.env.Allocator, 1, n+1))[0]
}

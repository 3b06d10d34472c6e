package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/expr"
)

// A step is one transformation. It is immutable plain data: its exported fields go to JSON and back.
type step interface {
	// kind is one word for the step, such as "filter".
	kind() string
	// String gives its arguments.
	String() string
	// resolve checks the step against its inputs' schemas, and returns it with exact column names,
	// along with the schema of its result. A resolved step is resolved again whenever its inputs
	// change; it must then give the same names, even if the inputs lost columns that it did not need.
	resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error)
	// prune returns the step reduced to give at least the wanted columns of n, and the columns that
	// it then needs of each input. An input may still give more than that.
	prune(n *node, wanted columnSet) (step, []columnSet)
	// open returns the operator. It must not read.
	open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error)
}

// A wideStep needs rows from other partitions of its input, and so ends a stage.
// It gets a share of the memory limit.
type wideStep interface {
	step
	// exchange says how the rows of one input must be spread over the next stage's tasks.
	exchange(n *node, input int) job.Exchange
}

// A filterPasser is a step that some conditions can move below.
type filterPasser interface {
	// passFilter takes a condition on n's result that cannot fail. It returns what to apply to each
	// input (the zero Expr for nothing), and whether the condition must also stay above n.
	passFilter(n *node, condition expr.Expr) (below []expr.Expr, stays bool)
}

// A sortedStep knows the order of its result.
type sortedStep interface {
	// sortedBy returns the keys that n's rows are sorted by, unless n.unordered.
	sortedBy(n *node) []flow.SortKey
}

// An orderUser says when the order of an input matters. For any other step it matters just when
// the order of its own result can be seen.
type orderUser interface {
	usesOrder(n *node, input int) bool
}

// A shorthand is what a user writes for several steps, which depend on the input's schema.
type shorthand interface {
	kind() string
	// expand returns the resolved steps on top of a resolved input.
	expand(input *node) (*node, error)
}

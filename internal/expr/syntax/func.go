package syntax

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// A Func is one of the caller's own functions. A call of it carries it, so there is no registry.
// The public Function is defined as it, which is why its fields are not exported.
type Func struct {
	name   string
	params []arrow.DataType
	result arrow.DataType
	eval   Evaluator
	fault  error
}

// An Evaluator returns a value for each of some rows, given a column for each argument.
type Evaluator = func(alloc memory.Allocator, args []arrow.Array) (arrow.Array, error)

// NewFunc returns a function. With a fault, its calls are invalid.
func NewFunc(name string, params []arrow.DataType, result arrow.DataType, eval Evaluator, fault error) *Func {
	return &Func{name, params, result, eval, fault}
}

func (f *Func) Name() string             { return f.name }
func (f *Func) Params() []arrow.DataType { return f.params }
func (f *Func) Result() arrow.DataType   { return f.result }
func (f *Func) Evaluator() Evaluator     { return f.eval }

// Signature spells its name and types, which is all that another process can know of it.
func (f *Func) Signature() string {
	names := make([]string, len(f.params))
	for i, t := range f.params {
		names[i] = cell.TypeName(t)
	}
	return fmt.Sprintf("%s(%s) %s", f.name, strings.Join(names, ", "), cell.TypeName(f.result))
}

// Err returns what is wrong with the function, if anything.
func (f *Func) Err() error { return f.fault }

// Calling returns a copy of the call n that calls f.
func (n *Node) Calling(f *Func) *Node {
	if f.fault != nil {
		return Fail("%v", f.fault)
	}
	c := n.WithArgs(n.Args)
	if c.Kind == Call {
		c.Func = f
	}
	return c
}

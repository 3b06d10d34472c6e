package syntax

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/sieve"
)

// A Func is one of the caller's own functions. A call of it carries it, so there is no registry.
// The public Function is defined as it, and so it has no exported field.
type Func struct{ definition Definition }

// A Definition says what a [Func] takes and gives.
type Definition struct {
	Name       string
	Params     []arrow.DataType
	Result     arrow.DataType
	TakesNulls bool // otherwise a null argument gives null, with no call
	Eval       func(args []arrow.Array) (arrow.Array, error)
	Err        error // what is wrong with it, which makes its calls invalid
	// Sieve, if set, stands for all but the Name: the function says whether its one argument may be in it.
	Sieve *sieve.Sieve
}

// Define returns a function that is equal to no other.
func Define(d Definition) *Func { return &Func{d} }

// Definition returns what f was defined as.
func (f *Func) Definition() Definition { return f.definition }

// Signature spells its name and types, which is all that another process can know of it.
func (d Definition) Signature() string {
	names := make([]string, len(d.Params))
	for i, t := range d.Params {
		names[i] = cell.TypeName(t)
	}
	return fmt.Sprintf("%s(%s) %s", d.Name, strings.Join(names, ", "), cell.TypeName(d.Result))
}

// Using returns n with each call that has the name of one of the functions, and no function yet, calling it.
func (n *Node) Using(functions map[string]*Func) *Node {
	if n == nil || len(n.Args) == 0 {
		return n
	}
	args := make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.Using(functions)
	}
	c := n.WithArgs(args)
	if c.Kind == Call && c.Func == nil {
		c.Func = functions[c.Text]
	}
	return c
}

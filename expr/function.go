package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/gofunc"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// A Function is one of the caller's own, for filters and projections. An expression that calls it
// carries it, so nothing is registered. Make one with [Func] or [ArrowFunc].
//
// It must give the same result for the same arguments, and be safe for concurrent use. It may be called
// any number of times for a value, also for one that another condition rules out, and already while
// an expression is bound or a dataset pruned.
//
// An error that it returns is one in a row, and wraps [ErrInvalidValue] too: it is raised only if the
// row needs the value. A panic reaches the goroutine that runs the action.
type Function syntax.Func

// Func returns a function that calls fn for each row. fn takes one or more arguments, and returns a
// value, or a value and an error. Their types are booleans, numbers, strings, []byte, [time.Time]
// (in microseconds and UTC), [time.Duration] and [arrow.Date32], or pointers to those.
//
// A nil pointer is a null. A null for a parameter that is no pointer gives null, with no call.
//
// The name must not be that of a built-in function. Like other mistakes in building, this is
// reported by [Bind].
func Func(name string, fn any) *Function { return define(name, gofunc.Define(fn)) }

// ArrowFunc returns a function that works on many rows at a time. fn gets an array of each
// parameter's type, nulls included, which is valid until it returns. It returns a new array of the
// result's type and of the same length, or one that it has retained; anything else fails the action.
//
// After an error, fn is called again on fewer of the rows, to find those at fault.
func ArrowFunc(name string, params []arrow.DataType, result arrow.DataType, fn func(args []arrow.Array) (arrow.Array, error)) *Function {
	d := syntax.Definition{Params: slices.Clone(params), Result: result, TakesNulls: true, Eval: fn}
	switch {
	case fn == nil || len(params) == 0:
		d.Err = errors.New("it needs a Go function, and at least one parameter")
	case slices.ContainsFunc(append(slices.Clip(params), result), func(t arrow.DataType) bool { return t == nil || cell.Plain(t) != t }):
		d.Err = errors.New("each of its types must be given, and not be a dictionary, a run-end encoding or an extension")
	}
	return define(name, d)
}

func define(name string, d syntax.Definition) *Function {
	d.Name = strings.ToLower(name)
	if d.Err == nil && !typed.IsFreeName(d.Name) {
		d.Err = errors.New("its name must be one word, and not that of a built-in function")
	}
	if d.Err != nil {
		d.Err = fmt.Errorf("cannot use the function %q: %w", name, d.Err)
	}
	return (*Function)(syntax.Define(d))
}

func (f *Function) definition() syntax.Definition {
	if f == nil || (*syntax.Func)(f).Definition().Name == "" && (*syntax.Func)(f).Definition().Err == nil {
		return syntax.Definition{Err: errors.New("a Function must be made by Func or ArrowFunc")}
	}
	return (*syntax.Func)(f).Definition()
}

// Call calls f. Each argument is an [Expr], or a value for [Lit].
func (f *Function) Call(args ...any) Expr {
	d := f.definition()
	if d.Err != nil {
		return wrap(syntax.Fail("%v", d.Err))
	}
	n := syntax.Op(d.Name, operands(args)...)
	if n.Kind == syntax.Call {
		n.Func = (*syntax.Func)(f)
	}
	return wrap(n)
}

// Using returns e with the functions in place for the calls of their names. Text has only a
// function's name, so this is how an expression that was parsed gets the caller's own.
func (e Expr) Using(functions ...*Function) Expr {
	byName := make(map[string]*syntax.Func, len(functions))
	for _, f := range functions {
		d := f.definition()
		if other := byName[d.Name]; other != nil && other != (*syntax.Func)(f) {
			d.Err = fmt.Errorf("two functions are named %q", d.Name)
		}
		if d.Err != nil {
			return wrap(syntax.Fail("%v", d.Err))
		}
		byName[d.Name] = (*syntax.Func)(f)
	}
	return wrap(e.root().Using(byName))
}

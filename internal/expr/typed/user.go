package typed

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// userFunction binds calls of one of the caller's own functions.
func userFunction(f syntax.Definition) function {
	if f.Sieve != nil {
		return sieveFunction(f.Sieve)
	}
	return function{params: slices.Repeat(takes(anything), len(f.Params)), bind: func(s site, args []*Node) *Node {
		for i, to := range f.Params {
			args[i] = s.argument(s.at.Args[i], args[i], to)
		}
		n, run := Node{Type: f.Result, args: args, fails: true}, func(c *call) { c.callUser(f) }
		if f.TakesNulls {
			return s.tolerant(n, run)
		}
		n.run = run
		return s.step(n)
	}}
}

// IsFreeName reports whether a call of that name parses as a call, and has no meaning yet.
func IsFreeName(name string) bool {
	parsed, err := syntax.Parse(name+"()", false)
	return err == nil && parsed[0].Is(name) && IsUnknownCall(parsed[0]) && !syntax.IsWindowFunction(name) && parsed[0].Clock(time.Time{}) == nil
}

// argument converts n to a parameter's type, if that is of its own kind or a wider one.
func (s site) argument(at *syntax.Node, n *Node, to arrow.DataType) *Node {
	n = reread(at, n, to)
	switch from, want := n.family, vector.FamilyOf(to); {
	case from == vector.Text && want == vector.Binary:
		n = s.retype(n, binaryType)
	case from == want, from == vector.Null, from == vector.Date && want == vector.Timestamp,
		from.Is(vector.Int) && want.Is(vector.Number), from == vector.Decimal && want == vector.Float:
	default:
		refuse(at, "%s needs %s, but %s", s.at.Text, cell.TypeName(to), describe(n))
	}
	return s.convert(n, to)
}

// callUser gives a function just the rows that are needed. After an error it tries each half of them,
// so that only the rows at fault fail, and other conditions can still rule those out.
func (c *call) callUser(f syntax.Definition) {
	rows := slices.Collect(vector.Rows(c.out.Valid))
	var needed column.Picks
	for _, row := range rows {
		needed.Add(0, row, 1)
	}
	args := make([]arrow.Array, len(c.args))
	for i, v := range c.args {
		args[i] = c.Array(v, f.Params[i])
		if len(rows) < v.Len {
			args[i] = c.Own(needed.Copy(c.Memory(), args[i]))
		}
	}
	var (
		results []arrow.Array
		places  column.Picks // of each row, among the results
		try     func(from, to int)
	)
	try = func(from, to int) {
		if from == to || c.Err != nil {
			return
		}
		switch result, err := c.evaluate(f, args, from, to); {
		case result != nil:
			for i, row := range rows[from:to] {
				places.AddNulls(row - places.Len())
				places.Add(len(results), i, 1)
			}
			results = append(results, result)
		case to-from > 1:
			try(from, (from+to)/2)
			try((from+to)/2, to)
		case err != nil:
			c.reject(rows[from], err)
		}
	}
	try(0, len(rows))
	places.AddNulls(c.out.Len - places.Len())

	var whole arrow.Array
	if len(results) == 1 && results[0].Len() == c.out.Len {
		whole = results[0]
	} else if len(results) > 0 {
		whole = c.Own(places.Copy(c.Memory(), results...))
	}
	if whole == nil {
		whole = c.Nulls(f.Result, c.out.Len)
	}
	c.out = vector.Load(c.Scratch, whole, c.out.Valid)
}

// evaluate returns a function's result for some rows, or its error. A result that breaks the
// function's own promise is no fault of a row, and fails the whole batch.
func (c *call) evaluate(f syntax.Definition, args []arrow.Array, from, to int) (arrow.Array, error) {
	part := make([]arrow.Array, len(args))
	for i, arg := range args {
		slice := array.NewSlice(arg, int64(from), int64(to))
		defer slice.Release()
		part[i] = slice
	}
	result, err := f.Eval(part)
	if err != nil {
		return nil, err
	}
	if result == nil {
		err = errors.New("no array and no error")
	} else if c.Own(result, nil).Len() != to-from {
		err = fmt.Errorf("%d values for %d rows", result.Len(), to-from)
	} else if !arrow.TypeEqual(result.DataType(), f.Result) {
		err = fmt.Errorf("%s, and not %s", cell.TypeName(result.DataType()), cell.TypeName(f.Result))
	}
	if err != nil {
		c.Fail(fmt.Errorf("the function %s returned %w", f.Name, err))
		return nil, nil
	}
	return result, nil
}

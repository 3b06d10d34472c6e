package typed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A function is an entry in the table of functions and operators.
type function struct {
	params   []vector.Family
	optional int       // how many of the last params may be left out
	variadic bool      // the last param may repeat
	compares bool      // a "word" among the arguments may be text
	follows  bool      // the result's family depends on the arguments', so that of an untyped null is open
	lambda   bool      // its second argument is one
	nested   *function // what the name means where an operand is nested
	// bind gets arguments that fit params. Unless a param allows vector.Null, NULL arrives
	// with a type, and a text literal as a value of the param's family.
	bind func(s site, args []*Node) *Node
}

const anything = vector.Flat | vector.Null | vector.Other

func takes(params ...vector.Family) []vector.Family { return params }

// The tables are built on first use. A key may list several names.
var (
	functions     map[string]function
	loadFunctions sync.Once
)

func allFunctions() map[string]function {
	loadFunctions.Do(func() {
		functions = map[string]function{}
		for _, table := range []map[string]function{comparisons(), choices(), arithmetic(), numberFunctions(), textFunctions(), patternFunctions(), timeFunctions(), hashFunctions(), jsonFunctions()} {
			for names, fn := range table {
				for name := range strings.SplitSeq(names, ", ") {
					functions[name] = fn
				}
			}
		}
		addNestedFunctions(functions)
	})
	return functions
}

// Names returns the names of all functions and operators.
func Names() []string { return slices.Sorted(maps.Keys(allFunctions())) }

// IsUnknownCall reports whether at calls a function that does not exist.
func IsUnknownCall(at *syntax.Node) bool {
	_, known := allFunctions()[at.Text]
	_, isJunction := junctionOf(at)
	return at.Kind == syntax.Call && at.Func == nil && !known && !isJunction && !at.Is("not") && !at.IsAggregate() && !at.Is(syntax.Lambda) && !IsUnnest(at)
}

func (s site) function() function {
	fn, known := allFunctions()[s.at.Text]
	switch {
	case s.at.Kind == syntax.Cast:
		return function{params: takes(anything), bind: site.cast}
	case s.at.Func != nil && !s.at.Distinct:
		return userFunction(s.at.Func.Definition())
	case s.at.IsAggregate():
		refuse(s.at, "%s is an aggregate, and %w", s.at.Text, ErrMisplacedAggregate)
	case syntax.IsWindowFunction(s.at.Text):
		refuse(s.at, "%s is a window function, and needs OVER (...)", s.at.Text)
	case IsUnnest(s.at):
		return s.unnesting()
	case s.at.Is(syntax.Spread):
		refuse(s.at, ".* can only stand alone in a list of columns")
	case s.at.Is(syntax.Lambda):
		refuse(s.at, "a lambda can only be the second argument of list_transform or list_filter")
	case !known && s.at.Func == nil:
		refuse(s.at, "unknown function %q%s", s.at.Text, suggest(s.at.Text, slices.Concat(Names(), syntax.Aggregates, syntax.RankingFunctions, syntax.ValueFunctions)))
	case s.at.Distinct:
		refuse(s.at, "DISTINCT only applies to an aggregate")
	}
	return fn
}

// check returns the operands as fn wants them.
func (s site) check(fn function, operands []*Node) []*Node {
	least, most := len(fn.params)-fn.optional, len(fn.params)
	if n := len(operands); n < least || n > most && !fn.variadic {
		count := fmt.Sprint(least)
		if fn.variadic {
			count += " or more"
		} else if most > least {
			count += fmt.Sprint(" to ", most)
		}
		count += " argument"
		if most != 1 || least != 1 || fn.variadic {
			count += "s"
		}
		refuse(s.at, "%s takes %s, not %d", s.at.Text, count, n)
	}
	args := slices.Clone(operands)
	for i, arg := range args {
		switch want := fn.params[min(i, most-1)]; {
		case arg.family.Is(want):
		case arg.family == vector.Null:
			args[i] = nullAs(arg, typicalOf(want))
		case arg.isWeak() && arg.family == vector.Text && want.Is(vector.Instant):
			args[i] = reread(s.at.Args[i], arg, typicalOf(vector.Timestamp))
		default:
			refuse(s.at.Args[i], "%s needs %s, but %s", s.at.Text, familyName(want), describe(arg))
		}
	}
	return args
}

func typicalOf(f vector.Family) arrow.DataType {
	switch {
	case f.Is(vector.Bytes):
		return textType
	case f.Is(vector.Int):
		return intType
	case f.Is(vector.Instant):
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	return boolType
}

func familyName(f vector.Family) string {
	switch {
	case f&vector.Flat == vector.Flat:
		return "a value that is not nested"
	case f.Is(vector.Text):
		return "text"
	case f.Is(vector.Float):
		return "a number"
	case f.Is(vector.Instant):
		return "a date or a timestamp"
	case f.Is(vector.Int):
		return "an integer"
	}
	return "a condition"
}

// apply binds a call of fn. Files in which a column is all null may not say its type, and what is
// computed from it must then suit whatever it would with any type.
func (s site) apply(fn function, operands []*Node) *Node {
	if fn.nested != nil && anyNested(operands...) {
		fn = *fn.nested
	}
	args := s.check(fn, operands)
	if fn.follows && slices.ContainsFunc(operands, func(n *Node) bool { return n.family == vector.Null }) {
		return s.untypedNull(operands...)
	}
	return fn.bind(s, args)
}

// untypedNull keeps its operands, for their errors and their columns.
func (s site) untypedNull(operands ...*Node) *Node {
	return s.step(Node{Type: arrow.Null, args: operands, operands: operands, run: func(*call) {}})
}

// step finishes a node that computes.
func (s site) step(n Node) *Node {
	n.at = s.at
	return finish(&n)
}

// fixed returns the value of an argument that must be the same for every row.
func (s site) fixed(args []*Node, i int) vector.Value {
	if !args[i].isConst() || args[i].null {
		refuse(s.at.Args[i], "argument %d of %s must be a constant, and not null", i+1, s.at.Text)
	}
	return args[i].value
}

func always([]span) bool { return true }

// ErrMisplacedAggregate is the cause of the error for an aggregate where one row is computed at a time.
var ErrMisplacedAggregate = errors.New("can only be used where rows are aggregated, outside any other aggregate")

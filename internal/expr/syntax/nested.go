package syntax

import (
	"slices"
	"strings"
)

// The operators on nested values, as the Text of a Call.
const (
	Index      = "[]"         // x[i]
	Slice      = "[:]"        // x[from:to], and perhaps a step
	ListValue  = "list_value" // [a, b]
	StructPack = "{}"         // {'a': 1}: pairs of a String and a value
	Spread     = ".*"         // s.*, but for the fields in the Strings after s
	Lambda     = "lambda"     // its Params, and then its body
	// Unnest takes a list or a struct, and then perhaps a Bool for recursive or a Number for max_depth.
	Unnest = "unnest"
	// Subscripts numbers the rows that Unnest gives for the same list.
	Subscripts = "generate_subscripts"
)

// The names of the functions that take a list and a lambda.
const (
	TransformNames = "list_transform, array_transform, list_apply, array_apply, apply"
	FilterNames    = "list_filter, array_filter"
)

// NewStruct returns a struct literal. Each field is a column, a struct's field or an Alias, which names it.
func NewStruct(fields []*Node) *Node {
	var args []*Node
	for _, field := range fields {
		if field.IsKind(Invalid) {
			return field
		}
		if !field.IsKind(Alias, Column, Word, Field, Param) {
			return Fail("each field of a struct needs a name, as in struct_pack(a := 1)")
		}
		args = append(args, New(String, field.Text), field.Unalias())
	}
	return Op(StructPack, args...)
}

// NewLambda returns a function of the params, which stand in body as the columns of their names.
func NewLambda(params []string, body *Node) *Node {
	var replace func(n *Node) *Node
	replace = func(n *Node) *Node {
		if n.IsKind(Column) && slices.Contains(params, n.Text) {
			return New(Param, n.Text)
		}
		if n == nil || len(n.Args) == 0 {
			return n
		}
		args := make([]*Node, len(n.Args))
		for i, arg := range n.Args {
			args[i] = replace(arg)
		}
		return n.WithArgs(args)
	}
	return lambdaOf(params, replace(body))
}

func lambdaOf(params []string, body *Node) *Node {
	if len(params) != 1 && (len(params) != 2 || strings.EqualFold(params[0], params[1])) {
		return Fail("a lambda has a name for the item, and perhaps another for its position")
	}
	var args []*Node
	for _, name := range params {
		if name == "" || nameLength(name) != len(name) || isReserved(name) {
			return Fail("%q cannot name a lambda's parameter", name)
		}
		args = append(args, New(Param, name))
	}
	return Op(Lambda, append(args, body)...)
}

// paramNamed returns the spelling of the innermost of the params that has this name in any case, or "".
func paramNamed(params []string, name string) string {
	for _, param := range slices.Backward(params) {
		if strings.EqualFold(param, name) {
			return param
		}
	}
	return ""
}

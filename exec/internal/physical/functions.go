package physical

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A step's expressions go to JSON as text, which has only the names of the caller's own functions.
// So a job lists those, and whoever decodes it provides the same.

// eachExpr visits the expressions that go to JSON, so that no step needs to list its own.
func eachExpr(v reflect.Value, visit func(reflect.Value)) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[expr.Expr]():
		visit(v)
	case kind == reflect.Pointer && !v.IsNil():
		eachExpr(v.Elem(), visit)
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			eachExpr(v.Index(i), visit)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachExpr(value, visit)
			}
		}
	}
}

// listFunctions adds to the job those that the steps call.
func (j *Job) listFunctions(root *Node) {
	root.Walk(func(n *Node) {
		eachExpr(reflect.ValueOf(n.Step), func(e reflect.Value) {
			for _, f := range tree.Funcs(e.Interface().(expr.Expr)) {
				if !slices.Contains(j.Functions, (*expr.Function)(f)) {
					j.Functions = append(j.Functions, (*expr.Function)(f))
				}
			}
		})
	})
}

// attachFunctions gives them to a step that has been decoded.
func (j *Job) attachFunctions(step reflect.Value) {
	if len(j.Functions) > 0 {
		eachExpr(step, func(e reflect.Value) { e.Set(reflect.ValueOf(e.Interface().(expr.Expr).Using(j.Functions...))) })
	}
}

// Signatures returns the name and the types of each function. No two may have one name.
func Signatures(functions []*expr.Function) (signatures []string, _ error) {
	if _, err := expr.Lit(nil).Using(functions...).MarshalText(); err != nil {
		return nil, fmt.Errorf("%w; a cluster knows a function by its name", err)
	}
	for _, f := range functions {
		signatures = append(signatures, (*syntax.Func)(f).Definition().Signature())
	}
	return signatures, nil
}

package sql

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// params has the literal of each parameter, by its name or its position.
type params map[string]expr.Expr

// parse returns a script's statements, and the values of their parameters.
func parse(text string, args []any) ([]*syntax.Statement, params, error) {
	whole := &syntax.Node{Source: text}
	script, err := syntax.ParseScript(text)
	if err != nil {
		return nil, nil, placed(whole, err)
	}
	values, err := paramsOf(args)
	if err == nil {
		err = values.check(script)
	}
	return script, values, placed(whole, err)
}

func paramsOf(args []any) (params, error) {
	values, positions := params{}, 0
	for _, arg := range args {
		var name string
		if named, ok := arg.(sql.NamedArg); ok {
			name, arg = strings.ToLower(named.Name), named.Value
		} else {
			positions++
			name = strconv.Itoa(positions)
		}
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("the parameter $%s has two values", name)
		}
		values[name] = literal(arg)
		if root := syntax.Tree(values[name]).Root(); root.IsKind(syntax.Invalid) {
			return nil, fmt.Errorf("the parameter $%s: %s", name, root.Text)
		}
	}
	return values, nil
}

// literal is expr.Lit, but that a slice is a list, and nil bytes are null.
func literal(arg any) expr.Expr {
	v := reflect.ValueOf(arg)
	if _, speaks := arg.(driver.Valuer); speaks || v.Kind() != reflect.Slice {
		return expr.Lit(arg)
	}
	if v.Type().Elem().Kind() == reflect.Uint8 {
		if v.IsNil() {
			arg = nil
		}
		return expr.Lit(arg)
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = expr.Lit(v.Index(i).Interface())
	}
	return expr.ListOf(items...)
}

// check refuses a parameter with no value, and a value with no parameter.
func (p params) check(script []*syntax.Statement) error {
	unused := maps.Clone(p)
	var numbered *syntax.Statement
	for _, s := range script {
		for _, name := range s.Params {
			if _, given := p[name]; !given {
				return s.At.Errorf("the parameter $%s has no value", name)
			}
			if _, err := strconv.Atoi(name); err == nil {
				if numbered != nil && numbered != s {
					return s.At.Errorf("only one statement of a script may have parameters by position; name them")
				}
				numbered = s
			}
			delete(unused, name)
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("a value is given for $%s, but there is no such parameter", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}

// fill puts values in the places of parameters.
func (p params) fill(e *syntax.Node) *syntax.Node {
	return e.Rewrite(func(n *syntax.Node) *syntax.Node {
		if value := syntax.Tree(p[n.Text]).Root(); n.Kind == syntax.Placeholder && value != nil {
			return value.WithArgs(value.Args).Placed(n)
		}
		return nil
	})
}

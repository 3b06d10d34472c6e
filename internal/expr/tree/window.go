package tree

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// LiftWindows takes the windows out of a list of columns, and gives each a name such as lag#1 that is not taken.
// In the rest, whose columns keep their own names, those names stand for the windows, and * leaves them out.
func LiftWindows(columns []expr.Expr, taken func(name string) bool) (windows, rest []expr.Expr) {
	lift := func(part expr.Expr) (expr.Expr, bool) {
		if !IsWindow(part) {
			return part, false
		}
		i := slices.IndexFunc(windows, func(w expr.Expr) bool { return Unalias(w).Equal(part) })
		if i < 0 || IsVolatile(part) || Funcs(part) != nil {
			var name string
			for n := 1; name == "" || taken(name) || slices.ContainsFunc(windows, func(w expr.Expr) bool { return w.Name() == name }); n++ {
				name = fmt.Sprint(root(part).Text, "#", n)
			}
			i, windows = len(windows), append(windows, part.As(name))
		}
		return expr.Col(windows[i].Name()), true
	}
	rest = slices.Clone(columns)
	for i, e := range rest {
		if HasWindow(e) {
			rest[i] = Rewrite(Unalias(e), lift).As(e.Name())
		}
	}
	for i, e := range rest {
		for _, w := range windows {
			if star := root(rest[i]); IsStar(e) {
				rest[i] = wrap(star.WithArgs(append(slices.Clone(star.Args), syntax.New(syntax.Column, w.Name()))))
			}
		}
	}
	return windows, rest
}

// Renamed returns a call of another function, with all else the same.
func Renamed(call expr.Expr, function string) expr.Expr {
	n := root(call).WithArgs(root(call).Args)
	n.Text = function
	return wrap(n)
}

// CastAs returns a cast of e to what a field holds. An error in it points at e.
func CastAs(e expr.Expr, to arrow.Field) expr.Expr {
	n := syntax.NewCastAs("cast", root(e), to)
	n.Source, n.Pos = root(e).Source, root(e).Pos
	return wrap(n)
}

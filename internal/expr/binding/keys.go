package binding

import (
	"math"

	"github.com/dsscan/dsscan/expr"
)

// FactsOf describes a column that holds only the given value.
func FactsOf(value any) expr.Facts {
	if value == nil {
		return expr.Facts{AllNull: true, NoNaN: true}
	}
	if f, ok := value.(float64); ok && math.IsNaN(f) {
		return expr.Facts{NoNulls: true}
	}
	return expr.Facts{Min: value, Max: value, Exact: true, NoNulls: true, NoNaN: true}
}

// GivenKeys returns what is left of the filter given the keys. The rest names none of them.
// A nil filter is always true.
func GivenKeys(filter *expr.Bound, keys map[string]any) (expr.Verdict, *expr.Bound) {
	if filter == nil {
		return expr.Always, nil
	}
	// Bounds settle most conditions, at a fraction of the cost of evaluating them.
	verdict, rest := filter.Simplify(func(path expr.Path) expr.Facts {
		if value, ok := keys[path[0]]; ok && (len(path) == 1 || value == nil) {
			return FactsOf(value)
		}
		return unknown(path)
	})
	if verdict != expr.Maybe {
		return verdict, nil
	}
	for _, path := range rest.Columns() {
		if _, ok := keys[path[0]]; ok {
			verdict, rest = With(rest, keys).Simplify(unknown)
			if verdict != expr.Maybe {
				return verdict, nil
			}
			break
		}
	}
	return expr.Maybe, rest
}

// unknown describes a column of files that have not been looked at.
func unknown(expr.Path) expr.Facts { return expr.Facts{MayNotFit: true} }

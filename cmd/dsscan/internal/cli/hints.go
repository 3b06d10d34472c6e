package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// advice says what to type instead, for a mistake that comes of taking a step for an SQL statement.
// It is empty for any other error.
func (s *stepFlags) advice(err error) string {
	if strings.Contains(err.Error(), "to partition by; the columns are") {
		return `to compute a key, add --derive "EXPR AS name"`
	}
	fault := expressionFault(err)
	if fault == nil {
		return ""
	}
	if strings.Contains(err.Error(), "on the right side: unknown column") {
		return "where the two sides' names differ, write left=right"
	}
	for _, flags := range s.steps {
		typedIn := func(name string) bool { return slices.Contains(flags[name], fault.Text) }
		if strings.Contains(fault.Message, "is an aggregate") {
			switch {
			case typedIn("select") || typedIn("derive"):
				return "aggregates go in --agg"
			case typedIn("filter"):
				return "name it in --agg with AS, and add --then before --filter"
			case typedIn("sort"):
				return "name it in --agg with AS, and sort by that name"
			}
		}
		for _, later := range []string{"group-by", "agg", "select"} {
			if typedIn("filter") && slices.ContainsFunc(flags[later], func(text string) bool { return makesMissingColumn(text, fault) }) {
				return fmt.Sprintf("--filter applies before --%s, unless --then comes between them", later)
			}
		}
	}
	return ""
}

func makesMissingColumn(list string, fault *expr.Error) bool {
	columns, _ := expr.ParseList(list)
	return slices.ContainsFunc(columns, func(column expr.Expr) bool {
		return column.Name() != tree.Unalias(column).Name() && strings.HasPrefix(fault.Message, fmt.Sprintf("unknown column %q", column.Name()))
	})
}

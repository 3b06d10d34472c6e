package temporal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/expr"
)

// functionsFor returns those of the worker's functions that a query calls.
func (w *taskWorker) functionsFor(signatures []string) (functions []*expr.Function, _ error) {
	for _, wanted := range signatures {
		i := slices.Index(w.signatures, wanted)
		if i >= 0 {
			functions = append(functions, w.Functions[i])
			continue
		}
		name, _, _ := strings.Cut(wanted, "(")
		has := "give it to every worker in WorkerOptions.Functions"
		if i := slices.IndexFunc(w.signatures, func(own string) bool { return strings.HasPrefix(own, name+"(") }); i >= 0 {
			has = "it has " + w.signatures[i]
		}
		return nil, fmt.Errorf("worker %s lacks the function %s, so %w; %s", w.name, wanted, ErrUnreachable, has)
	}
	return functions, nil
}

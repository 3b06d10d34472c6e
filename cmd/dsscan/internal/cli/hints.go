package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// flagsOfSteps names a plan's steps as the user typed them. The plan's own numbers would mislead,
// since one step of a command is several of a plan.
var flagsOfSteps = map[string]string{
	"join": "--join", "derive": "--derive", "filter": "--filter", "group": "--group-by/--agg", "select": "--select", "sort": "--sort",
}

// inTermsOfFlags names the flag that an error comes from, and adds a hint, if there is one.
func (s *stepFlags) inTermsOfFlags(err error, hint string) error {
	if failed, ok := errors.AsType[*exec.StepError](err); ok && flagsOfSteps[failed.Kind] != "" {
		flag, fault := flagsOfSteps[failed.Kind], expressionFault(err)
		// A right side's steps are numbered on their own, and its filter is the first.
		if failed.Kind == "filter" && failed.Number == 1 && fault != nil &&
			slices.ContainsFunc(s.steps, func(flags step) bool { return slices.Contains(flags["join-filter"], fault.Text) }) {
			flag = "--join-filter"
		}
		// The windows of --select may have been derived before the filter.
		if failed.Kind == "derive" && fault != nil &&
			slices.ContainsFunc(s.steps, func(flags step) bool { return slices.Contains(flags["select"], fault.Text) }) {
			flag = "--select"
		}
		err = fmt.Errorf("%s: %w", flag, failed.Err)
	}
	if hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

// hint says what to type instead, for a mistake that comes of taking a step for an SQL statement.
// It is empty for any other error.
func (s *stepFlags) hint(err error) string {
	if errors.Is(err, hive.ErrNoKeyColumn) {
		return `to compute a key, add --derive "EXPR AS name"`
	}
	fault := expressionFault(err)
	if fault == nil {
		return ""
	}
	if failed, ok := errors.AsType[*exec.StepError](err); ok && failed.Kind == "join" && fault.Unknown != "" {
		return "where the two sides' names differ, write left=right"
	}
	for _, flags := range s.steps {
		typedIn := func(name string) bool { return slices.Contains(flags[name], fault.Text) }
		if errors.Is(fault, typed.ErrMisplacedAggregate) {
			switch {
			case typedIn("select") || typedIn("derive"):
				return "aggregates go in --agg, or take OVER (...)"
			case typedIn("filter"):
				return "name it in --agg with AS, and add --then before --filter"
			case typedIn("sort"):
				return "name it in --agg with AS, and sort by that name"
			}
		}
		for _, later := range []string{"group-by", "agg", "select"} {
			for _, earlier := range []string{"filter", "derive"} {
				if typedIn(earlier) && slices.ContainsFunc(flags[later], func(text string) bool { return makesMissingColumn(text, fault) }) {
					return fmt.Sprintf("--%s applies before --%s, unless --then comes between them", earlier, later)
				}
			}
		}
	}
	return ""
}

func makesMissingColumn(list string, fault *expr.Error) bool {
	columns, _ := expr.ParseList(list)
	missing := fault.Unknown
	return missing != "" && slices.ContainsFunc(columns, func(column expr.Expr) bool {
		return column.Name() == missing && tree.Unalias(column).Name() != missing
	})
}

// sourceHint explains a missing source that was never meant as a path.
func (j *job) sourceHint(err error, sources []string) string {
	if len(sources) == 0 || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hive.ErrNoFiles) {
		return ""
	}
	if first, _, ok := strings.Cut(strings.ToUpper(sources[0]), " "); ok && (first == "SELECT" || first == "FROM" || first == "WITH") {
		return "a query is no SQL statement: use dsscan sql, or name a SOURCE and then steps such as --filter"
	}
	missing, ok := errors.AsType[*fs.PathError](err)
	if ok && len(j.steps.steps[0]) > 0 && slices.Contains(sources[1:], missing.Path) && !strings.ContainsAny(missing.Path, `/\.`) {
		return "if it belongs to a flag, put quotes around all of that flag's text"
	}
	return ""
}

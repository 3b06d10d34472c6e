package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// stepFlags holds, for each step, the texts that each of its flags was given.
type stepFlags struct {
	steps []step
	seed  *uint64 // of every sample; nil unless given
}

type step map[string][]string

// A change is one transformation of a plan. It may open further datasets.
type change func(plan exec.Plan, open opener) (exec.Plan, error)

type opener func(source string) (fragment.Dataset, error)

func (s *stepFlags) declare(flags *pflag.FlagSet) {
	s.steps = []step{{}}
	s.record(flags, "derive", "EXPRS", `Add or replace columns: "m3 * 1000 AS litres"`)
	s.record(flags, "filter", "EXPR", "Keep the rows where it is true, after the step's windows; may be repeated")
	s.record(flags, "sample", "N", "Keep N random rows, or with N% each row by that chance")
	flags.Var(parsed("S", &s.seed, parseSeed), "seed", "Make every --sample repeatable")
	s.record(flags, "group-by", "EXPRS", "Make one row of each group")
	s.record(flags, "agg", "EXPRS", `Aggregate each group, or all the rows: "sum(m3) AS total"`)
	s.record(flags, "select", "EXPRS", `Choose the columns: "a, b + 1 AS c, *"`)
	s.record(flags, "distinct", "", "Drop repeated rows")
	s.record(flags, "sort", "KEYS", `Order the rows: "a DESC, b NULLS FIRST"`)
	s.record(flags, "offset", "N", "Skip N rows")
	s.record(flags, "limit", "N", "Keep at most N rows")
	flags.VarPF(value{"", func(string) error {
		s.steps = append(s.steps, step{})
		return nil
	}}, "then", "", "Start another step, on the result so far").NoOptDefVal = "true"
}

// record declares a flag that belongs to the step in which it is typed.
// With no placeholder, it takes no text.
func (s *stepFlags) record(flags *pflag.FlagSet, name, placeholder, usage string) {
	flag := flags.VarPF(value{placeholder, func(text string) error {
		current := s.steps[len(s.steps)-1]
		current[name] = append(current[name], text)
		return nil
	}}, name, "", usage)
	if placeholder == "" {
		flag.NoOptDefVal = "true"
	}
}

// limited reports whether the user has said how many rows the result may have.
func (s *stepFlags) limited() bool { return s.steps[len(s.steps)-1]["limit"] != nil }

// parse checks all that can be checked without data, and returns the changes in their order.
func (s *stepFlags) parse() ([]change, error) {
	seed := rand.Uint64()
	if s.seed != nil {
		if !slices.ContainsFunc(s.steps, func(flags step) bool { return flags["sample"] != nil }) {
			return nil, wrongCallf("--seed needs --sample")
		}
		seed = *s.seed
	}
	var changes []change
	for _, flags := range s.steps {
		p := stepParser{flags: flags, seed: seed}
		p.join()
		p.parse()
		if p.err != nil {
			return nil, wrongCall{p.err}
		}
		changes = append(changes, p.changes...)
	}
	return changes, nil
}

// A stepParser reads the flags of one step, and keeps its first error.
type stepParser struct {
	flags   step
	seed    uint64
	changes []change
	err     error
}

func (p *stepParser) parse() {
	for _, columns := range each(p, "derive", expr.ParseList) {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Derive(columns...) })
	}
	columns := p.windowsFirst(list(p, "select", expr.ParseList))
	if conditions := each(p, "filter", expr.Parse); conditions != nil {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Filter(expr.And(conditions...)) })
	}
	if sample, ok := once(p, "sample", p.parseSample); ok {
		p.add(sample)
	}
	var keys []any
	for _, key := range list(p, "group-by", expr.ParseList) {
		keys = append(keys, key)
	}
	if aggregates := list(p, "agg", expr.ParseList); keys != nil || aggregates != nil {
		p.add(func(plan exec.Plan) exec.Plan { return plan.GroupBy(keys...).Agg(aggregates...) })
	}
	if columns != nil {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Select(columns...) })
	}
	if p.switchedOn("distinct") {
		p.add(exec.Plan.Distinct)
	}
	if order := list(p, "sort", exec.ParseSort); order != nil {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Sort(order...) })
	}
	if n, ok := once(p, "offset", atLeast[int64](0)); ok {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Offset(n) })
	}
	if n, ok := once(p, "limit", atLeast[int64](0)); ok {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Limit(n) })
	}
}

// windowsFirst computes the windows of --select before --filter and --sample, as those of --derive are, and returns
// what is left to select. After a grouping they stand over its result.
func (p *stepParser) windowsFirst(columns []expr.Expr) []expr.Expr {
	if p.flags["filter"] == nil && p.flags["sample"] == nil || p.flags["group-by"] != nil || p.flags["agg"] != nil {
		return columns
	}
	windows, rest := tree.LiftWindows(columns, func(string) bool { return false })
	if windows != nil {
		p.add(func(plan exec.Plan) exec.Plan { return plan.Derive(windows...) })
	}
	return rest
}

func (p *stepParser) parseSample(text string) (func(exec.Plan) exec.Plan, error) {
	if number, ok := strings.CutSuffix(text, "%"); ok {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent >= 0 && percent <= 100 {
			return func(plan exec.Plan) exec.Plan { return plan.SampleFraction(percent/100, p.seed) }, nil
		}
	} else if n, err := atLeast[int64](0)(text); err == nil {
		return func(plan exec.Plan) exec.Plan { return plan.Sample(n, p.seed) }, nil
	}
	return nil, errors.New("expected a whole number of 0 or more, or a percentage from 0% to 100%")
}

func parseSeed(text string) (*uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return nil, errors.New("expected a whole number from 0 to 2^64 - 1")
	}
	return &seed, nil
}

func (p *stepParser) add(transform func(exec.Plan) exec.Plan) {
	p.changes = append(p.changes, func(plan exec.Plan, _ opener) (exec.Plan, error) { return transform(plan), nil })
}

func (p *stepParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *stepParser) switchedOn(name string) bool {
	return slices.Contains(each(p, name, choices[bool]{{"true", true}, {"false", false}}.parse), true)
}

// each parses every text that a flag was given.
func each[T any](p *stepParser, name string, parse func(string) (T, error)) []T {
	var results []T
	for _, text := range p.flags[name] {
		result, err := parse(text)
		switch {
		case err == nil:
			results = append(results, result)
		case expressionFault(err) != nil:
			p.fail("--%s: %w", name, err)
		default:
			p.fail("--%s %q: %w", name, text, err)
		}
	}
	return results
}

// list joins the lists that a flag was given.
func list[T any](p *stepParser, name string, parse func(string) ([]T, error)) []T {
	return slices.Concat(each(p, name, parse)...)
}

// once parses a flag that a step may have only once.
func once[T any](p *stepParser, name string, parse func(string) (T, error)) (result T, given bool) {
	results := each(p, name, parse)
	if len(results) > 1 {
		p.fail("--%s is given twice in one step; --then starts another", name)
	}
	if len(results) == 0 {
		return result, false
	}
	return results[0], true
}

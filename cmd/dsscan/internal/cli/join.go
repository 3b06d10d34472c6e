package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
)

var joinKinds = choices[exec.JoinKind]{
	{"inner", exec.InnerJoin}, {"left", exec.LeftJoin}, {"right", exec.RightJoin},
	{"full", exec.FullJoin}, {"semi", exec.SemiJoin}, {"anti", exec.AntiJoin},
}

var directions = choices[exec.Direction]{{"backward", exec.Backward}, {"forward", exec.Forward}, {"nearest", exec.Nearest}}

func (s *stepFlags) declareJoin(flags *pflag.FlagSet) {
	s.record(flags, "join", "SOURCE", "The right side")
	s.record(flags, "on", "KEYS", `The columns that must be equal: "k, left=right"`)
	s.record(flags, "how", "KIND", joinKinds.String()+" (default: inner, or left with --asof)")
	s.record(flags, "join-filter", "EXPR", "Filter the right side first")
	s.record(flags, "asof", "COLUMN", "Match the closest value of this column, or of left=right")
	s.record(flags, "direction", "WAY", "Where --asof looks: "+directions.String()+" (default: backward)")
	s.record(flags, "within", "DISTANCE", "How far --asof looks: 500ms, 1h, 2d, 3mo, 1y, or a number")
	s.record(flags, "strict", "", "--asof does not match an equal value")
}

func (p *stepParser) join() {
	p.needs("join", "on", "how", "join-filter", "asof")
	p.needs("asof", "direction", "within", "strict")
	source, ok := once(p, "join", verbatim)
	if !ok {
		return
	}
	opts := exec.JoinOptions{On: list(p, "on", exec.ParseJoinKeys)}
	opts.How, _ = once(p, "how", joinKinds.parse)
	if key, ok := once(p, "asof", parseAsOfKey); ok {
		opts.AsOf = &exec.AsOf{On: key, Strict: p.switchedOn("strict")}
		opts.AsOf.Direction, _ = once(p, "direction", directions.parse)
		opts.AsOf.Within, _ = once(p, "within", verbatim)
	} else if opts.On == nil {
		p.fail("--join needs --on or --asof in its step")
	}
	conditions := each(p, "join-filter", expr.Parse)
	p.changes = append(p.changes, func(left exec.Plan, open opener) (exec.Plan, error) {
		dataset, err := open(source)
		if err != nil {
			return left, err
		}
		right := left.Runner().From(dataset)
		if conditions != nil {
			right = right.Filter(expr.And(conditions...))
		}
		return left.Join(right, &opts), nil
	})
}

// needs refuses any of some flags in a step that lacks another.
func (p *stepParser) needs(needed string, dependents ...string) {
	for _, name := range dependents {
		if p.flags[name] != nil && p.flags[needed] == nil {
			p.fail("--%s needs --%s in its step", name, needed)
		}
	}
}

func parseAsOfKey(text string) (exec.JoinKey, error) {
	keys, err := exec.ParseJoinKeys(text)
	if err != nil {
		return exec.JoinKey{}, err
	}
	if len(keys) != 1 {
		return exec.JoinKey{}, errors.New("expected one column, or left=right")
	}
	return keys[0], nil
}

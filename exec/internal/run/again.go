package run

import (
	"iter"

	"github.com/dsscan/dsscan/internal/scan"
)

// Tries returns a plan whose actions are the tries of one query, and what reports the last of them.
func (p Plan) Tries() (_ Plan, end func()) {
	if p.onEnd == nil {
		return p, func() {}
	}
	var last *Stats
	return p.OnEnd(func(st Stats) { last = &st }), func() {
		if last != nil {
			p.onEnd(*last)
		}
	}
}

// Again is [scan.Again] for an action of a plan.
func Again[T any](p Plan, try func(Plan) (T, error)) (T, error) {
	tries, end := p.Tries()
	defer end()
	return scan.Again(func() (T, error) { return try(tries) })
}

// AgainUntilGiven is [scan.AgainUntilGiven] for an action of a plan.
func AgainUntilGiven[V any](p Plan, try func(Plan) iter.Seq2[V, error]) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		tries, end := p.Tries()
		defer end()
		scan.AgainUntilGiven(try(tries))(yield)
	}
}

package exec

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/job"
)

// A stage is the steps that one task runs without waiting for another.
// A wide step is in two: it takes the rows of its inputs' stages, and is a source of the next.
type stage struct {
	steps   []*node // inputs first; the last gives its rows
	sources []*node // its scans, and the steps that take from other stages
	inputs  []*stage

	consumer *node // the step that takes its rows; nil for the last stage
	exchange job.Exchange
	window   *node // in the last stage, the limit that is applied again to all its tasks' rows
}

// stagesOf splits a plan. Each stage comes after those that it takes from.
func stagesOf(root *node) (stages []*stage) {
	var split func(last *node, s *stage) *stage
	split = func(last *node, s *stage) *stage {
		var gather func(n *node)
		gather = func(n *node) {
			for i, input := range n.inputs {
				if exchange, ends := exchangeOf(n, i); ends && n != s.window {
					s.inputs = append(s.inputs, split(input, &stage{consumer: n, exchange: exchange}))
				} else {
					gather(input)
				}
			}
			if _, ends := exchangeOf(n, 0); ends && n != s.window || len(n.inputs) == 0 {
				s.sources = append(s.sources, n)
			}
			s.steps = append(s.steps, n)
		}
		gather(last)
		stages = append(stages, s)
		return s
	}
	split(root, &stage{window: finalWindow(root)})
	return stages
}

// exchangeOf returns how a node takes an input's rows, if they come from another stage.
func exchangeOf(n *node, input int) (job.Exchange, bool) {
	switch s := n.step.(type) {
	case groupStep:
		return s.exchange(n, input), len(s.Apart) == 0
	case wideStep:
		return s.exchange(n, input), true
	case limitStep:
		return job.Exchange{Kind: job.Gather}, !inOneTask(n.inputs[0])
	}
	return job.Exchange{}, false
}

// inOneTask reports whether one task gives all of n's rows.
func inOneTask(n *node) bool {
	switch n.step.(type) {
	case filterStep, selectStep, unorderedStep:
		return inOneTask(n.inputs[0])
	case limitStep:
		return true
	}
	exchange, ends := exchangeOf(n, 0)
	return ends && exchange.Kind == job.Gather
}

// finalWindow returns the limit, or the limited scan, that only columns are computed after.
// Tasks then compute them for rows that the result leaves out, so none may be able to fail.
func finalWindow(n *node) *node {
	switch s := n.step.(type) {
	case unorderedStep:
		return finalWindow(n.inputs[0])
	case selectStep:
		if window := finalWindow(n.inputs[0]); window != nil && !canFail(n.inputs[0], s.Columns...) {
			return window
		}
	case limitStep:
		return n
	case scanStep:
		if s.limited() && !canFail(&node{schema: s.source.listing.Schema}, s.Columns...) {
			return n
		}
	}
	return nil
}

func windowOf(n *node) limitStep {
	if n == nil {
		return limitStep{Limit: noLimit}
	}
	if scan, ok := n.step.(scanStep); ok {
		return scan.Window
	}
	return n.step.(limitStep)
}

// inputOf returns the stage that gives one input of a source.
func (s *stage) inputOf(source *node, input int) *stage {
	return slices.DeleteFunc(slices.Clone(s.inputs), func(from *stage) bool { return from.consumer != source })[input]
}

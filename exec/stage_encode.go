package exec

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/dsscan/dsscan/exec/internal/job"
)

// encodeSteps sets the job's steps and datasets, and returns each node's index.
func encodeSteps(j *job.Job, root *node) (numbers map[*node]int, err error) {
	numbers = map[*node]int{}
	root.walk(func(n *node) {
		s := n.step
		if scan, ok := s.(scanStep); ok {
			scan.Dataset, j.Datasets = len(j.Datasets), append(j.Datasets, scan.source.listed)
			s = scan
		}
		out := job.Step{Kind: s.kind(), Unordered: n.unordered, Rows: n.rows}
		for _, input := range n.inputs {
			out.Inputs = append(out.Inputs, numbers[input])
		}
		if err == nil {
			out.Args, err = json.Marshal(s)
		}
		numbers[n], j.Steps = len(j.Steps), append(j.Steps, out)
	})
	return numbers, err
}

// decodeSteps returns the resolved nodes of the job's steps.
func decodeSteps(ctx context.Context, j *job.Job) ([]*node, error) {
	if j.Version != job.Version {
		return nil, fmt.Errorf("the job is of plan version %d, and this program runs version %d", j.Version, job.Version)
	}
	var nodes []*node
	for i, stored := range j.Steps {
		n, err := decodeNode(ctx, j, stored, nodes)
		if err != nil {
			return nil, &StepError{i, stored.Kind, err}
		}
		nodes = append(nodes, n)
	}
	if len(nodes) == 0 {
		return nil, errNoPlan
	}
	return nodes, nil
}

func decodeNode(ctx context.Context, j *job.Job, stored job.Step, earlier []*node) (*node, error) {
	s, arity, err := decodeStep(stored.Kind, stored.Args)
	if err != nil {
		return nil, err
	}
	if len(stored.Inputs) != arity && (stored.Kind != "union" || len(stored.Inputs) == 0) {
		return nil, fmt.Errorf("it cannot have %d inputs", len(stored.Inputs))
	}
	n := &node{step: s, unordered: stored.Unordered, rows: stored.Rows}
	for _, input := range stored.Inputs {
		if input < 0 || input >= len(earlier) {
			return nil, fmt.Errorf("its input %d is not an earlier step", input)
		}
		n.inputs = append(n.inputs, earlier[input])
	}
	if scan, ok := s.(scanStep); ok {
		if scan.Dataset < 0 || scan.Dataset >= len(j.Datasets) {
			return nil, fmt.Errorf("the job lacks dataset %d", scan.Dataset)
		}
		if scan.source, err = newSource(ctx, j.Datasets[scan.Dataset], j.Datasets[scan.Dataset]); err != nil {
			return nil, err
		}
		n.step = scan
	}
	return n, n.refresh()
}

func decodeStep(kind string, args []byte) (s step, inputs int, err error) {
	switch kind {
	case "scan":
		return decodeAs[scanStep](args, 0)
	case "filter":
		return decodeAs[filterStep](args, 1)
	case "select":
		return decodeAs[selectStep](args, 1)
	case "offset", "limit":
		return decodeAs[limitStep](args, 1)
	case "group":
		return decodeAs[groupStep](args, 1)
	case "sort", "top":
		return decodeAs[sortStep](args, 1)
	case "repartition":
		return decodeAs[repartitionStep](args, 1)
	case "join":
		return decodeAs[joinStep](args, 2)
	case "union":
		return decodeAs[unionStep](args, 2)
	}
	return nil, 0, fmt.Errorf("there is no step of kind %q", kind)
}

func decodeAs[S step](args []byte, inputs int) (step, int, error) {
	var s S
	err := json.Unmarshal(args, &s)
	return s, inputs, err
}

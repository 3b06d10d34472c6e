package physical

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/scan"
)

// Split cuts a plan at its exchanges, and sizes the stages. The plan must have been optimised as staged.
func Split(root *Node, sizing Sizing) (*Job, error) {
	s := &splitter{Job: &Job{Version: Version, Root: root}, Sizing: sizing, consumers: map[*Node]int{}, shared: map[Shared]Receive{}}
	if err := sizing.planBroadcasts(root); err != nil {
		return nil, err
	}
	s.listFunctions(root)
	s.final, s.Limit = root.finalLimit()
	last := &Stage{Parts: 1, Readers: 1, Consumer: -1, Enough: s.Limit.End()}
	s.add(last, s.cut(last, root))
	return s.Job, s.err
}

type splitter struct {
	*Job
	Sizing
	final     *Node
	consumers map[*Node]int
	shared    map[Shared]Receive // the stage that gives those rows to all their uses
	sources   int
	err       error
}

func (s *splitter) add(stage *Stage, root *Node) {
	for i := range stage.Tasks {
		stage.Tasks[i].Stage, stage.Tasks[i].Index = len(s.Stages), i
	}
	if s.err == nil {
		stage.Steps, s.err = encode(root)
	}
	s.Stages = append(s.Stages, *stage)
}

// cut returns as much of n as runs in the stage, and adds the stages that this takes from.
func (s *splitter) cut(stage *Stage, n *Node) *Node {
	own := *n
	own.Inputs = make([]*Node, len(n.Inputs))
	defer func() { stage.nodes = append(stage.nodes, n) }()
	if scan, ok := n.Step.(Scan); ok {
		return s.cutScan(stage, n, scan)
	}
	if small, ok := n.broadcastInput(); ok {
		s.consumers[n] = len(s.consumers)
		from, before := s.send(n, small, nil, 1), len(stage.Tasks)
		own.Inputs[small] = &Node{Step: from, Schema: n.Inputs[small].Schema, Rows: n.Inputs[small].Rows}
		own.Inputs[1-small] = s.cut(stage, n.Inputs[1-small])
		s.Stages[from.Stage].Readers = len(stage.Tasks) - before
		return &own
	}
	if n.exchanges == nil || n == s.final {
		for i, input := range n.Inputs {
			own.Inputs[i] = s.cut(stage, input)
		}
		if n == s.final {
			own.Step = firstRows(s.Limit)
		}
		return &own
	}
	var partial Step
	if step, ok := n.Step.(Splitter); ok {
		partial, own.Step = step.Split()
	}
	s.consumers[n] = len(s.consumers)
	tasks := make([]Task, s.parts(n))
	for i, input := range n.Inputs {
		own.Inputs[i] = &Node{Step: s.send(n, i, partial, len(tasks)), Schema: input.Schema, Rows: input.Rows}
		stage.Rows = plan.AddRows(stage.Rows, input.Rows)
	}
	for part := range tasks {
		tasks[part].Part = part
	}
	return s.source(stage, &own, tasks)
}

// send adds the stage that gives n one of its inputs.
func (s *splitter) send(n *Node, input int, partial Step, parts int) Receive {
	rows, isShared := n.Step.(Shared)
	if earlier, ok := s.shared[rows]; ok && isShared {
		return earlier
	}
	stage := &Stage{Exchange: n.exchanges[input], Parts: parts, Readers: 1, Consumer: s.consumers[n], Enough: plan.NoLimit, consumer: n}
	if limit, ok := n.Step.(Limit); ok {
		stage.Enough = limit.End()
	}
	root := s.cut(stage, n.Inputs[input])
	if partial != nil {
		root = &Node{Step: partial, Inputs: []*Node{root}, Schema: n.Schema, Unordered: n.Unordered, Rows: -1, Stores: n.Stores}
	}
	s.add(stage, root)
	_, states := partial.(Sender)
	from := Receive{len(s.Stages) - 1, stage.Exchange, states}
	if isShared {
		s.shared[rows] = from
	}
	return from
}

// source makes n the node that the tasks start from.
func (s *splitter) source(stage *Stage, n *Node, tasks []Task) *Node {
	s.sources++
	n.Source = s.sources
	for _, task := range tasks {
		task.Source = n.Source
		stage.Tasks = append(stage.Tasks, task)
	}
	return n
}

// cutScan returns a scan of a task's own row groups, which takes no limit. That is a step above it,
// and the columns are computed above that, since they may fail for a row that it leaves out.
func (s *splitter) cutScan(stage *Stage, n *Node, step Scan) *Node {
	logical, c := n.logical.Step.(plan.Scan), n.logical.Catalog
	stage.Rows = plan.AddRows(stage.Rows, scan.Rows(logical.Kept.Tasks))
	step.Dataset, s.Datasets = len(s.Datasets), append(s.Datasets, logical.Source.Listed)
	limit, own := step.Limit, *n
	step.Limit = plan.AllRows
	own.Step = step
	top := s.source(stage, &own, s.scanTasks(n, limit == plan.AllRows || n == s.final))
	then := func(above Step, schema *arrow.Schema) {
		top = &Node{Step: above, Inputs: []*Node{top}, Schema: schema, Unordered: n.Unordered, Rows: n.Rows}
	}
	switch {
	case n == s.final:
		then(firstRows(limit), n.Schema)
	case limit != plan.AllRows:
		bare := logical.Bare()
		step.Request = bare.Request(c)
		own.Step, own.Schema = step, schemaOf(c, bare.Outputs.IDs())
		then(Limit{limit}, own.Schema)
		then(Select{logical.Outputs.Named(c, bare.Outputs.IDs())}, n.Schema)
	}
	return top
}

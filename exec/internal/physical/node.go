// Package physical says how to compute a plan: which operator runs each step, on which named
// columns, and where the rows go from one task to another.
//
//	plan.Node ─ Lower ─▶ Node ─┬─▶ package run, whole
//	                           └─ Split ─▶ Job, of stages and tasks ─ JSON ─▶ package run, task by task
//
// Each step is in a file of its own, which registers it. Its exchanges follow from what the logical
// step needs.
package physical

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A Step is one operator with its arguments. It is plain data: its exported fields go to JSON and back.
// It may also be a [Splitter], and have notes for Explain.
type Step interface {
	// Describe returns one word for the step, such as "filter", and its arguments.
	Describe(n *Node) (kind, arguments string)
	// Open returns the stream of the result, which has n's schema. It must not read.
	Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error)
}

// A Splitter can do some of its work before its exchange. Any other step does it all afterwards.
type Splitter interface {
	// Split returns what each task of the earlier stage does, which may be nil, and what is left.
	Split() (partial, final Step)
}

// A Node is a step with its inputs.
type Node struct {
	Step   Step          `json:"-"`
	Inputs []*Node       `json:"-"`
	Schema *arrow.Schema `json:"-"`

	Unordered bool  `json:",omitempty"` // nobody can see the order of its rows
	Rows      int64 // the most that it gives; -1 if unknown
	Stores    bool  `json:",omitempty"` // it gets a share of the memory limit
	// Source numbers, from 1, the nodes of a stage that tasks start from.
	Source int `json:",omitempty"`

	logical     *plan.Node // not on a worker
	guessed     *int64     // its rows by load, kept since shared rows are asked for them many times
	byPartition bool       // a task must have whole partitions of its rows
	exchanges   []Exchange // for each input, if its rows come from another stage
}

// Walk visits the inputs of a node before the node, and what is below shared rows once.
func (n *Node) Walk(visit func(*Node)) { n.walk(visit, map[*Node]bool{}) }

func (n *Node) walk(visit func(*Node), visited map[*Node]bool) {
	for _, input := range n.Inputs {
		if !visited[input] {
			visited[input] = true
			input.walk(visit, visited)
		}
	}
	visit(n)
}

var (
	lowerers = map[reflect.Type]func(*plan.Node) Step{}
	steps    = map[string]reflect.Type{}
)

// register says how a logical step of type L becomes a physical one. Call it from the step's own file.
func register[L plan.Step, P Step](lower func(n *plan.Node, s L) P) {
	lowerers[reflect.TypeFor[L]()] = func(n *plan.Node) Step { return lower(n, n.Step.(L)) }
	registerJSON[P]()
}

// registerJSON lets a worker decode a step. Only one that [Splitter.Split] makes needs it besides register.
func registerJSON[P Step]() { steps[reflect.TypeFor[P]().Name()] = reflect.TypeFor[P]() }

// Lower returns the physical plan of a logical one.
func Lower(logical *plan.Node) (*Node, error) { return lowered(logical, map[*plan.Node]*Node{}) }

// lowered keeps what it has made, since the places of shared rows have one input.
func lowered(logical *plan.Node, made map[*plan.Node]*Node) (*Node, error) {
	if n := made[logical]; n != nil {
		return n, nil
	}
	lower, ok := lowerers[reflect.TypeOf(logical.Step)]
	if !ok {
		return nil, fmt.Errorf("no physical step is registered for %T", logical.Step)
	}
	n := &Node{Step: lower(logical), Unordered: logical.Unordered, Rows: logical.Rows, logical: logical}
	made[logical] = n
	for i, input := range logical.Inputs {
		below, err := lowered(input, made)
		if err != nil {
			return nil, err
		}
		n.Inputs, n.Stores = append(n.Inputs, below), n.Stores || logical.Step.Needs(i).Stores
	}
	ids := logical.Columns()
	if len(n.Inputs) == 1 && slices.Equal(ids, logical.Inputs[0].Columns()) {
		n.Schema = n.Inputs[0].Schema
	} else {
		n.Schema = schemaOf(logical.Catalog, ids)
	}
	return n, n.planExchanges()
}

func schemaOf(c *plan.Catalog, ids []plan.ID) *arrow.Schema {
	fields, names := make([]arrow.Field, len(ids)), c.Names(ids)
	for i, id := range ids {
		fields[i] = c.Field(id)
		fields[i].Name = names[id]
	}
	return arrow.NewSchema(fields, nil)
}

// inputNames returns the names that the columns have in the batches of one input.
func inputNames(n *plan.Node, input int) plan.Names {
	return n.Catalog.Names(n.Inputs[input].Columns())
}

// inputIndices returns their places there.
func inputIndices(n *plan.Node, input int) func(plan.ID) int {
	places := map[plan.ID]int{}
	for i, id := range n.Inputs[input].Columns() {
		places[id] = i + 1
	}
	return func(id plan.ID) int { return places[id] - 1 } // -1 for no column
}

package scan

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
)

// A projection makes the result's columns from the dataset's.
type projection struct {
	schema   *arrow.Schema
	paths    [][]string // what it needs of the dataset
	leaves   [][]string // the same, but also within lists and maps
	inputs   []string   // the columns of those paths, in the order that apply takes them
	outputs  []output
	computer binding.Projector
	coded    map[string]bool // the inputs that may arrive as codes
	identity bool            // the inputs are the result
	canFail  bool
}

type output struct {
	computed *expr.Bound // nil for a copy of an input
	input    int
	coded    bool
}

func noColumns() *projection { return &projection{schema: arrow.NewSchema(nil, nil), identity: true} }

func newProjection(columns []expr.Expr, dictionaries []string, dataset *arrow.Schema) (*projection, error) {
	if columns == nil {
		columns = []expr.Expr{expr.Star()}
	}
	if len(columns) == 0 {
		return noColumns(), nil
	}
	bounds, schema, err := binding.List(columns, dataset)
	if err != nil {
		return nil, err
	}
	p := &projection{schema: schema, identity: true, coded: map[string]bool{}}
	p.paths, p.leaves = make([][]string, 0, len(bounds)), make([][]string, 0, len(bounds))
	p.inputs, p.outputs = make([]string, 0, len(bounds)), make([]output, 0, len(bounds))
	index, coded := map[string]int{}, column.Among(schema, dictionaries)
	for i, bound := range bounds {
		paths, name := bound.Columns(), schema.Field(i).Name
		p.leaves = append(p.leaves, binding.Leaves(bound)...)
		for _, path := range paths {
			p.paths = append(p.paths, path)
			if _, ok := index[path[0]]; !ok {
				index[path[0]] = len(p.inputs)
				p.inputs = append(p.inputs, path[0])
			}
		}
		out := output{computed: bound}
		if path, plain := binding.Column(bound); plain && len(path) == 1 {
			out = output{input: index[path[0]], coded: coded[i]}
			if out.coded {
				p.coded[path[0]] = true
			}
		}
		p.outputs = append(p.outputs, out)
		p.identity = p.identity && out.computed == nil && out.input == i && p.inputs[i] == name
		p.canFail = p.canFail || binding.CanFail(bound)
	}
	p.prepareComputing(coded)
	return p, nil
}

// prepareComputing asks for codes where they spare work, unless an output needs the same column plain.
func (p *projection) prepareComputing(mayCode []bool) {
	p.computer = binding.Projector{Schema: p.schema, MayCode: mayCode}
	for _, out := range p.outputs {
		p.computer.Computed = append(p.computer.Computed, out.computed)
	}
	wanted := p.computer.EntryColumns()
	for _, out := range p.outputs {
		if out.computed == nil {
			delete(wanted, p.inputs[out.input])
		}
	}
	maps.Copy(p.coded, wanted)
}

func (p *projection) apply(alloc memory.Allocator, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if p.identity {
		batch.Retain()
		return batch, nil
	}
	return p.computer.Project(alloc, batch, func(i int) (arrow.Array, error) {
		out := p.outputs[i]
		if out.coded {
			batch.Column(out.input).Retain()
			return batch.Column(out.input), nil
		}
		return column.Convert(alloc, batch.Column(out.input), p.schema.Field(i).Type) // another output may have wanted codes
	})
}

package run

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/write"
)

// AsInput returns what makes a plan the input of a write, by calling prepare. Where the rows join
// a dataset, the plan that it passes reads text in that dataset's types.
func (p Plan) AsInput(dest string, o write.Options, prepare func(context.Context, Plan) (write.Input, error)) func(context.Context) (write.Input, error) {
	return func(ctx context.Context) (write.Input, error) {
		types := write.TypesOf(dest, o)
		if types == nil {
			return prepare(ctx, p)
		}
		typed := p.Of(plan.WithTypes(p.query, types.Fields))
		in, err := prepare(ctx, typed)
		if types.Reconsider(ctx, in.Schema) {
			typed = p.Of(plan.WithTypes(p.query, types.Fields))
			in, err = prepare(ctx, typed)
		}
		if source := plan.SoleSource(typed.query); err != nil && source != nil && source != typed.query {
			// Text with no rows has no types, and perhaps no names, for the steps to bind to.
			if bare, failed := prepare(ctx, p.Of(source)); failed == nil && bare.IsBlank(ctx) {
				return write.Input{Schema: arrow.NewSchema(nil, nil), Reads: bare.Reads}, nil
			}
		}
		return in, err
	}
}

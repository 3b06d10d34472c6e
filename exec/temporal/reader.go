package temporal

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
)

// Reader is [exec.Plan.Reader] on the cluster. A cluster reads every kept footer, even under a limit,
// so the reader's schema may have columns that [exec.Plan.Schema] leaves out.
func (c *Cluster) Reader(ctx context.Context, plan exec.Plan) (array.RecordReader, error) {
	result, err := scan.Promised(func() (scan.Result, error) {
		q, err := c.prepare(ctx, plan)
		if err != nil {
			return scan.Result{}, err
		}
		return scan.Result{Schema: q.schema, Batches: q.batches(ctx), Reads: q.job.Root.Reads()}, nil
	})
	if err != nil {
		return nil, err
	}
	return scan.Traced(pipeline.CallersReader(ctx, result.Schema, result.Batches), result.Reads), nil
}

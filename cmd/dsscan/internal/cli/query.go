package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/scan"
)

const aboutSources = `A SOURCE is a directory, a file, a glob, an s3:// or https:// URL, or - for
standard input, in Parquet, CSV, JSON or Arrow; or a Delta or Iceberg table.
Several form one dataset. Directories named key=value are columns. Expressions
are SQL, with text in 'quotes'.`

type query struct {
	job
	output outputFlags
	count  bool
}

func newQuery(con *console) *cobra.Command {
	q := &query{job: newJob(con)}
	command := &cobra.Command{
		Use:   "query SOURCE... [flags]",
		Short: "Filter, join, group and sort a dataset, and print the result",
		Long:  "Prints the result of some steps, and reads only what they need.\n\n" + aboutSources,
		Example: `  dsscan query readings --filter "period = '2026-03' AND m3 > 30" --stats
  dsscan query readings --select "subscriber, m3 * 1000 AS litres" --limit 5
  dsscan query readings --group-by subscriber --agg "sum(m3) AS total" \
      --then --filter "total > 400" --sort "total DESC" -o heavy.csv
  dsscan query trades --join quotes --on symbol --asof time --within 1h`,
		RunE: func(command *cobra.Command, sources []string) error { return q.execute(command.Context(), sources) },
	}
	declareFlags(command, con, q.sections(
		section{"Output", func(flags *pflag.FlagSet) {
			flags.BoolVar(&q.count, "count", false, "Print only the number of rows")
			q.output.declare(flags)
		}},
		section{"Parquet output", q.output.parquet.declare},
	)...)
	completeFlags(command, &datasets{environment: &q.environment, flags: &q.source}, &q.steps, 0)
	return command
}

func (q *query) execute(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return errNoSource
	}
	if q.output.path == "-" {
		q.output.path = ""
	}
	switch {
	case q.explain: // goes to standard output, and leaves the file alone
	case q.count:
		if q.output.namesBinary() {
			return wrongCallf("--count prints a number as plain text, which cannot go in %s", q.output.path)
		}
	default:
		if err := q.output.settle(q.con.out.screen, q.steps.limited()); err != nil {
			return err
		}
	}
	q.output.parquet.share(q.engine.Threads, q.engine.MemoryLimit)
	replace, err := q.replacer(ctx, q.output.path)
	if err != nil {
		return err
	}
	q.result = q.output.path
	return q.run(ctx, sources, func(plan exec.Plan) error {
		q.con.startProgress(func(elapsed time.Duration) string { return q.executor.Progress(elapsed, "") })
		defer q.con.stopProgress()
		_, err := scan.Again(func() (struct{}, error) { return struct{}{}, q.print(ctx, plan, replace) })
		return err
	})
}

// print fails for good only if some of the result has gone where it cannot be taken back.
func (q *query) print(ctx context.Context, plan exec.Plan, replace replacer) error {
	watched := new(watchedWriter)
	err := q.output.deliver(q.con.out, replace, func(w io.Writer) error {
		watched.Writer = w
		if q.count {
			return q.printCount(ctx, plan, watched)
		}
		return q.printRows(ctx, plan, watched)
	})
	if isDrafted(q.output.path) || !watched.used && q.output.compress == nil {
		return err
	}
	return scan.Final(err)
}

type watchedWriter struct {
	io.Writer
	used bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.used = w.used || len(p) > 0
	return w.Writer.Write(p)
}

func (q *query) printCount(ctx context.Context, plan exec.Plan, w io.Writer) error {
	n, err := q.executor.Count(ctx, plan)
	if err == nil {
		_, err = fmt.Fprintln(w, n)
	}
	return err
}

func (q *query) printRows(ctx context.Context, plan exec.Plan, w io.Writer) error {
	rows, err := q.executor.Reader(ctx, plan)
	if err != nil {
		return err
	}
	defer rows.Release()
	if traced, ok := rows.(scan.TracedReader); ok && (q.output.path != "" || isBinary(q.output.format)) {
		if err := scan.CheckNanoseconds(ctx, rows.Schema(), traced.Reads()); errors.Is(err, column.ErrLossy) {
			return fmt.Errorf(`%w; keep them with --type "COLUMN:timestamp[ns]", or drop them with --type "COLUMN:timestamp[us]"`, err)
		} else if err != nil {
			return err
		}
	}
	// After a failure nothing closes the writer: its ending would make a part look like the whole.
	writer, err := q.output.newWriter(w, rows.Schema())
	if err != nil {
		return err
	}
	for rows.Next() {
		if err := writer.Write(rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return writer.Close()
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

// A deletion is a job whose source is the list of --join, if it has one.
type deletion struct {
	job
	options hive.WriteOptions
	which   stepFlags // --filter and --join, which are about the dataset
}

func newDelete(con *console) *cobra.Command {
	d := &deletion{job: newJob(con)}
	d.steps.steps = []step{{}}
	command := &cobra.Command{
		Use:   "delete DATASET (--filter EXPR | --join SOURCE --on KEYS) [flags]",
		Short: "Remove rows from a Parquet dataset",
		Long: "Removes the rows where a filter is true, or that have a match in a list.\n" +
			"It is all or nothing, rewrites only the files that hold such rows, and\nkeeps no copy of them in DATASET.",
		Example: `  dsscan delete readings --filter "subscriber = 'A003'"
  dsscan delete readings --filter "period < '2026-03'" --dry-run
  dsscan delete readings --join closed.csv --on subscriber`,
		RunE: func(command *cobra.Command, paths []string) error { return d.execute(command.Context(), paths) },
	}
	declareFlags(command, con,
		section{"Which rows", d.declareRows},
		section{"The dataset", d.declareDataset},
		section{"The source of --join", d.source.declare},
		section{csvTitle, d.declareText},
		section{s3Title, d.s3.declare},
		section{"Running", d.declareRunning},
		section{"Running on a cluster", d.cluster.declare},
	)
	completeFlags(command, &datasets{environment: &d.environment, flags: new(sourceFlags)}, &d.steps, 0)
	return command
}

func (d *deletion) declareRows(flags *pflag.FlagSet) {
	d.which.steps = []step{{}}
	d.which.record(flags, "filter", "EXPR", "Remove the rows where it is true; may be repeated, and all must hold")
	d.which.record(flags, "join", "SOURCE", "Remove the rows that have a match in it")
	d.which.record(flags, "on", "KEYS", `The columns that must be equal: "k, in_dataset=in_source"`)
	d.which.record(flags, "join-filter", "EXPR", "Filter SOURCE first")
}

func (d *deletion) declareDataset(flags *pflag.FlagSet) {
	flags.BoolVar(&d.options.DryRun, "dry-run", false, "Say what would be removed, and change nothing")
	flags.BoolVar(&d.options.Force, "force", false, "Take a folder of datasets for one, and leave files that are not Parquet")
	declareWait(flags, &d.options.Wait)
}

// declareRunning leaves out the flags about a result, since there is none.
func (d *deletion) declareRunning(flags *pflag.FlagSet) {
	d.declareExcept(flags, "explain", "unordered")
}

func (d *deletion) execute(ctx context.Context, paths []string) error {
	p := stepParser{flags: d.which.steps[0]}
	p.needs("join", "on", "join-filter")
	p.needs("on", "join")
	filters, on, ofList := each(&p, "filter", expr.Parse), list(&p, "on", exec.ParseJoinKeys), each(&p, "join-filter", expr.Parse)
	sources := p.flags["join"]
	switch {
	case p.err != nil:
		return wrongCall{p.err}
	case len(paths) != 1 || paths[0] == "-":
		return wrongCallf("name one DATASET: a directory or an s3:// URL")
	case filters == nil && sources == nil:
		return wrongCallf("say which rows to delete, with --filter or --join; --filter true deletes them all")
	case filters != nil && sources != nil:
		return wrongCallf("give --filter or --join, and not both; --join-filter filters the list")
	case len(sources) > 1:
		return wrongCallf("--join is given twice; a glob or a directory names several files")
	}
	dest := paths[0]
	return d.change(ctx, sources, dest, &d.options, d.closingLine, func(plan exec.Plan) (hive.WriteResult, error) {
		if sources == nil {
			return d.executor.Delete(ctx, plan.Runner(), dest, expr.And(filters...), &d.options)
		}
		if ofList != nil {
			plan = plan.Filter(expr.And(ofList...))
		}
		result, err := d.executor.DeleteFrom(ctx, plan, dest, on, &d.options)
		if failed, ok := errors.AsType[*exec.StepError](err); ok {
			err = fmt.Errorf("--join-filter: %w", failed.Err)
		}
		return result, err
	})
}

func (d *deletion) closingLine(dest string, result hive.WriteResult, took time.Duration) string {
	verb := "deleted"
	if d.options.DryRun {
		verb = "would delete"
	}
	line := fmt.Sprintf("%s %s from %s", verb, display.Count(result.RemovedRows, "row"), display.Escape(dest))
	switch {
	case result.Files > 0:
		line += fmt.Sprintf(": %s, %s, in place of %s", display.Count(result.Files, "file"), display.Bytes(result.Bytes), display.Count(result.RemovedFiles, "file"))
	case result.RemovedFiles > 0:
		line += ": all of " + display.Count(result.RemovedFiles, "file")
	}
	return fmt.Sprintf("%s (%.2f s)\n", line, took.Seconds())
}

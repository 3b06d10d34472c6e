package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

type write struct {
	job
	options exec.UpsertOptions
	parquet parquetFlags
}

// upsertMode is a call of its own in the library.
const upsertMode hive.WriteMode = -1

var writeModes = choices[hive.WriteMode]{
	{"error", hive.ErrorIfExists},
	{"append", hive.Append},
	{"upsert", upsertMode},
	{"overwrite-partitions", hive.OverwritePartitions},
	{"overwrite", hive.Overwrite},
}

func newWrite(con *console) *cobra.Command {
	w := &write{job: newJob(con)}
	command := &cobra.Command{
		Use:   "write SOURCE... DEST [flags]",
		Short: "Store the result of a query as a partitioned Parquet dataset",
		Long:  "Stores the result of some steps as Parquet files in the directory DEST.\nA write is all or nothing, and DEST may be a source.\n\n" + aboutSources,
		Example: `  dsscan write readings.csv readings --partition-by period
  dsscan write march.csv readings --replace-where "period = '2026-03'"
  dsscan write fixes.csv readings --mode upsert --key subscriber,period
  dsscan write "logs/*.jsonl.gz" logs-by-day --derive "ts::DATE AS day" \
      --partition-by day --sort ts --bloom request_id`,
		RunE: func(command *cobra.Command, paths []string) error { return w.execute(command.Context(), paths) },
	}
	declareFlags(command, con, w.sections(section{"The dataset", w.declare}, section{"Its files", w.parquet.declare})...)
	completeFlags(command, &datasets{environment: &w.environment, flags: &w.source}, &w.steps, 1)
	return command
}

func (w *write) declare(flags *pflag.FlagSet) {
	o := &w.options
	flags.Var(names("COLUMNS", &o.PartitionBy), "partition-by", "Make a level of key=value directories of each (default: DEST's own)")
	flags.Var(parsed("MODE", &o.Mode, writeModes.parse), "mode", "What to do if DEST holds data: "+writeModes.String()+" (default: error)")
	flags.Var(names("COLUMNS", &o.Key), "key", "The columns that tell rows apart, for --mode upsert")
	flags.Var(parsed("COLUMN", &o.Latest, verbatim), "latest", "Of the rows with one key, keep that with the greatest value here")
	flags.Var(value{"EXPR", func(text string) error {
		condition, err := expr.Parse(text)
		if !o.ReplaceWhere.IsZero() {
			condition = expr.And(o.ReplaceWhere, condition)
		}
		o.ReplaceWhere = condition
		return err
	}}, "replace-where", "Replace DEST's rows where it is true, as it must be of each new one")
	flags.BoolVar(&o.Evolve, "evolve", false, "Let columns come and go, and types widen")
	flags.BoolVar(&o.Force, "force", false, "Write even where data might be lost, as to a folder of datasets")
	flags.BoolVar(&o.DryRun, "dry-run", false, "Say what would be written and removed, and change nothing")
	declareWait(flags, &o.Wait)
	flags.Var(parsed("N", &o.FileRows, atLeast[int64](1)), "file-rows", "The most rows in a file")
	flags.Var(parsed("SIZE", &o.FileBytes, parseSize), "file-bytes", "About the largest size of a file")
	flags.Var(parsed("N", &o.MaxPartitions, atLeast(1)), "max-partitions", "Refuse to make more (default: 100000)")
	flags.Var(parsed("N", &o.MaxOpenFiles, atLeast(1)), "max-open-files", "The most files to write at once")
}

func (w *write) execute(ctx context.Context, paths []string) error {
	if len(paths) < 2 {
		return wrongCallf("name a SOURCE, and then the directory DEST")
	}
	sources, dest := paths[:len(paths)-1], paths[len(paths)-1]
	if dest == "-" {
		return wrongCallf("DEST is a directory; for standard output, use dsscan query --format parquet")
	}
	if err := w.checkMode(); err != nil {
		return err
	}
	w.options.Parquet = w.parquet.options
	return w.change(ctx, sources, dest, &w.options.WriteOptions, w.closingLine, func(plan exec.Plan) (result hive.WriteResult, err error) {
		if w.options.Key != nil {
			result, err = w.executor.Upsert(ctx, plan, dest, &w.options)
		} else {
			result, err = w.executor.Write(ctx, plan, dest, &w.options.WriteOptions)
		}
		if errors.Is(err, hive.ErrTooManyPartitions) {
			err = fmt.Errorf("%w; --max-partitions raises the limit", err)
		}
		return result, err
	})
}

// checkMode refuses flags that the mode would ignore, and leaves the options as the library takes them.
func (w *write) checkMode() error {
	o := &w.options
	switch isUpsert := o.Mode == upsertMode; {
	case isUpsert && o.Key == nil:
		return wrongCallf("--mode upsert needs --key, the columns that tell rows apart")
	case !isUpsert && (o.Key != nil || o.Latest != ""):
		return wrongCallf("--key and --latest need --mode upsert")
	case !o.ReplaceWhere.IsZero() && (isUpsert || o.Mode == hive.OverwritePartitions):
		return wrongCallf("--replace-where says by itself which rows go; leave out --mode")
	case isUpsert:
		o.Mode = hive.Append
	}
	return nil
}

// change runs a job that changes the dataset at dest, with its progress and its closing line.
func (j *job) change(ctx context.Context, sources []string, dest string, o *hive.WriteOptions,
	closingLine func(string, hive.WriteResult, time.Duration) string, action func(exec.Plan) (hive.WriteResult, error)) (err error) {
	if o.FS, err = j.fileSystem(dest); err != nil {
		return err
	}
	var written atomic.Int64
	o.Progress = func(sofar hive.WriteResult) { written.Store(sofar.Bytes) }
	started := time.Now()
	j.result = dest
	return j.run(ctx, sources, func(plan exec.Plan) error {
		o.Notify = j.engine.Notify
		j.con.startProgress(func(elapsed time.Duration) string {
			achieved := ""
			if n := written.Load(); n > 0 {
				achieved = "wrote " + display.Bytes(n)
			}
			return j.executor.Progress(elapsed, achieved)
		})
		result, err := action(plan)
		j.con.stopProgress()
		j.written = &result
		if err == nil && !j.quiet {
			j.con.print(closingLine(dest, result, time.Since(started)))
		}
		return err
	})
}

func (w *write) closingLine(dest string, result hive.WriteResult, took time.Duration) string {
	verb := "wrote"
	if w.options.DryRun {
		verb = "would write"
	}
	line := fmt.Sprintf("%s %s to %s: %s", verb, display.Count(result.Rows, "row"), display.Escape(dest), display.Count(result.Files, "file"))
	if len(w.options.PartitionBy) > 0 || result.Partitions > 1 {
		line += " in " + display.Count(result.Partitions, "partition")
	}
	line += ", " + display.Bytes(result.Bytes)
	switch replacesRows := w.options.Key != nil || !w.options.ReplaceWhere.IsZero(); {
	case replacesRows && result.RemovedRows > 0:
		line += ", in place of " + display.Count(result.RemovedRows, "row") + " in " + display.Count(result.RemovedFiles, "file")
	case result.RemovedFiles > 0:
		line += ", in place of " + display.Count(result.RemovedFiles, "file") + " with " + display.Count(result.RemovedRows, "row")
	}
	return fmt.Sprintf("%s (%.2f s)\n", line, took.Seconds())
}

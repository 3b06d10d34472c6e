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
	"github.com/dsscan/dsscan/hive"
)

type write struct {
	job
	options hive.WriteOptions
	parquet parquetFlags
}

var writeModes = choices[hive.WriteMode]{
	{"error", hive.ErrorIfExists},
	{"append", hive.Append},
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
  dsscan write march.csv readings --partition-by period \
      --mode overwrite-partitions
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
	var err error
	if w.options.FS, err = w.fileSystem(dest); err != nil {
		return err
	}
	var written atomic.Int64
	w.options.Parquet = w.parquet.options
	w.options.Progress = func(sofar hive.WriteResult) { written.Store(sofar.Bytes) }
	started := time.Now()
	w.result = dest
	return w.run(ctx, sources, func(plan exec.Plan) error {
		w.options.Notify = w.engine.Notify
		w.con.startProgress(func(elapsed time.Duration) string {
			achieved := ""
			if n := written.Load(); n > 0 {
				achieved = "wrote " + display.Bytes(n)
			}
			return w.executor.Progress(elapsed, achieved)
		})
		result, err := w.executor.Write(ctx, plan, dest, &w.options)
		w.con.stopProgress()
		if errors.Is(err, hive.ErrTooManyPartitions) {
			return fmt.Errorf("%w; --max-partitions raises the limit", err)
		}
		w.written = &result
		if err == nil && !w.quiet {
			w.con.print(w.closingLine(dest, result, time.Since(started)))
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
	if result.RemovedFiles > 0 {
		line += ", in place of " + display.Count(result.RemovedFiles, "file") + " with " + display.Count(result.RemovedRows, "row")
	}
	return fmt.Sprintf("%s (%.2f s)\n", line, took.Seconds())
}

package cli

import (
	"cmp"
	"context"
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

// A compaction is a job with no source and no steps.
type compaction struct {
	job
	options exec.CompactOptions
	which   stepFlags // --filter and --sort, which are about the dataset
}

func newCompact(con *console) *cobra.Command {
	c := &compaction{job: newJob(con)}
	c.steps.steps, c.which.steps = []step{{}}, []step{{}}
	command := &cobra.Command{
		Use:   "compact DATASET [flags]",
		Short: "Merge the small files of a Parquet dataset",
		Long: "Merges the small files of each partition, and keeps the order of their rows.\n" +
			"It is all or nothing, and appends and queries go on beside it.",
		Example: `  dsscan compact readings
  dsscan compact readings --filter "period < '2026-12'" --sort subscriber
  dsscan compact s3://water/readings --file-bytes 512MiB --dry-run`,
		RunE: func(command *cobra.Command, paths []string) error { return c.execute(command.Context(), paths) },
	}
	declareFlags(command, con,
		section{"The dataset", c.declareDataset},
		section{s3Title, c.s3.declare},
		section{"Running", c.declareRunning},
		section{"Running on a cluster", c.cluster.declare},
	)
	completeFlags(command, &datasets{environment: &c.environment, flags: new(sourceFlags)}, &c.steps, 0)
	return command
}

func (c *compaction) declareDataset(flags *pflag.FlagSet) {
	o := &c.options
	c.which.record(flags, "filter", "EXPR", "Only the partitions whose keys make it true; may be repeated")
	c.which.record(flags, "sort", "KEYS", `Order each partition's rows: "a DESC, b NULLS FIRST"`)
	flags.Var(parsed("SIZE", &o.FileBytes, parseSize), "file-bytes", "The size to aim at; under half is small (default: 128MiB)")
	flags.BoolVar(&o.DryRun, "dry-run", false, "Say what would be merged, and change nothing")
	flags.BoolVar(&o.Force, "force", false, "Merge even where data might be lost, as in a folder of datasets")
	declareWait(flags, &o.Wait)
}

func (c *compaction) declareRunning(flags *pflag.FlagSet) {
	c.declareExcept(flags, "stats", "no-census", "explain", "tasks", "unordered", "batch-rows", "no-pushdown")
}

func (c *compaction) execute(ctx context.Context, paths []string) (err error) {
	p, o := stepParser{flags: c.which.steps[0]}, &c.options
	if filters := each(&p, "filter", expr.Parse); filters != nil {
		o.Filter = expr.And(filters...)
	}
	o.Sort = list(&p, "sort", exec.ParseSort)
	switch {
	case p.err != nil:
		return wrongCall{p.err}
	case len(paths) != 1 || paths[0] == "-":
		return wrongCallf("name one DATASET: a directory or an s3:// URL")
	}
	dest, started := paths[0], time.Now()
	if o.FS, err = c.fileSystem(dest); err != nil {
		return err
	}
	var sofar atomic.Pointer[hive.WriteResult]
	o.Progress = func(r hive.WriteResult) { sofar.Store(&r) }
	return c.run(ctx, nil, func(exec.Plan) error {
		e := &c.engine
		o.Threads, o.MemoryLimit, o.TempDir, o.Notify = e.Threads, e.MemoryLimit, e.TempDir, e.Notify
		c.con.startProgress(func(elapsed time.Duration) string { return c.progress(sofar.Load(), elapsed) })
		result, err := c.executor.Compact(ctx, dest, o)
		c.con.stopProgress()
		c.written = &result
		if err == nil && !c.quiet {
			c.con.print(c.closingLine(dest, result, time.Since(started)))
		}
		return err
	})
}

func (c *compaction) progress(sofar *hive.WriteResult, elapsed time.Duration) string {
	if c.cluster.address != "" {
		return c.executor.Progress(elapsed, "")
	}
	sofar = cmp.Or(sofar, new(hive.WriteResult))
	return fmt.Sprintf("merged %s, and finished %s (%.0f s)", display.Count(sofar.RemovedFiles, "file"), display.Count(sofar.Partitions, "partition"), elapsed.Seconds())
}

func (c *compaction) closingLine(dest string, result hive.WriteResult, took time.Duration) string {
	line := "nothing to compact in " + display.Escape(dest)
	if result.Files > 0 {
		verb := "compacted"
		if c.options.DryRun {
			verb = "would compact"
		}
		line = fmt.Sprintf("%s %s of %s: %s, %s, in place of %s", verb, display.Count(result.Partitions, "partition"), display.Escape(dest),
			display.Count(result.Files, "file"), display.Bytes(result.Bytes), display.Count(result.RemovedFiles, "file"))
	}
	return fmt.Sprintf("%s (%.2f s)\n", line, took.Seconds())
}

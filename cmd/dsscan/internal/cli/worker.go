package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec/temporal"
)

type worker struct {
	environment
	server serverFlags
	allow  []string
}

func newWorker(con *console) *cobra.Command {
	w := &worker{environment: environment{con: con}}
	command := &cobra.Command{
		Use:   "worker --cluster HOST:PORT --allow ROOT... [flags]",
		Short: "Run the tasks of queries and writes that name a cluster",
		Long:  "Runs the tasks that a Temporal server hands it, until it is interrupted.\nIt reads and writes only under its roots, which must include the scratch.",
		Example: `  dsscan worker --cluster temporal:7233 --allow /mnt/data --allow /mnt/scratch
  dsscan worker --cluster temporal:7233 --allow s3://lake s3://scratch`,
		RunE: func(command *cobra.Command, roots []string) error { return w.execute(command.Context(), roots) },
	}
	declareFlags(command, con,
		section{"The worker", w.declare},
		section{"The server", w.server.declare},
		section{s3Title, w.s3.declare},
	)
	completeFlags(command, nil, nil, 0) // none of them takes a column
	return command
}

func (w *worker) declare(flags *pflag.FlagSet) {
	e := &w.engine
	flags.Var(value{"ROOT", func(text string) error {
		root, err := verbatim(text)
		w.allow = append(w.allow, root)
		return err
	}}, "allow", "A directory or an s3:// URL to read and write under; more may follow")
	flags.Var(parsed("N", &e.Threads, atLeast(1)), "threads", "The tasks to run at once (default: one a core)")
	flags.Var(parsed("SIZE", &e.MemoryLimit, parseSize), "memory-limit", "For all of them together (default: by the machine's memory)")
	flags.Var(parsed("DIR", &e.TempDir, verbatim), "temp-dir", "Where work spills (default: the system's)")
	flags.BoolVarP(&w.quiet, "quiet", "q", false, "Do not report its start, or the tries that fail")
}

func (w *worker) execute(ctx context.Context, moreRoots []string) (err error) {
	switch {
	case w.server.address == "":
		return wrongCallf("name the Temporal server with --cluster HOST:PORT")
	case w.allow == nil:
		return wrongCallf("name with --allow each directory or URL that the worker may read and write under")
	}
	if err := w.prepare(); err != nil {
		return err
	}
	e := &w.engine
	opts := temporal.WorkerOptions{Allow: append(w.allow, moreRoots...), Threads: e.Threads, MemoryLimit: e.MemoryLimit, TempDir: e.TempDir, Notify: e.Notify}
	if opts.Connection, err = w.server.connection(); err != nil {
		return err
	}
	if opts.FS, err = w.fileSystem(opts.Allow...); err != nil {
		return err
	}
	return temporal.Work(ctx, &opts)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

// A job is what query and write have in common: sources, steps, and how to run them.
type job struct {
	environment
	source    sourceFlags
	steps     stepFlags
	stats     statsFlags
	cluster   clusterFlags
	profiles  profileFlags
	badRows   string                    // the file of --bad-rows
	result    string                    // the file or directory that the command writes, if any
	executor  executor                  // set while it runs
	written   *hive.WriteResult         // set once a dataset is changed
	last      func(exec.Plan) exec.Plan // a step that the command puts after the user's, if any
	unordered bool
	explain   bool
}

func newJob(con *console) job {
	return job{environment: environment{con: con}}
}

// sections puts a command's own flags among those of every job.
func (j *job) sections(own ...section) []section {
	all := []section{
		{"Steps, in the order in which they apply", j.steps.declare},
		{"Joins, which come first in their step", j.steps.declareJoin},
	}
	return append(append(all, own...),
		section{"Sources", j.source.declare},
		section{csvTitle, j.declareText},
		section{s3Title, j.s3.declare},
		section{"Running", j.declare},
		section{"Running on a cluster", j.cluster.declare},
	)
}

func (j *job) declare(flags *pflag.FlagSet) {
	e := &j.engine
	j.stats.declare(flags)
	flags.BoolVar(&j.explain, "explain", false, "Print the plan, and read no data page")
	flags.Var(parsed("N", &e.Tasks, atLeast(1)), "tasks", "The tasks in a stage, for --cluster and --explain")
	flags.BoolVar(&j.unordered, "unordered", false, "Let rows come in any order, unless sorted")
	flags.Var(parsed("N", &e.Threads, atLeast(1)), "threads", "The number of threads (default: one a core)")
	flags.Var(parsed("SIZE", &e.MemoryLimit, parseSize), "memory-limit", "Past this, such as 512MiB, work spills to disk (default: by the machine's memory)")
	flags.Var(parsed("DIR", &e.TempDir, verbatim), "temp-dir", "Where work spills (default: the system's)")
	flags.Var(parsed("N", &e.BatchRows, atLeast(1)), "batch-rows", "The most rows in a batch")
	flags.BoolVar(&e.NoPushdown, "no-pushdown", false, "Take no fast path: the same answer, slowly")
	flags.BoolVarP(&j.quiet, "quiet", "q", false, "Show no progress, notices or closing line")
	j.profiles.declare(flags)
}

// declareExcept is declare for a command that has no use for some of the flags.
func (j *job) declareExcept(flags *pflag.FlagSet, unused ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.SortFlags = false
	j.declare(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(unused, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

// run builds the plan, and passes it to the command's action unless the user only wants it explained.
func (j *job) run(ctx context.Context, sources []string, action func(exec.Plan) error) error {
	changes, err := j.steps.parse()
	if err = cmp.Or(err, j.source.check(), j.cluster.check(), j.stats.check(), j.prepare()); err != nil {
		return err
	}
	if j.explain {
		action = func(plan exec.Plan) error { return j.printPlan(ctx, plan) }
	}
	runner := exec.NewRunner(&j.engine)
	if j.executor, err = j.newExecutor(ctx, runner); err != nil {
		return err
	}
	defer j.executor.Close()

	datasets := &datasets{environment: &j.environment, flags: &j.source}
	defer datasets.close()
	err = j.keepingBadRows(ctx, sources, func() error {
		return j.profiles.around(func() error {
			plan, err := j.plan(ctx, runner, datasets, sources, changes)
			if err != nil {
				return err
			}
			return action(plan)
		})
	})
	if err != nil {
		return j.steps.inTermsOfFlags(err, cmp.Or(j.steps.hint(err), j.sourceHint(err, sources)))
	}
	return j.stats.report(ctx, j.con, j.executor, j.s3.traffic(), j.written)
}

func (j *job) plan(ctx context.Context, runner *exec.Runner, datasets *datasets, sources []string, changes []change) (plan exec.Plan, err error) {
	if len(sources) == 0 { // the action needs only the runner
		return runner.From(nil), nil
	}
	first, err := datasets.open(ctx, sources, false)
	if err != nil {
		return plan, err
	}
	plan = runner.From(first)
	openJoined := func(source string) (fragment.Dataset, error) { return datasets.open(ctx, []string{source}, true) }
	for _, change := range changes {
		if plan, err = change(plan, openJoined); err != nil {
			return plan, err
		}
	}
	if j.unordered {
		plan = plan.Unordered()
	}
	if j.last != nil {
		plan = j.last(plan)
	}
	return plan, datasets.checkAsOf()
}

func (j *job) printPlan(ctx context.Context, plan exec.Plan) error {
	text, err := plan.Explain(ctx)
	if err == nil {
		_, err = fmt.Fprint(j.con.out, display.Plan(text, j.con.out.width))
	}
	return err
}

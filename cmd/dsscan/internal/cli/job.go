package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/mem"
)

// A job is what query and write have in common: sources, steps, and how to run them.
type job struct {
	con        *console
	temporal   Temporal
	source     sourceFlags
	steps      stepFlags
	stats      statsFlags
	s3         s3Flags
	cluster    clusterFlags
	engine     exec.Options
	executor   Executor // set while it runs
	unordered  bool
	explain    bool
	quiet      bool
	cpuProfile string
}

// sections puts a command's own flags among those of every job.
func (j *job) sections(own ...section) []section {
	all := []section{
		{"Steps, in the order in which they apply", j.steps.declare},
		{"Joins, which come first in their step", j.steps.declareJoin},
	}
	return append(append(all, own...),
		section{"Sources", j.source.declare},
		section{"CSV sources (all detected unless given)", j.source.declareText},
		section{"S3 (otherwise as the AWS settings say)", j.s3.declare},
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
	flags.VarPF(parsed("FILE", &j.cpuProfile, verbatim), "cpuprofile", "", "Write a profile for go tool pprof").Hidden = true
}

// run builds the plan, and passes it to the command's action unless the user only wants it explained.
func (j *job) run(ctx context.Context, sources []string, action func(exec.Plan) error) error {
	changes, err := j.steps.parse()
	if err = cmp.Or(err, j.source.check(), j.checkTempDir(), j.stats.check(), j.cluster.check()); err != nil {
		return err
	}
	if j.cpuProfile != "" {
		stop, err := startProfile(j.cpuProfile)
		if err != nil {
			return err
		}
		defer stop()
	}
	j.engine.Allocator = mem.Recycler
	if j.engine.MemoryLimit == 0 {
		j.engine.MemoryLimit = exec.DefaultMemoryLimit()
	}
	tuneCollector(j.engine.MemoryLimit)
	if j.quiet {
		j.con.stopProgress()
	} else {
		j.engine.Notify = j.con.notify
	}
	runner := exec.NewRunner(&j.engine)
	if j.executor, err = j.newExecutor(ctx, runner); err != nil {
		return err
	}
	defer j.executor.Close()

	datasets := datasets{job: j}
	defer datasets.close()
	first, err := datasets.open(ctx, sources, false)
	if err != nil {
		return err
	}
	plan := runner.From(first)
	for _, change := range changes {
		plan, err = change(plan, func(source string) (fragment.Dataset, error) { return datasets.open(ctx, []string{source}, true) })
		if err != nil {
			return err
		}
	}
	if j.unordered {
		plan = plan.Unordered()
	}
	if j.explain {
		action = func(plan exec.Plan) error { return j.printPlan(ctx, plan) }
	}
	if err := action(plan); err != nil {
		if advice := j.steps.advice(err); advice != "" {
			return fmt.Errorf("%w; %s", err, advice)
		}
		return err
	}
	return j.stats.report(ctx, j.con, j.executor, j.s3.traffic())
}

func (j *job) printPlan(ctx context.Context, plan exec.Plan) error {
	text, err := plan.Explain(ctx)
	if err == nil {
		_, err = fmt.Fprint(j.con.out, text)
	}
	return err
}

// checkTempDir fails at once, rather than an hour into the work, at its first spill.
func (j *job) checkTempDir() error {
	if dir := j.engine.TempDir; dir != "" && !isDir(dir) {
		return fmt.Errorf("--temp-dir %s: no such directory", dir)
	}
	return nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func startProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, pprof.StartCPUProfile(file)
}

// datasets opens a job's sources, and closes them together.
type datasets struct {
	job       *job
	opened    []*hive.Dataset
	usedStdin bool
}

func (d *datasets) open(ctx context.Context, sources []string, joined bool) (fragment.Dataset, error) {
	for _, source := range sources {
		if source == "-" && d.usedStdin {
			return nil, wrongCallf("standard input (-) can be read only once")
		}
		d.usedStdin = d.usedStdin || source == "-"
	}
	opts, engine := d.job.source.options(ctx, joined), d.job.engine
	opts.Threads, opts.TempDir, opts.Notify = engine.Threads, engine.TempDir, engine.Notify
	var err error
	if opts.FS, err = d.job.fileSystem(sources...); err != nil {
		return nil, err
	}
	dataset, err := hive.OpenAll(ctx, sources, opts)
	if err != nil {
		return nil, err
	}
	d.opened = append(d.opened, dataset)
	return dataset, nil
}

func (d *datasets) close() {
	for _, dataset := range d.opened {
		dataset.Close()
	}
}

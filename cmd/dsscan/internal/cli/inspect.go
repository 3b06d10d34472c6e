package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/scanner/inspect"
)

type inspection struct {
	environment
	source            sourceFlags
	verify, json, all bool
	sourceWords       []string // the flags that say how to read the sources, as they were typed
}

func newInspect(con *console) *cobra.Command {
	in := &inspection{environment: environment{con: con}}
	command := &cobra.Command{
		Use:   "inspect SOURCE... [flags]",
		Short: "Show how a dataset is stored, and check its files",
		Long: "Shows a dataset's schema, partitions, columns and indexes, from its footers\n" +
			"alone, and gives advice on its layout. A faulty file gives exit status 1.",
		Example: `  dsscan inspect readings
  dsscan inspect readings/period=2026-03 --verify
  dsscan inspect "logs/*.parquet" --json`,
		RunE: func(command *cobra.Command, sources []string) error { return in.execute(command.Context(), sources) },
	}
	declareFlags(command, con,
		section{"The report", in.declare},
		section{"Sources", in.recording(in.source.declare)},
		section{csvTitle, in.recording(in.source.declareText)},
		section{s3Title, in.recording(in.s3.declare)},
	)
	completeFlags(command, &datasets{environment: &in.environment, flags: &in.source}, &stepFlags{}, 0)
	return command
}

func (in *inspection) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&in.verify, "verify", false, "Decode every page; check checksums, statistics and indexes")
	flags.BoolVar(&in.json, "json", false, "Print the same facts as JSON, in full")
	flags.BoolVar(&in.all, "all", false, "Shorten no list of partitions, columns, commits, metadata or problems")
	flags.Var(parsed("N", &in.engine.Threads, atLeast(1)), "threads", "The number of threads (default: one a core)")
	flags.BoolVarP(&in.quiet, "quiet", "q", false, "Show no progress or notices")
}

// A tapped flag also tells a function of its text.
type tapped struct {
	pflag.Value
	tap func(text string)
}

func (t tapped) Set(text string) error {
	t.tap(text)
	return t.Value.Set(text)
}

// recording declares flags that the commands in the advice must repeat, to read the same rows.
func (in *inspection) recording(declare func(*pflag.FlagSet)) func(*pflag.FlagSet) {
	return func(flags *pflag.FlagSet) {
		declare(flags)
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Value = tapped{flag.Value, func(text string) {
				word := "--" + flag.Name
				if flag.NoOptDefVal == "" || text != flag.NoOptDefVal {
					word += "=" + text
				}
				in.sourceWords = append(in.sourceWords, word)
			}}
		})
	}
}

func (in *inspection) execute(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return errNoSource
	}
	if err := cmp.Or(in.source.check(), in.prepare()); err != nil {
		return err
	}
	report, err := in.describe(ctx, sources)
	if err != nil {
		return err
	}
	for i, source := range sources {
		sources[i] = paths.Shown(source)
	}
	names := slices.Concat(sources, []string{besideSource(sources)})
	for i, name := range names {
		if name != "-" && strings.HasPrefix(name, "-") {
			names[i] = "./" + name // or it would be a flag
		}
	}
	rewrite := shellescape.QuoteCommand(append(names, in.sourceWords...))
	for i, advice := range report.Advice {
		report.Advice[i].Command = strings.Replace(advice.Command, "SOURCE DEST", rewrite, 1)
		if advice.InPlace != "" && len(in.sourceWords) == 0 && in.isOneDirectory(ctx, sources) {
			report.Advice[i].Command = strings.Replace(advice.InPlace, "SOURCE", shellescape.Quote(names[0]), 1)
		}
	}
	for i, problem := range report.Problems {
		report.Problems[i].Err = errors.New(withFlags(problem.Err.Error(), remedy.Of(problem.Err)))
	}
	out := in.con.out
	if in.json {
		err = printJSON(out, report)
	} else {
		view := display.Inspection{Style: out.style, Width: out.width, All: in.all}
		_, err = io.WriteString(out, view.Draw(strings.Join(sources, " "), report))
	}
	if err == nil && len(report.Problems) > 0 {
		return fmt.Errorf("found %s; the first: %w", display.Count(len(report.Problems), "problem"), report.Problems[0].Err)
	}
	return err
}

func (in *inspection) isOneDirectory(ctx context.Context, sources []string) bool {
	if len(sources) > 1 || paths.IsWeb(sources[0]) {
		return false
	}
	fsys, err := in.fileSystem(sources[0])
	if err != nil {
		return false
	}
	entry, err := store.New(fsys).Stat(ctx, paths.Clean(sources[0]))
	return err == nil && entry.Kind == store.Directory
}

func (in *inspection) describe(ctx context.Context, sources []string) (*inspect.Report, error) {
	var done, total atomic.Int64
	in.con.startProgress(func(elapsed time.Duration) string { return display.Share(done.Load(), total.Load(), elapsed) })
	defer in.con.stopProgress()
	datasets := datasets{environment: &in.environment, flags: &in.source}
	defer datasets.close()
	dataset, err := datasets.open(ctx, sources, false)
	if err = cmp.Or(err, datasets.checkAsOf()); err != nil {
		return nil, err
	}
	return inspect.Describe(ctx, dataset, &inspect.Options{Verify: in.verify, Threads: in.engine.Threads, Progress: func(n, of int64) {
		done.Store(n)
		total.Store(of)
	}})
}

// besideSource names a place for a rewritten dataset, or leaves that to the user where the obvious
// one might lie within a dataset.
func besideSource(sources []string) string {
	source := strings.TrimRight(filepath.ToSlash(sources[0]), "/")
	name := path.Base(source)
	stem, _, _ := strings.Cut(name, ".")
	isBucket := strings.HasSuffix(source, "://"+name)
	if len(sources) > 1 || stem == "" || stem == "-" || isBucket || paths.IsWeb(source) || strings.ContainsAny(source, "*?[{=") {
		return "DEST"
	}
	return strings.TrimSuffix(source, name) + stem + "-new"
}

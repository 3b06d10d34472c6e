package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands returns the commands with their flags, for the listing of the API.
func Commands() []*cobra.Command { return newRoot(newConsole(os.Stdout, os.Stderr), nil).Commands() }

func newRoot(con *console, temporal Temporal) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "dsscan",
		Short: "dsscan queries and writes directories of Parquet, CSV, JSON and Arrow files",
		Example: `  dsscan write readings.csv readings --partition-by period
  dsscan query readings --filter "period = '2026-03' AND m3 > 30" --stats
  dsscan query readings --group-by region --agg "sum(m3) AS total"`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		SuggestionsMinimumDistance: 2,
		Args:                       knownCommand,
		RunE: func(root *cobra.Command, _ []string) error {
			con.print(root.UsageString() + "\n")
			return wrongCallf("name a command")
		},
	}
	root.SetOut(con.out)
	root.SetErr(con.messages)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageFunc(printUsage)
	root.AddCommand(newQuery(con, temporal), newWrite(con, temporal), newInspect(con), newWorker(con, temporal), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return wrongCallf("version takes no arguments")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(con.out, "dsscan version", root.Version)
			return err
		},
	})
	return root
}

// release is set by .ci/release. Otherwise Go records the version.
var release string

func version() string {
	number := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		number = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(release, number), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func knownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return wrongCallf("unknown command %q; did you mean %s?", args[0], near[0])
	}
	return wrongCallf("unknown command %q; to read a file, use dsscan query", args[0])
}

// flagsMeant maps the words of SQL and of other tools to flags.
var flagsMeant = map[string]string{
	"where": "filter", "columns": "select", "order-by": "sort", "sort-by": "sort", "head": "limit", "unique": "distinct",
	"sep": "delimiter", "separator": "delimiter", "overwrite": "mode", "append": "mode", "having": "then",
}

func explainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return wrongCallf("--%s %q: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return wrongCall{err}
	}
	typed := unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" { // -filter for --filter
		typed = unknown.GetSpecifiedShortnames()
	}
	if meant := nearestFlag(command.Flags(), typed); meant != "" {
		return wrongCallf("%w; did you mean --%s?", err, meant)
	}
	return wrongCall{err}
}

// nearestFlag borrows cobra's suggestions, which it makes for commands only.
func nearestFlag(flags *pflag.FlagSet, typed string) string {
	if flags.Lookup(flagsMeant[typed]) != nil {
		return flagsMeant[typed]
	}
	var parent cobra.Command
	flags.VisitAll(func(flag *pflag.Flag) {
		parent.AddCommand(&cobra.Command{Use: flag.Name, Hidden: flag.Hidden, Run: func(*cobra.Command, []string) {}})
	})
	for parent.SuggestionsMinimumDistance = range min(3, len(typed)-1) {
		if near := parent.SuggestionsFor(strings.ReplaceAll(typed, "_", "-")); len(near) > 0 {
			return near[0]
		}
	}
	return ""
}

package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// Commands returns the commands with their flags, for the listing of the API.
func Commands() []*cobra.Command { return newRoot(newConsole(os.Stdout, os.Stderr), nil).Commands() }

func newRoot(con *console, args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:  "dsscan",
		Long: "Queries and writes directories of Parquet, CSV, JSON and Arrow files.",
		Example: `  dsscan write readings.csv readings --partition-by period
  dsscan query readings --filter "period = '2026-03' AND m3 > 30" --stats
  dsscan query readings --group-by region --agg "sum(m3) AS total"
  dsscan sql "SELECT region, sum(m3) FROM readings GROUP BY ALL"`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		SuggestionsMinimumDistance: 2,
		Args:                       knownCommand,
		RunE: func(root *cobra.Command, _ []string) error {
			con.print(overview(root, con.style) + "\n")
			return wrongCallf("name a command")
		},
	}
	root.SetOut(con.out)
	root.SetErr(con.messages)
	root.SetFlagErrorFunc(explainFlagError)
	root.Flags().Bool("version", false, "Print the version") // or cobra would take -v for it
	root.SetHelpFunc(func(*cobra.Command, []string) { fmt.Fprint(con.out, overview(root, con.out.style)) })
	switch { // declaring all the commands' flags is a twentieth of a short query
	case len(args) > 0 && args[0] == "query":
		root.AddCommand(newQuery(con))
	case len(args) > 0 && args[0] == "sql":
		root.AddCommand(newSQL(con))
	default:
		root.AddCommand(newQuery(con), newSQL(con), newWrite(con), newDelete(con), newCompact(con), newSummarize(con), newInspect(con), newWorker(con), newCompletion(con), newVersion(con))
	}
	root.SetHelpCommand(newHelp(root))
	return root
}

func newVersion(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return wrongCallf("version takes no arguments")
			}
			_, err := fmt.Fprintln(con.out, "dsscan version", command.Root().Version)
			return err
		},
	}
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

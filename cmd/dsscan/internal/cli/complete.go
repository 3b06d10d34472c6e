package cli

import (
	"context"
	"embed"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// Cobra's own scripts give up within open quotes, where most expressions are, and pass a name in
// backticks to the shell as a command. These speak the same protocol, and quote for themselves.
//
//go:embed shells
var scripts embed.FS

func newCompletion(con *console) *cobra.Command {
	shells := choices[string]{{"bash", "dsscan.bash"}, {"zsh", "dsscan.zsh"}, {"fish", "dsscan.fish"}, {"powershell", "dsscan.ps1"}}
	command := &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a script that completes flags and column names",
		Long:  "Prints a script with which a shell completes commands, flags and column names.",
		Example: `  eval "$(dsscan completion bash)"
  eval "$(dsscan completion zsh)"
  dsscan completion fish | source
  dsscan completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: shells.words(),
		RunE: func(_ *cobra.Command, args []string) error {
			name, err := shells.parse(strings.Join(args, " "))
			if err != nil {
				return wrongCallf("name a shell: %s", shells)
			}
			script, err := scripts.ReadFile("shells/" + name)
			if err == nil {
				_, err = con.out.Write(script)
			}
			return err
		},
	}
	declareFlags(command, con)
	return command
}

var (
	flagsWithColumns    = []string{"derive", "filter", "group-by", "agg", "select", "sort", "on", "asof", "join-filter", "partition-by", "bloom", "key", "latest", "replace-where"}
	placeholdersOfPaths = []string{"SOURCE", "FILE", "DIR", "ROOT"}
)

// completeFlags teaches shells the words and the column names that a command's flags take.
// Its last dests arguments are no sources.
func completeFlags(command *cobra.Command, sources *datasets, steps *stepFlags, dests int) {
	words := map[string][]string{
		"format": outputFormats.words(), "input-format": inputFormats.words(), "mode": writeModes.words(),
		"how": joinKinds.words(), "direction": directions.words(), "date-order": dateOrders.words(),
		"compression": {"zstd", "snappy", "gzip", "lz4", "brotli", "none"},
		"s3-sse":      {"AES256", "aws:kms", "aws:kms:dsse"},
	}
	columns := func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > dests {
			args = args[:len(args)-dests]
		}
		return completeName(sources.columnNames(command.Context(), args, steps), typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		// Registering fails only for a flag that does not exist, or is registered twice.
		if slices.Contains(flagsWithColumns, flag.Name) {
			_ = command.RegisterFlagCompletionFunc(flag.Name, columns)
		} else if list, ok := words[flag.Name]; ok {
			_ = command.RegisterFlagCompletionFunc(flag.Name, completeWord(list))
		} else if flag.NoOptDefVal == "" && !slices.Contains(placeholdersOfPaths, flag.Value.Type()) {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions)
		}
	})
}

func completeWord(words []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		unfit := func(word string) bool { return !strings.HasPrefix(word, typed) }
		return slices.DeleteFunc(slices.Clone(words), unfit), cobra.ShellCompDirectiveNoFileComp
	}
}

// columnNames returns the columns of the sources, and those that the steps join or name.
// It leaves some out rather than keep the user waiting.
func (d *datasets) columnNames(ctx context.Context, sources []string, steps *stepFlags) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer d.close()
	add := func(sources []string, joined bool) {
		if len(sources) == 0 || slices.Contains(sources, "-") {
			return
		}
		dataset, err := d.open(ctx, sources, joined)
		if err != nil {
			return
		}
		draft, err := fragment.DraftOf(ctx, dataset, expr.Expr{})
		if err != nil {
			return
		}
		for _, files := range []int{1, 0} { // the first file's columns stand if the others take too long
			listing, err := draft(ctx, fragment.Need{Fragments: files})
			if err != nil {
				return
			}
			for _, field := range listing.Schema.Fields() {
				names = append(names, field.Name)
			}
		}
	}
	add(sources, false)
	for _, step := range steps.steps {
		add(step["join"], true)
		for _, text := range slices.Concat(step["derive"], step["group-by"], step["agg"], step["select"]) {
			columns, _ := expr.ParseList(text) // one that is faulty names nothing
			for _, column := range columns {
				if column.Name() != tree.Unalias(column).Name() {
					names = append(names, column.Name())
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// completeName returns typed with its last word completed, for each name that fits.
func completeName(names []string, typed string) []string {
	before := strings.TrimRightFunc(typed, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	start, quoted := typed[len(before):], strings.Count(typed, "`")%2 == 1
	if quoted {
		at := strings.LastIndexByte(typed, '`')
		before, start = typed[:at], typed[at+1:]
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, start) || strings.ContainsFunc(name, unicode.IsControl)
	})
	awkward := func(name string) bool { return expr.Col(name).String() != name }
	// A shell inserts what all the offers start with, so a mix would erase the start of the name.
	quoted = quoted || start != "" && slices.ContainsFunc(names, awkward)
	for i, name := range names {
		if quoted || awkward(name) {
			name = "`" + strings.ReplaceAll(name, "`", "``") + "`"
		}
		names[i] = before + name
	}
	return names
}

package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/expr"
)

func newCompletion(con *console) *cobra.Command {
	scripts := choices[func(root *cobra.Command, w io.Writer) error]{
		{"bash", writeBashScript},
		{"zsh", (*cobra.Command).GenZshCompletion},
		{"fish", func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) }},
		{"powershell", (*cobra.Command).GenPowerShellCompletionWithDesc},
	}
	command := &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a script that completes flags and column names",
		Long:  "Prints a script with which a shell completes commands, flags and column names.\nBash needs its package bash-completion.",
		Example: `  source <(dsscan completion bash)
  source <(dsscan completion zsh)
  dsscan completion fish | source
  dsscan completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: scripts.words(),
		RunE: func(command *cobra.Command, args []string) error {
			write, err := scripts.parse(strings.Join(args, " "))
			if err != nil {
				return wrongCallf("name a shell: %s", scripts)
			}
			return write(command.Root(), con.out)
		},
	}
	declareFlags(command, con)
	return command
}

// writeBashScript adds to cobra's script, which gives up within open quotes, where most expressions are.
func writeBashScript(root *cobra.Command, w io.Writer) error {
	if err := root.GenBashCompletionV2(w, true); err != nil {
		return err
	}
	_, err := io.WriteString(w, `
__dsscan_even_in_quotes() {
    if [[ ${COMP_WORDS[COMP_CWORD]} != [\"\']"$2" ]]; then
        __start_dsscan "$@"
        return
    fi
    local before=${COMP_LINE:0:COMP_POINT-${#2}-1} line
    while IFS= read -r line; do
        [[ $line == :* ]] || COMPREPLY+=("$line")
    done < <(eval "$1 __completeNoDesc ${before#*"$1"}" '"$2"' 2>/dev/null)
}
complete -o default -F __dsscan_even_in_quotes dsscan
`)
	return err
}

var flagsWithColumns = []string{"derive", "filter", "group-by", "agg", "select", "sort", "on", "asof", "partition-by", "bloom"}

// completeFlags teaches shells the words and the column names that a command's flags take.
// Its last dests arguments are no sources.
func completeFlags(command *cobra.Command, sources *datasets, dests int) {
	words := map[string][]string{
		"format": outputFormats.words(), "input-format": inputFormats.words(), "mode": writeModes.words(),
		"how": joinKinds.words(), "direction": directions.words(), "date-order": dateOrders.words(),
		"compression": {"zstd", "snappy", "gzip", "lz4", "brotli", "none"},
	}
	columns := func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > dests {
			args = args[:len(args)-dests]
		}
		return sources.completeColumn(command.Context(), args, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		// Registering fails only for a flag that does not exist, or is registered twice.
		if slices.Contains(flagsWithColumns, flag.Name) {
			_ = command.RegisterFlagCompletionFunc(flag.Name, columns)
		} else if list, ok := words[flag.Name]; ok {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(list, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

// completeColumn returns typed with its last word completed, for each column that fits.
// It offers nothing rather than keep the user waiting.
func (d *datasets) completeColumn(ctx context.Context, sources []string, typed string) []string {
	if len(sources) == 0 || slices.Contains(sources, "-") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer d.close()
	dataset, err := d.open(ctx, sources, false)
	if err != nil {
		return nil
	}
	schema, err := dataset.Schema(ctx)
	if err != nil {
		return nil
	}
	before := strings.TrimRightFunc(typed, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	var completions []string
	for _, field := range schema.Fields() {
		if strings.HasPrefix(field.Name, typed[len(before):]) && !strings.ContainsFunc(field.Name, unicode.IsControl) {
			completions = append(completions, before+expr.Col(field.Name).String())
		}
	}
	return completions
}

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
)

// A section is the flags that the help shows under one title, in the order of their declaration.
type section struct {
	title   string
	declare func(*pflag.FlagSet)
}

const (
	csvTitle = "CSV sources (all detected unless given)"
	s3Title  = "S3 (otherwise as the AWS settings say)"
)

// declareFlags gives a command its flags, and a help that shows them by section.
func declareFlags(command *cobra.Command, con *console, sections ...section) {
	sets := make([]*pflag.FlagSet, len(sections))
	for i, s := range sections {
		sets[i] = pflag.NewFlagSet(s.title, pflag.ContinueOnError)
		sets[i].SortFlags = false
		s.declare(sets[i])
		command.Flags().AddFlagSet(sets[i])
	}
	command.SetHelpFunc(func(*cobra.Command, []string) {
		var help strings.Builder
		title := con.out.style.Bold
		fmt.Fprintf(&help, "%s dsscan %s\n\n%s\n\n%s\n%s\n", title("Usage:"), command.Use, command.Long, title("Examples:"), command.Example)
		for _, set := range sets {
			fmt.Fprintf(&help, "\n%s\n", title(set.Name()+":"))
			set.VisitAll(func(flag *pflag.Flag) { describeFlag(&help, flag, min(max(con.out.width, 80), 110)) })
		}
		fmt.Fprint(con.out, help.String())
	})
}

// overview lists the commands.
func overview(root *cobra.Command, style display.Style) string {
	text := fmt.Sprintf("%s dsscan COMMAND\n\n%s\n\n%s\n", style.Bold("Usage:"), root.Long, style.Bold("Commands:"))
	for _, command := range root.Commands() {
		if !command.Hidden {
			text += fmt.Sprintf("  %-12s%s\n", command.Name(), command.Short)
		}
	}
	return fmt.Sprintf("%s\n%s\n%s\n", text, style.Bold("Examples:"), root.Example)
}

func newHelp(root *cobra.Command) *cobra.Command {
	help := &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Show a command's flags and examples, as COMMAND --help does",
		RunE: func(_ *cobra.Command, args []string) error {
			command, rest, err := root.Find(args)
			if command == root {
				err = knownCommand(root, rest)
			}
			if err != nil {
				return err
			}
			return command.Help()
		},
	}
	for _, command := range root.Commands() {
		help.ValidArgs = append(help.ValidArgs, command.Name())
	}
	return help
}

func describeFlag(help *strings.Builder, flag *pflag.Flag, width int) {
	const indent = 26
	if flag.Hidden {
		return
	}
	line := "  --" + flag.Name
	if flag.Shorthand != "" {
		line = "  -" + flag.Shorthand + ", --" + flag.Name
	}
	if flag.NoOptDefVal == "" {
		line += " " + flag.Value.Type()
	}
	line = fmt.Sprintf("%-*s", indent, line)
	for word := range strings.FieldsSeq(flag.Usage) {
		if len(line)+1+len(word) >= width {
			help.WriteString(line + "\n")
			line = strings.Repeat(" ", indent)
		}
		line += " " + word
	}
	help.WriteString(line + "\n")
}

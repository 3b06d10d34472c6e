package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A section is the flags that the help shows under one title, in the order of their declaration.
type section struct {
	title   string
	declare func(*pflag.FlagSet)
}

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

// printUsage describes a command that has no flags of its own.
func printUsage(command *cobra.Command) error {
	usage := "Usage: " + command.CommandPath()
	if command.HasSubCommands() {
		usage += " COMMAND\n\nCommands:"
	}
	for _, sub := range command.Commands() {
		if !sub.Hidden {
			usage += fmt.Sprintf("\n  %-12s%s", sub.Name(), sub.Short)
		}
	}
	if command.Example != "" {
		usage += "\n\nExamples:\n" + command.Example
	}
	_, err := fmt.Fprintln(command.OutOrStderr(), usage)
	return err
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

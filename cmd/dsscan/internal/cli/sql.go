package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/sql"
)

type statements struct {
	query
	tables string
}

func newSQL(con *console) *cobra.Command {
	s := &statements{query: query{job: newJob(con)}}
	command := &cobra.Command{
		Use:   "sql STATEMENT [flags]",
		Short: "Run a statement of SQL",
		Args:  cobra.ExactArgs(1),
		RunE:  func(command *cobra.Command, args []string) error { return s.execute(command.Context(), args[0]) },
	}
	declareFlags(command, con, section{"Tables", func(flags *pflag.FlagSet) {
		flags.Var(parsed("DIR", &s.tables, verbatim), "tables", "Where a table's name is looked for (default: .)")
	}}, section{"Output", s.output.declare}, section{"Running", s.declare})
	return command
}

func (s *statements) execute(ctx context.Context, text string) (err error) {
	if err := s.output.settle(s.con.out.screen, false); err != nil {
		return err
	}
	if err := s.prepare(); err != nil {
		return err
	}
	runner := exec.NewRunner(&s.engine)
	if s.executor, err = s.newExecutor(ctx, runner); err != nil {
		return err
	}
	defer s.executor.Close()
	plan, err := (&sql.Catalog{Runner: runner, Dir: s.tables}).Plan(text)
	if err != nil {
		return err
	}
	if s.explain {
		return s.printPlan(ctx, plan)
	}
	replace, err := s.replacer(ctx, s.output.path)
	if err != nil {
		return err
	}
	return s.profiles.around(func() error {
		return s.output.deliver(s.con.out, replace, func(w io.Writer) error { return s.printRows(ctx, plan, w) })
	})
}

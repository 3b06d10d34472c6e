package cli

import (
	"cmp"
	"context"
	databasesql "database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// statements is the command sql.
type statements struct {
	query
	file    string
	params  []databasesql.NamedArg
	catalog sql.Catalog
	session *sql.Session
}

func newSQL(con *console) *cobra.Command {
	s := &statements{query: query{job: newJob(con)}}
	command := &cobra.Command{
		Use:   "sql [STATEMENT] [flags]",
		Short: "Run statements of SQL, or start a shell for them",
		Long: "Runs SQL in DuckDB's dialect. A table is a path or a glob in 'quotes', or the\n" +
			"name of an entry of --tables. With no statement it runs standard input, or\non a terminal starts a shell.",
		Example: `  dsscan sql "SELECT region, sum(m3) FROM readings GROUP BY ALL"
  dsscan sql "COPY (FROM 'logs/*.jsonl') TO 'by-day' (PARTITION_BY day)"
  dsscan sql -f report.sql --tables data --param month=2026-03 -o report.csv`,
		RunE: func(command *cobra.Command, args []string) error { return s.execute(command.Context(), args) },
	}
	declareFlags(command, con,
		section{"Statements and tables", s.declareTables},
		section{"Output", s.output.declare},
		section{"Parquet output", s.output.parquet.declare},
		section{"Datasets that it changes", s.declareWrites},
		section{"Sources", s.source.declare},
		section{csvTitle, s.declareText},
		section{s3Title, s.s3.declare},
		section{"Running", s.declare},
		section{"Running on a cluster", s.cluster.declare},
	)
	return command
}

func (s *statements) declareTables(flags *pflag.FlagSet) {
	s.catalog.Paths = map[string][]string{}
	flags.VarP(parsed("FILE", &s.file, verbatim), "file", "f", "Run the script in a file")
	flags.Var(parsed("DIR", &s.catalog.Dir, verbatim), "tables", "Where a table's name is looked for (default: .)")
	flags.Var(pair("NAME=SOURCE", func(name, source string) { s.catalog.Paths[name] = append(s.catalog.Paths[name], source) }),
		"table", "Give a source a name; may be repeated")
	flags.Var(pair("NAME=VALUE", func(name, text string) { s.params = append(s.params, databasesql.Named(name, text)) }),
		"param", "Give $NAME or $1 a value, as text in quotes would; may be repeated")
}

func (s *statements) declareWrites(flags *pflag.FlagSet) {
	o := &s.catalog.Write
	flags.BoolVar(&o.Evolve, "evolve", false, "Let columns come and go, and types widen")
	flags.BoolVar(&o.Force, "force", false, "Write even where data might be lost, as to a folder of datasets")
	declareWait(flags, &o.Wait)
}

// pair is a flag whose text is a name, an equals sign and a value.
func pair(placeholder string, add func(name, value string)) pflag.Value {
	return value{placeholder, func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return errors.New("expected " + placeholder)
		}
		add(name, value)
		return nil
	}}
}

func (s *statements) execute(ctx context.Context, args []string) error {
	interactive := len(args) == 0 && s.file == "" && term.IsTerminal(int(os.Stdin.Fd()))
	if s.output.path == "-" {
		s.output.path = ""
	}
	switch {
	case len(args) > 1:
		return wrongCallf("give one STATEMENT, in quotes; semicolons separate several")
	case len(args) == 1 && s.file != "":
		return wrongCallf("give a STATEMENT or -f, and not both")
	case interactive && s.output.path != "":
		return wrongCallf("-o needs a STATEMENT; in the shell, COPY writes a file")
	case interactive && !s.con.terminal:
		return wrongCallf("the shell needs a terminal as standard error; give a STATEMENT or -f")
	}
	if err := cmp.Or(s.source.check(), s.cluster.check(), s.stats.check(), s.prepare()); err != nil {
		return err
	}
	s.result = s.output.path
	return s.keepingBadRows(ctx, nil, func() error {
		s.openCatalog(ctx, interactive)
		defer s.catalog.Close()
		return s.profiles.around(func() error {
			if interactive {
				return s.shell(ctx)
			}
			script, err := s.script(ctx, args)
			if err != nil {
				return err
			}
			return s.runScript(ctx, script, false)
		})
	})
}

func (s *statements) openCatalog(ctx context.Context, interactive bool) {
	c := &s.catalog
	c.Writable, c.Read, c.Logs = true, *s.source.options(false), s.source.tables.LogOptions
	c.Read.Stdin = &interruptibleReader{ctx: ctx, source: os.Stdin}
	c.Read.Threads, c.Read.TempDir, c.Read.Notify = s.engine.Threads, s.engine.TempDir, s.engine.Notify
	if !interactive {
		c.Read.CacheBytes = -1
	}
	c.Write.Parquet = s.output.parquet.options
	c.Unconfined = func(path string) (afero.Fs, error) {
		if path == "-" && interactive {
			return nil, errors.New("standard input (-) is the shell's")
		}
		if s.badRows != "" && path != cmp.Or(c.Dir, ".") {
			if err := checkBadRowsFile(s.badRows, []string{path}, ""); err != nil {
				return nil, err
			}
		}
		return s.fileSystem(path)
	}
	s.session = c.Session()
}

// script returns the argument, or else the text of the file or of standard input.
func (s *statements) script(ctx context.Context, args []string) (string, error) {
	if len(args) == 1 {
		return args[0], nil
	}
	var source io.Reader = &interruptibleReader{ctx: ctx, source: os.Stdin}
	if s.file != "" && s.file != "-" {
		file, err := os.Open(s.file)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), syntax.MaxStatementBytes+1))
	return string(text), err
}

func writes(statement *syntax.Statement) bool {
	return slices.Contains([]syntax.Verb{syntax.Copy, syntax.Insert, syntax.Delete}, statement.Verb)
}

// check refuses, before anything runs, a script that the flags do not suit.
func (s *statements) check(script []*syntax.Statement) error {
	results := 0
	for _, statement := range script {
		switch {
		case writes(statement) && s.explain:
			return wrongCallf("--explain takes queries, and not %s", statement.Verb)
		case !writes(statement) && statement.Verb != syntax.CreateView && statement.Verb != syntax.DropView:
			results++
		}
	}
	if s.explain || results == 0 && s.output.path == "" {
		return nil
	}
	output := s.output
	if err := output.settle(s.con.out.screen, false); err != nil {
		return err
	}
	if results != 1 && (output.path != "" || isBinary(output.format)) {
		return wrongCallf("a file holds one result, and the script gives %d; COPY writes a file for each", results)
	}
	return nil
}

// runScript runs statements on a runner of their own, so that the counters are theirs.
func (s *statements) runScript(ctx context.Context, text string, interactive bool) (err error) {
	script, err := syntax.ParseScript(text)
	if err != nil {
		_, err = s.session.Plan(text) // which gives the fault its line
		return wrongCall{err}
	}
	if len(script) == 0 && !interactive {
		return wrongCallf("give a STATEMENT, a script with -f, or one on standard input")
	}
	if err := s.check(script); err != nil {
		return err
	}
	var args []any
	for _, param := range s.params {
		uses := func(statement *syntax.Statement) bool {
			return slices.Contains(statement.Params, strings.ToLower(param.Name))
		}
		if !interactive || slices.ContainsFunc(script, uses) {
			args = append(args, param)
		}
	}
	s.catalog.Runner, s.written = exec.NewRunner(&s.engine), nil
	if s.executor, err = s.newExecutor(ctx, s.catalog.Runner); err != nil {
		return err
	}
	defer s.executor.Close()
	s.catalog.Cluster = s.executor

	defer s.con.stopProgress()
	started := s.startStatement()
	for result, err := range s.session.Run(ctx, text, args...) {
		if err == nil {
			err = result.Locate(s.show(ctx, script[0], result, started))
		}
		if s.con.out.closed.Load() && slices.ContainsFunc(script[1:], writes) {
			s.con.out.closed.Store(false) // or the exit status would say that all is well
			return errors.New("the output was closed, so the rest of the script did not run")
		}
		if err != nil {
			return err
		}
		script, started = script[1:], s.startStatement()
	}
	s.con.stopProgress()
	return s.stats.report(ctx, s.con, s.executor, s.s3.traffic(), s.written)
}

func (s *statements) startStatement() time.Time {
	if !s.quiet {
		executor := s.executor
		s.con.resumeProgress()
		s.con.startProgress(func(elapsed time.Duration) string { return executor.Progress(elapsed, "") })
	}
	return time.Now()
}

// show prints a statement's rows, or says what it wrote.
func (s *statements) show(ctx context.Context, statement *syntax.Statement, result sql.Result, started time.Time) error {
	if result.Written != nil {
		s.showWritten(statement, *result.Written, time.Since(started))
	}
	if result.Rows == nil {
		return nil
	}
	plan := *result.Rows
	if s.unordered && statement.Verb == syntax.SelectVerb {
		plan = plan.Unordered()
	}
	switch explains := statement.Verb == syntax.Explain || statement.Verb == syntax.ExplainAnalyze; {
	case explains && s.output.path == "" && s.output.format == "":
		lines, err := exec.Collect[string](ctx, plan)
		if err == nil {
			_, err = fmt.Fprint(s.con.out, display.Plan(strings.Join(lines, "\n")+"\n", s.con.out.width))
		}
		return err
	case s.explain:
		return s.printPlan(ctx, plan)
	case statement.Verb == syntax.Summarize && s.con.out.terminal && s.output.path == "" && s.output.format == "":
		return (&summarize{job: s.job}).print(ctx, plan, "The result")
	}
	q := s.query // since settling the output changes it
	if err := q.output.settle(s.con.out.screen, statement.Verb != syntax.SelectVerb || statement.Query.Limit != nil); err != nil {
		return err
	}
	q.output.parquet.share(s.engine.Threads, s.engine.MemoryLimit)
	replace, err := s.replacer(ctx, q.output.path)
	if err != nil {
		return err
	}
	return q.output.deliver(s.con.out, replace, func(w io.Writer) error { return q.printRows(ctx, plan, w) })
}

func (s *statements) showWritten(statement *syntax.Statement, result hive.WriteResult, took time.Duration) {
	s.written = cmp.Or(s.written, new(hive.WriteResult))
	s.written.Rows += result.Rows
	s.written.RemovedRows += result.RemovedRows
	s.written.Files += result.Files
	s.written.RemovedFiles += result.RemovedFiles
	dest := paths.Shown(statement.Target.Text)
	if statement.Target.Kind == syntax.Placeholder {
		dest = "$" + dest
	}
	s.con.stopProgress()
	switch {
	case s.quiet:
	case statement.Verb == syntax.Delete:
		s.con.print(new(deletion).closingLine(dest, result, took))
	default:
		s.con.print(new(write).closingLine(dest, result, took))
	}
}

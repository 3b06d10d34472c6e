package cli

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/structs"
)

type summarize struct {
	job
	json bool
}

func newSummarize(con *console) *cobra.Command {
	s := &summarize{job: newJob(con)}
	command := &cobra.Command{
		Use:   "summarize SOURCE... [flags]",
		Short: "Show what each column holds: nulls, range, commonest values",
		Long: "Reads the rows once, and shows each column's nulls, distinct values, bounds,\n" +
			"mean, quartiles and commonest values. A figure after ~ is an estimate.\n\n" + aboutSources,
		Example: `  dsscan summarize readings
  dsscan summarize readings --filter "period = '2026-03'" --select region,m3
  dsscan summarize - --json < events.jsonl`,
		RunE: func(command *cobra.Command, sources []string) error { return s.execute(command.Context(), sources) },
	}
	declareFlags(command, con, s.sections(section{"The report", func(flags *pflag.FlagSet) {
		flags.BoolVar(&s.json, "json", false, "Print the same facts as JSON, in full")
	}})...)
	completeFlags(command, &datasets{environment: &s.environment, flags: &s.source}, &s.steps, 0)
	return command
}

func (s *summarize) execute(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return errNoSource
	}
	s.last = exec.Plan.Summarize
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = paths.Shown(source)
	}
	return s.run(ctx, sources, func(plan exec.Plan) error { return s.print(ctx, plan, strings.Join(names, " ")) })
}

func (s *summarize) print(ctx context.Context, plan exec.Plan, title string) error {
	columns, err := s.collect(ctx, plan)
	if err != nil {
		return err
	}
	out := s.con.out
	if s.json {
		return printJSON(out, summaryAsJSON(columns))
	}
	view := display.Summary{Style: out.style, Width: out.width, Histograms: out.terminal}
	_, err = io.WriteString(out, view.Draw(title, columns))
	return err
}

func (s *summarize) collect(ctx context.Context, plan exec.Plan) ([]exec.ColumnSummary, error) {
	s.con.startProgress(func(elapsed time.Duration) string { return s.executor.Progress(elapsed, "") })
	defer s.con.stopProgress()
	rows, err := s.executor.Reader(ctx, plan)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	return structs.Collect[exec.ColumnSummary](func(structs.Projection) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
		return rows.Schema(), array.IterFromReader(rows), nil
	})
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

type summaryJSON struct {
	Rows    int64        `json:"rows"`
	Columns []columnJSON `json:"columns"`
}

type columnJSON struct {
	Name        string      `json:"name"`
	Type        string      `json:"type"`
	Nulls       int64       `json:"nulls"`
	Distinct    *int64      `json:"distinct"`
	NaNs        int64       `json:"nans"`
	Infinities  int64       `json:"infinities"`
	Min         any         `json:"min"`
	Max         any         `json:"max"`
	Mean        any         `json:"mean"`
	Stddev      any         `json:"stddev"`
	Q25         any         `json:"q25"`
	Median      any         `json:"median"`
	Q75         any         `json:"q75"`
	Approximate bool        `json:"approximate"`
	Common      []countJSON `json:"common"`
	Histogram   []countJSON `json:"histogram"`
}

type countJSON struct {
	Value       any   `json:"value"`
	Rows        int64 `json:"rows"`
	Approximate bool  `json:"approximate"`
}

// summaryAsJSON gives finite numbers as JSON's, with all their digits, and any other value as text.
func summaryAsJSON(columns []exec.ColumnSummary) summaryJSON {
	summary := summaryJSON{Columns: []columnJSON{}}
	for _, c := range columns {
		value := func(text *string) any {
			if text != nil && c.Kind == "number" && json.Valid([]byte(*text)) {
				return json.Number(*text)
			}
			return text
		}
		counts := func(all []exec.ValueCount) []countJSON {
			listed := make([]countJSON, len(all))
			for i, count := range all {
				listed[i] = countJSON{value(&count.Value), count.Rows, count.Approximate}
			}
			return listed
		}
		summary.Rows = c.Rows
		summary.Columns = append(summary.Columns, columnJSON{
			c.Name, c.Type, c.Nulls, c.Distinct, c.NaNs, c.Infinities, value(c.Min), value(c.Max), value(c.Mean), value(c.Stddev),
			value(c.Q25), value(c.Median), value(c.Q75), c.Approximate, counts(c.Common), counts(c.Histogram),
		})
	}
	return summary
}

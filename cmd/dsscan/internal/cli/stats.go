package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
)

// statsFlags says how to report a job's counters.
type statsFlags struct {
	show     bool
	jsonPath string
	noCensus bool
}

type writeCounters struct {
	RowsWritten  int64 `json:"rows_written"`
	RowsRemoved  int64 `json:"rows_removed"`
	FilesWritten int   `json:"files_written"`
	FilesRemoved int   `json:"files_removed"`
}

func (s *statsFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&s.show, "stats", false, "Show what was read and what was skipped, on standard error")
	flags.Var(parsed("FILE", &s.jsonPath, verbatim), "stats-json", "Write the same counters as JSON; - is standard output")
	flags.BoolVar(&s.noCensus, "no-census", false, "Do not read the footers of skipped files to give totals")
}

// check fails before the work does, since a write cannot be taken back afterwards.
func (s *statsFlags) check() error {
	switch {
	case s.jsonPath == "" || s.jsonPath == "-":
	case !isDir(filepath.Dir(s.jsonPath)):
		return fmt.Errorf("--stats-json %s: no such local directory", s.jsonPath)
	case isDir(s.jsonPath):
		return fmt.Errorf("--stats-json %s: it is a directory", s.jsonPath)
	}
	return nil
}

func (s *statsFlags) report(ctx context.Context, con *console, runner executor, traffic *s3.Stats, written *hive.WriteResult) error {
	if !s.show && s.jsonPath == "" {
		return nil
	}
	if !s.noCensus {
		if err := runner.Census(ctx); err != nil {
			return err
		}
	}
	stats, coordination := runner.Counters()
	parts := []any{stats}
	ofThePlan := strings.TrimPrefix(stats.String(), stats.Stats.String())
	if coordination != nil {
		parts = append(parts, coordination)
		ofThePlan += "\n" + coordination.String()
	}
	if written != nil {
		parts = append(parts, map[string]writeCounters{"write": {written.Rows, written.RemovedRows, written.Files, written.RemovedFiles}})
	}
	if traffic != nil {
		parts = append(parts, map[string]any{"s3": traffic})
	}
	if s.show {
		con.print(display.Funnel(stats.Stats, con.style, con.width) + strings.TrimRight(ofThePlan, "\n") + "\n" + trafficLine(traffic))
	}
	encode := func(w io.Writer) error { return writeAsOneObject(w, parts) }
	switch s.jsonPath {
	case "":
		return nil
	case "-":
		return encode(con.out)
	}
	return replaceFile(s.jsonPath, encode)
}

// writeAsOneObject writes the fields of several JSON objects, in their order.
func writeAsOneObject(w io.Writer, objects []any) error {
	var fields [][]byte
	for _, object := range objects {
		text, err := json.MarshalIndent(object, "", "  ")
		if err != nil {
			return err
		}
		fields = append(fields, bytes.TrimSpace(text[1:len(text)-1]))
	}
	_, err := fmt.Fprintf(w, "{\n  %s\n}\n", bytes.Join(fields, []byte(",\n  ")))
	return err
}

package delta_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/fragment/delta"
	"github.com/dsscan/dsscan/internal/testing/deltatest"
	"github.com/dsscan/dsscan/scanner"
)

type (
	object = deltatest.Object
	action = deltatest.Action
)

func newTable(t *testing.T) *deltatest.Table { return deltatest.New(t, t.TempDir()) }

// scan returns a table's rows as JSON, with spaces between them and no quotes.
func scan(t *testing.T, root string, opts *delta.Options, scanning scanner.Options) (string, scanner.Stats, error) {
	table, err := delta.Open(t.Context(), root, opts)
	if err != nil {
		return "", scanner.Stats{}, err
	}
	s := scanner.New(table, &scanning)
	var text bytes.Buffer
	for batch, err := range s.Batches(t.Context()) {
		if err != nil {
			return "", scanner.Stats{}, err
		}
		w, err := json.NewWriter(&text, batch.Schema(), nil)
		if err != nil || errors.Join(w.Write(batch), w.Close()) != nil {
			t.Fatal("the rows cannot be spelled:", err)
		}
	}
	return strings.NewReplacer("\n", " ", `"`, "").Replace(strings.TrimSpace(text.String())), s.Stats(), nil
}

// expect checks the rows that a filter keeps, with and without pushdown, and returns the counters of the first.
func expect(t *testing.T, root string, opts *delta.Options, filter, want string) (stats scanner.Stats) {
	t.Helper()
	for _, plain := range []bool{true, false} {
		scanning := scanner.Options{NoPushdown: plain}
		if filter != "" {
			scanning.Filter = expr.MustParse(filter)
		}
		got, counted, err := scan(t, root, opts, scanning)
		if got != want || err != nil {
			t.Errorf("where %q, with NoPushdown %v: %v\n got %s\nwant %s", filter, plain, err, got, want)
		}
		if plain && counted.Fragments.SkippedBy.Statistics > 0 && counted.FilesOpened == 0 {
			t.Errorf("where %q: statistics were used without pushdown", filter)
		}
		stats = counted
	}
	return stats
}

func expectError(t *testing.T, root string, opts *delta.Options, kind error, words string) {
	t.Helper()
	_, _, err := scan(t, root, opts, scanner.Options{})
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want %q, of the kind %q", err, words, kind)
	}
}

func at(version int64) *delta.Options { return &delta.Options{Version: &version} }

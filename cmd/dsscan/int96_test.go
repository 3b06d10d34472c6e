package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestAnOutputFileLosesNoNanoseconds(t *testing.T) {
	field := foreign.Annotation{Kind: foreign.Int96}.On(arrow.Field{Name: "t", Type: &arrow.TimestampType{Unit: arrow.Nanosecond}})
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{field}, nil), Rows: []model.Row{{int64(1001)}}}
	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, table.Schema, nil)
	must(t, err)
	must(t, w.Write(table.Batch(nil)))
	must(t, w.Close())
	source := filepath.Join(t.TempDir(), "in.parquet")
	must(t, os.WriteFile(source, file.Bytes(), 0o600))

	for flag, want := range map[string]string{"--threads=1": "", "--type=t:timestamp[ns]": ".000001001\n", "--type=t:timestamp[us]": ".000001\n"} {
		out := filepath.Join(t.TempDir(), "out.csv")
		message, _ := exec.Command("dsscan", "query", source, flag, "-o", out).CombinedOutput()
		got, err := os.ReadFile(out)
		refused := err != nil && strings.Contains(string(message), "has nanoseconds")
		if refused != (want == "") || !strings.HasSuffix(string(got), want) {
			t.Errorf("%s: got %q and the message %q", flag, got, message)
		}
	}
}

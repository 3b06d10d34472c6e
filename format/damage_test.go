package format_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// goTalk is what only a programmer can make sense of.
var goTalk = regexp.MustCompile(`runtime error|out of range \[|nil pointer|interface conversion|panic|arrow/(ipc|array):|%!`)

func TestDamageIsToldInPlainWords(t *testing.T) {
	for seed := range model.Seeds(12) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 8, &model.Options{Columns: 3, Nested: seed%2 == 0, Tame: true})
		for f, newWriter := range map[string]func(io.Writer) (format.Writer, error){
			"csv":  func(w io.Writer) (format.Writer, error) { return csv.NewWriter(w, table.Schema, nil) },
			"json": func(w io.Writer) (format.Writer, error) { return json.NewWriter(w, table.Schema, nil) },
			"arrow": func(w io.Writer) (format.Writer, error) {
				opts := &ipc.WriteOptions{File: seed%3 == 0}
				if seed%4 == 0 {
					opts.Compression = ipc.LZ4
				}
				return ipc.NewWriter(w, table.Schema, opts)
			},
			"parquet": func(w io.Writer) (format.Writer, error) { return parquet.NewWriter(w, table.Schema, nil) },
		} {
			content := formattest.Write(t, model.Rand(seed), table, newWriter)
			if seed%6 == 5 && f != "parquet" {
				content = gzipped(content)
			}
			checkDamaged(t, seed, formats[f], content)
		}
	}
}

var formats = map[string]format.Format{"csv": csv.Format{}, "json": json.Format{}, "arrow": ipc.Format{}, "parquet": parquet.Format{}}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

func checkDamaged(t *testing.T, seed int, f format.Format, content string) {
	r, enough := model.Rand(seed), errors.New("enough")
	for range 100 {
		damaged := []byte(content)
		for range 1 + r.IntN(2) {
			damaged[r.IntN(len(damaged))] = model.Pick(r, 0, 1, 0x7F, 0xFF, byte(r.IntN(32)), byte(r.Uint32()))
		}
		if r.IntN(10) == 0 {
			damaged = damaged[:r.IntN(len(damaged))]
		}
		_, err := formattest.Drain(t.Context(), f, string(damaged), func(batch arrow.RecordBatch) error {
			if batch.NumRows() > 1000 {
				return enough
			}
			return nil
		})
		if err == nil || errors.Is(err, enough) {
			continue
		}
		if named, ok := errors.AsType[*format.Error](err); !ok || named.Path == "" || goTalk.MatchString(err.Error()) || strings.Contains(err.Error(), "\n") {
			t.Errorf("seed %d, %s: %q", seed, f.Name(), err)
		}
	}
}

package parquet

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/testing/model"
)

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func TestReadSchemaIsOpens(t *testing.T) {
	tried := 0
	for seed := range model.Seeds(50) {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		table, file := model.RandomTable(r, 5, nil), new(bytes.Buffer)
		w, err := NewWriter(file, table.Schema, nil, nil)
		if err != nil || w.Write(table.Batch(nil)) != nil || w.Close() != nil {
			continue // Parquet lacks one of its types
		}
		content := file.Bytes()
		tried++
		for round := range 10 {
			damaged := slices.Clone(content)
			if round%2 == 1 {
				damaged[len(damaged)-1-r.IntN(min(len(damaged), 400))] ^= 1 << r.IntN(8)
			}
			src := format.Source{Open: func(context.Context) (format.Handle, error) { return inMemory{bytes.NewReader(damaged)}, nil }}
			got, err := ReadSchema(t.Context(), src)
			if want, fault := Open(t.Context(), src); fault == nil && (err != nil || got != want.Schema()) {
				t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want.Schema())
			}
		}
	}
	if tried == 0 {
		t.Error("no table could be written")
	}
}

package json

import (
	"io"
	"testing"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func BenchmarkWrite(b *testing.B) {
	batch := model.RandomTable(model.Rand(1), 8192, &model.Options{Columns: 8, Tame: true}).Batch(nil)
	w, err := NewWriter(io.Discard, batch.Schema(), nil)
	for err == nil && b.Loop() {
		err = w.Write(batch)
	}
	if err != nil {
		b.Fatal(err)
	}
}

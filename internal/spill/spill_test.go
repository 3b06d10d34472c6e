package spill

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func newFile(t *testing.T) *File {
	dir := t.TempDir()
	f, err := NewFile(dir)
	if err != nil {
		t.Fatal(err)
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 && runtime.GOOS != "windows" {
		t.Errorf("the open file has a name: %v", names)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func TestStreamsShareAFile(t *testing.T) {
	f, alloc := newFile(t), memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	var streams sync.WaitGroup
	for seed := range model.Seeds(60) {
		streams.Go(func() {
			r, rows := model.Rand(seed), 300
			if seed < 3 {
				rows = 30_000
			}
			want := model.RandomTable(r, rows, &model.Options{Types: model.AllTypes(), Nested: seed >= 3})
			batches, got := want.Batches(nil, r, rows), &model.Table{Schema: want.Schema}
			for _, batch := range batches {
				ref, err := f.Write(batch)
				if err == nil {
					batch, err = f.Read(alloc, want.Schema, ref)
				}
				if err != nil {
					t.Error(err)
					return
				}
				got.Append(batch)
				batch.Release()
			}
			if diff := model.Diff(want, got); diff != "" {
				t.Errorf("seed %d: %s", seed, diff)
			}
		})
	}
	streams.Wait()
}

func TestCodesUnderAPlainSchema(t *testing.T) {
	schema := func(t arrow.DataType) *arrow.Schema { return arrow.NewSchema([]arrow.Field{{Name: "s", Type: t}}, nil) }
	codes := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	want, f := &model.Table{Schema: schema(codes), Rows: []model.Row{{"a"}, {nil}, {"a"}}}, newFile(t)
	ref, err := f.Write(want.Batch(nil))
	if err != nil {
		t.Fatal(err)
	}
	batch, err := f.Read(memory.DefaultAllocator, schema(codes.ValueType), ref)
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, model.FromBatches(nil, batch)); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	if _, err := NewFile(dir); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

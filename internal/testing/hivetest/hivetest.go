// Package hivetest writes small datasets for tests, and describes them as text.
package hivetest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// Table makes a table of fields such as "v:int64, k:string", from its values row by row.
func Table(fields string, values ...any) *model.Table {
	parsed, err := cell.ParseFields(fields)
	if err != nil {
		panic(err)
	}
	for i := range parsed {
		parsed[i].Nullable = true
	}
	for i, value := range values {
		if n, ok := value.(int); ok {
			values[i] = int64(n)
		}
	}
	return &model.Table{Schema: arrow.NewSchema(parsed, nil), Rows: slices.Collect(slices.Chunk(values, len(parsed)))}
}

// Write writes a table in random batches, and checks that none is leaked.
func Write(ctx context.Context, dest string, table *model.Table, opts hive.WriteOptions) (hive.WriteResult, error) {
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	reader := table.Reader(alloc, model.Rand(len(table.Rows)), 1+len(table.Rows)/3)
	result, err := hive.Write(ctx, dest, reader, &opts)
	reader.Release()
	if alloc.CurrentAlloc() != 0 {
		panic(fmt.Sprintf("%d bytes were leaked, after the error %v", alloc.CurrentAlloc(), err))
	}
	return result, err
}

// Read returns all of a dataset.
func Read(fsys afero.Fs, path string) (*model.Table, error) {
	ds, err := hive.Open(context.Background(), path, &hive.Options{FS: fsys})
	if err != nil {
		return nil, err
	}
	defer ds.Close()
	s := scanner.New(ds, nil)
	schema, err := s.Schema(context.Background())
	if err != nil {
		return nil, err
	}
	table, err := model.Collect(s.Batches(context.Background()))
	if err == nil && len(table.Rows) == 0 {
		table.Schema = schema
	}
	return table, err
}

// Rows describes a dataset's rows, or says "none" if there is no dataset.
func Rows(fsys afero.Fs, path string) string {
	table, err := Read(fsys, path)
	if errors.Is(err, hive.ErrNoFiles) || errors.Is(err, fs.ErrNotExist) {
		return "none"
	} else if err != nil {
		return err.Error()
	}
	return fmt.Sprint(table.Rows)
}

// Paths lists the files and the empty directories, hidden ones too.
func Paths(t *testing.T, fsys afero.Fs, root string) string {
	t.Helper()
	var paths []string
	err := afero.Walk(fsys, root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if entries, _ := afero.ReadDir(fsys, path); !info.IsDir() || len(entries) == 0 {
			relative, _ := filepath.Rel(root, path)
			paths = append(paths, filepath.ToSlash(relative))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(paths, " ")
}

// NoError ends the test at any error.
func NoError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// WriteTo writes to any destination.
func WriteTo(t *testing.T, fsys afero.Fs, dest string, mode hive.WriteMode, table *model.Table, keys ...string) error {
	_, err := Write(t.Context(), dest, table, hive.WriteOptions{FS: fsys, Mode: mode, PartitionBy: keys})
	return err
}

// PutFile makes a file, and its directories.
func PutFile(t *testing.T, fsys afero.Fs, path, content string) {
	t.Helper()
	NoError(t, fsys.MkdirAll(filepath.Dir(path), 0o777), afero.WriteFile(fsys, path, []byte(content), 0o666))
}

// Link makes a symbolic link, or skips the test.
func Link(t *testing.T, target, name string) {
	if os.Symlink(target, name) != nil {
		t.Skip("symbolic links are not allowed here")
	}
}

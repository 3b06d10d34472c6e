package interrupt

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

const oldRows = 5

// A destination is a dataset that a write replaces.
type destination struct {
	path, key string // the key is its name in a store
	oldFiles  []string
}

func (c *caller) newDestination() *destination {
	d, content := &destination{key: "out-" + rand.Text() + "/"}, encode(c.t, "parquet", rowsFrom(0, oldRows))
	if store := c.src.store; store != nil {
		d.path = store.URL + "/" + strings.TrimSuffix(d.key, "/")
		store.Put(c.t, d.key+"old.parquet", content)
	} else {
		d.path = c.t.TempDir()
		check(c.t, os.WriteFile(filepath.Join(d.path, "old.parquet"), content, 0o666))
	}
	d.oldFiles = c.filesOf(d)
	return d
}

func (c *caller) filesOf(d *destination) (names []string) {
	if store := c.src.store; store != nil {
		return slices.DeleteFunc(store.Keys(c.t), func(key string) bool { return !strings.Contains(key, d.key) })
	}
	check(c.t, fs.WalkDir(os.DirFS(d.path), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func (c *caller) rowsWritten() int64 {
	opts := new(hive.Options)
	if c.src.front != nil {
		opts.FS = c.src.front.FS
	}
	ds, err := hive.Open(c.t.Context(), c.dest.path, opts)
	check(c.t, err)
	rows, err := scanner.New(ds, nil).Count(c.t.Context())
	check(c.t, err)
	return rows
}

func (c *caller) write(write func(string, *hive.WriteOptions) (hive.WriteResult, error)) (string, error) {
	if c.dest == nil {
		c.dest = c.newDestination()
	}
	result, err := write(c.dest.path, &hive.WriteOptions{
		FS: c.fs, Mode: hive.Overwrite, FileRows: fileRows * 2 / 3, Threads: c.threads, MemoryLimit: 4 * tightMemory, TempDir: c.tempDir,
		Notify: c.notify, Progress: func(hive.WriteResult) { c.call("written") },
	})
	if err != nil {
		return "", err
	}
	if rows := c.rowsWritten(); rows != result.Rows {
		return "", fmt.Errorf("it wrote %d rows, and the dataset has %d", result.Rows, rows)
	}
	return fmt.Sprint(result.Rows), nil
}

// change is write, for an action that keeps some of the old rows.
func (c *caller) change(change func(string, *hive.WriteOptions) (hive.WriteResult, error)) (string, error) {
	return c.write(func(dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
		before := c.rowsWritten()
		opts.Mode = hive.Append
		result, err := change(dest, opts)
		result.Rows += before - result.RemovedRows
		return result, err
	})
}

// checkWritten checks that a write that was cut short did all or nothing. Only a panic can come
// after the commit, and then it may stop the clearing up.
func (tr trial) checkWritten(o outcome) {
	if tr.dest == nil || o.returned && o.err == nil {
		return
	}
	switch rows, files := tr.rowsWritten(), tr.filesOf(tr.dest); {
	case !o.returned && fmt.Sprint(rows) == tr.want:
	case rows != oldRows:
		tr.t.Fatalf("the dataset has %d rows after the error %v", rows, o.err)
	case !slices.Equal(files, tr.dest.oldFiles):
		tr.t.Fatalf("it has left %v", files)
	}
}

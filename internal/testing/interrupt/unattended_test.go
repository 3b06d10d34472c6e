package interrupt

import (
	"bytes"
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store"
)

func TestAbandonedReaderFreesEverything(t *testing.T) {
	readers := map[string]func(context.Context, *caller, fragment.Dataset) (array.RecordReader, error){
		"scan": func(ctx context.Context, c *caller, ds fragment.Dataset) (array.RecordReader, error) {
			return c.scanner(ds, 0).Reader(ctx)
		},
		"sort": func(ctx context.Context, c *caller, ds fragment.Dataset) (array.RecordReader, error) {
			return c.runner.From(ds).Sort(exec.Asc("name")).Reader(ctx)
		},
	}
	for i, src := range newSources(t) {
		for name, open := range readers {
			t.Run(name+"/"+src.name, func(t *testing.T) {
				c := newCaller(t, src, 1+i%3)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				ds, err := c.dataset(ctx)
				check(t, err)
				reader, err := open(ctx, c, ds)
				check(t, err)
				for range i % 4 {
					reader.Next()
				}
				cancel()
				c.checkNothingLeft()
				if reader.Next() || !errors.Is(reader.Err(), context.Canceled) {
					t.Errorf("it ends with %v", reader.Err())
				}
				c.checkAllFreed()
			})
		}
	}
}

// The other tests' actions end before Progress is first called on a goroutine of its own.
func TestPanicInProgressEndsTheAction(t *testing.T) {
	c := newCaller(t, onDisk(t, "parquet"), 2)
	ds, err := c.dataset(t.Context())
	check(t, err)
	called := make(chan struct{})
	var once sync.Once
	runner := exec.NewRunner(&exec.Options{BatchRows: 1, Progress: func(exec.Stats) {
		once.Do(func() { close(called); callersBug() })
	}})
	o := attempt(t, func() (string, error) {
		for range runner.From(ds).Batches(t.Context()) {
			<-called
		}
		return "", nil
	})
	if !o.raised() {
		t.Errorf("recovered %v", o.panicked)
	}
	c.checkNothingLeft()
	if rows, err := runner.From(ds).Count(t.Context()); rows != partitions*fileRows || err != nil {
		t.Errorf("the next action gives %d, %v", rows, err)
	}
}

func TestWriteAsksForNoRowAfterItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	asked := 0
	_, err := hive.WriteSeq(ctx, filepath.Join(t.TempDir(), "out"), func(yield func(row, error) bool) {
		for asked = 1; yield(row{}, nil); asked++ {
			cancel()
		}
	}, nil)
	if !errors.Is(err, context.Canceled) || asked != 2 {
		t.Errorf("it asked for %d rows, and ended with %v", asked, err)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestLongStreamLeavesNoCopy(t *testing.T) {
	c := newCaller(t, new(source), 1)
	open := func(ctx context.Context, atEnd func()) outcome {
		input := io.MultiReader(bytes.NewReader(make([]byte, 2*store.SpoolInMemory)), readerFunc(func([]byte) (int, error) {
			atEnd()
			return 0, io.EOF
		}))
		return attempt(t, func() (string, error) { return sum(hive.OpenReader(ctx, input, &hive.Options{TempDir: c.tempDir})) })
	}
	if o := open(t.Context(), callersBug); !o.raised() {
		t.Errorf("recovered %v", o.panicked)
	}
	c.checkNothingLeft()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	unblocked := make(chan struct{})
	if o := open(ctx, func() { cancel(); <-unblocked }); !errors.Is(o.err, context.Canceled) || descriptors() > c.descriptors {
		t.Errorf("while a Read blocks: the error is %v, and %d descriptors are left", o.err, descriptors()-c.descriptors)
	}
	close(unblocked)
	c.checkNothingLeft()
}

func TestOnlyAGroupStartsGoroutines(t *testing.T) {
	const root = "../../.."
	exempt := []string{
		"bench", "cmd", "docs/service", "internal/pipeline", "internal/testing/s3test", "internal/kernel/gen",
		"exec/temporal/load.go", "exec/temporal/supervise.go", // a worker's own, with no caller to go back to
	}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		isExempt := slices.ContainsFunc(exempt, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if err != nil || isExempt || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if startsGoroutines(node) {
				t.Errorf("%s starts a goroutine whose panic no caller can recover: use a pipeline.Group", name)
			}
		}
		return nil
	})
	check(t, err)
}

func startsGoroutines(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.GoStmt:
		return true
	case *ast.SelectorExpr:
		pkg, _ := node.X.(*ast.Ident)
		return pkg != nil && (pkg.Name == "errgroup" || pkg.Name+"."+node.Sel.Name == "sync.WaitGroup" || pkg.Name+"."+node.Sel.Name == "time.AfterFunc")
	}
	return false
}

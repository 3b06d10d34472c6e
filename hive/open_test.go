package hive_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// An openCase lays out files, queries them with and without pushdown, and expects one answer.
type openCase struct {
	name string
	// files maps a path to its content. "-> target" is a link, and a path that ends in / a directory.
	files   map[string]string
	paths   string // separated by spaces; "ds" if empty
	opts    hive.Options
	filter  string
	limit   int64
	want    string // the schema, and then each row, separated by " | "
	notices []string
	err     error
	words   []string // of the error
}

func declare(fields string) []arrow.Field {
	parsed, err := cell.ParseFields(fields)
	if err != nil {
		panic(err)
	}
	return parsed
}

// oneRow returns a Parquet file of one row. It takes ints for int64s.
func oneRow(fields string, values ...any) string { return oneRowWith(nil, fields, values...) }

func oneRowWith(metadata map[string]string, fields string, values ...any) string {
	return encodeRow(fields, values, func(file *bytes.Buffer, schema *arrow.Schema) (format.Writer, error) {
		return parquet.NewWriter(file, schema, &parquet.WriteOptions{Metadata: metadata})
	})
}

func oneArrowRow(fields string, values ...any) string {
	return encodeRow(fields, values, func(file *bytes.Buffer, schema *arrow.Schema) (format.Writer, error) {
		return ipc.NewWriter(file, schema, &ipc.WriteOptions{File: true})
	})
}

func encodeRow(fields string, values []any, newWriter func(*bytes.Buffer, *arrow.Schema) (format.Writer, error)) string {
	for i, value := range values {
		if n, ok := value.(int); ok {
			values[i] = int64(n)
		}
	}
	table := model.Table{Schema: arrow.NewSchema(declare(fields), nil), Rows: []model.Row{values}}
	var file bytes.Buffer
	w, err := newWriter(&file, table.Schema)
	if err == nil {
		err = errors.Join(w.Write(table.Batch(nil)), w.Close())
	}
	if err != nil {
		panic(err)
	}
	return file.String()
}

func withID(id int) string { return oneRow("id:int64", id) }

// underEach puts a file in each directory of ds, with the ids 1, 2...
func underEach(dirs ...string) map[string]string {
	files := map[string]string{}
	for i, dir := range dirs {
		files["ds/"+dir+"/p.parquet"] = withID(i + 1)
	}
	return files
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.String()
}

func runOpenCases(t *testing.T, cases []openCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for path, content := range c.files {
				err := os.MkdirAll(filepath.Dir(path), 0o755)
				if target, isLink := strings.CutPrefix(content, "-> "); isLink {
					err = os.Symlink(target, path)
				} else if !strings.HasSuffix(path, "/") {
					err = os.WriteFile(path, []byte(content), 0o644)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			c.check(t, false)
			c.check(t, true)
		})
	}
}

func (c openCase) check(t *testing.T, plain bool) {
	var notices []string
	c.opts.Notify = func(n format.Notice) { notices = append(notices, n.String()) }
	got, err := c.query(t, plain)
	if c.err != nil || c.words != nil {
		if err == nil || c.err != nil && !errors.Is(err, c.err) {
			t.Fatalf("got %q and the error %v; want %v", got, err, c.err)
		}
		for _, word := range c.words {
			if !strings.Contains(filepath.ToSlash(err.Error()), word) {
				t.Errorf("%q lacks %q", err, word)
			}
		}
		return
	}
	if err != nil || got != c.want {
		t.Fatalf("with NoPushdown %v\n got %s, %v\nwant %s", plain, got, err, c.want)
	}
	if len(notices) != len(c.notices) {
		t.Fatalf("got the notices %q; want %q", notices, c.notices)
	}
	for i, word := range c.notices {
		if !strings.Contains(notices[i], word) {
			t.Errorf("%q lacks %q", notices[i], word)
		}
	}
}

func (c openCase) query(t *testing.T, plain bool) (string, error) {
	if c.paths == "" {
		c.paths = "ds"
	}
	ds, err := hive.OpenAll(t.Context(), strings.Fields(c.paths), &c.opts)
	if err != nil {
		return "", err
	}
	defer ds.Close()
	opts := &scanner.Options{NoPushdown: plain, Limit: c.limit}
	if c.filter != "" {
		if opts.Filter, err = expr.Parse(c.filter); err != nil {
			t.Fatal(err)
		}
	}
	s := scanner.New(ds, opts)
	schema, err := s.Schema(t.Context())
	if err != nil {
		return "", err
	}
	var header []string
	for _, field := range schema.Fields() {
		header = append(header, field.Name+":"+field.Type.Name())
	}
	lines := []string{strings.Join(header, " ")}
	for batch, err := range s.Batches(t.Context()) {
		if err != nil {
			return "", err
		}
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, strings.ReplaceAll(string(cell.JSONFormatter(column)(nil, row)), `"`, "'"))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
	return strings.Join(lines, " | "), nil
}

const nullName = "__HIVE_DEFAULT_PARTITION__"

func TestOpenKeys(t *testing.T) {
	months, levels := underEach("k=01", "k=02", "k=10"), underEach("a=1/b=x", "b=y/a=2")
	recorded := map[string]string{"dsscan:keys": "k:string"}
	clash := map[string]string{"ds/k=1/j=1/p.parquet": withID(1), "ds/k=2/j=1/p.parquet": oneRow("k:int16, id:int64", 5, 2)}
	unknownType := map[string]string{"ds/k=1/p.parquet": oneRowWith(map[string]string{"dsscan:keys": "k:int512"}, "id:int64", 1)}
	runOpenCases(t, []openCase{
		{name: "integers in order, null last", files: underEach("k=10", "k="+nullName, "k=-3", "k=9"), want: "id:int64 k:int64 | 3 -3 | 4 9 | 1 10 | 2 null"},
		{name: "a recorded type that is unknown", files: unknownType, err: format.ErrUnsupported, words: []string{"ds/k=1/p.parquet", `"int512"`, "Options.Partitioning"}},
		{name: "declared over an unknown type", files: unknownType, opts: hive.Options{Partitioning: declare("k:int8")}, want: "id:int64 k:int8 | 1 1"},
		{name: "minus zero is text", files: underEach("k=-0", "k=1"), want: "id:int64 k:utf8 | 1 '-0' | 2 '1'"},
		{name: "past int64", files: underEach("k=9223372036854775808"), want: "id:int64 k:utf8 | 1 '9223372036854775808'"},
		{name: "dates", files: underEach("k=2031-03-02", "k=2031-03-01"), filter: "day(k) = 1", want: "id:int64 k:date32 | 2 '2031-03-01'"},
		{name: "no such date", files: underEach("k=2031-02-30"), want: "id:int64 k:utf8 | 1 '2031-02-30'"},
		{name: "booleans", files: underEach("k=true", "k=false"), want: "id:int64 k:bool | 2 false | 1 true"},
		{name: "escapes", files: underEach("k=a%2Fb", "k=50%", "k=", "k=NULL"), want: "id:int64 k:utf8 | 3 '' | 2 '50%' | 4 'NULL' | 1 'a/b'"},
		{name: "digits as a number", files: months, filter: "k > 1 AND k < 10", want: "id:int64 k:utf8 | 2 '02'"},
		{name: "digits as text", files: months, filter: "k = '10'", want: "id:int64 k:utf8 | 3 '10'"},
		{name: "levels in any order", files: levels, filter: "a = 2", want: "id:int64 b:utf8 a:int64 | 2 'y' 2"},
		{name: "a type that a deeper level changes", files: underEach("a=1/b=x", "b=y/a=z"), filter: "a = '1'", want: "id:int64 a:utf8 b:utf8 | 1 '1' 'x'"},
		{name: "names below pruned directories count", files: underEach("a=1/b=1", "a=2/b=x"), filter: "a = 1", want: "id:int64 a:int64 b:utf8 | 1 1 '1'"},
		{name: "nothing kept", files: map[string]string{"ds/a=1/b=1/p.parquet": "torn", "ds/a=1/b=x/p.parquet": withID(1)},
			filter: "a = 5 AND b = 'y'", want: "id:int64 a:int64 b:utf8"},
		{name: "an empty directory counts, since a pruned one is not listed", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=x/": ""}, want: "id:int64 k:utf8 | 1 '1'"},
		{name: "floats", files: underEach("k=10", "k=2.5", "k=1e-07"), filter: "k > 2", want: "id:int64 k:float64 | 2 2.5 | 1 10"},
		{name: "floats with points", files: underEach("k=10.0", "k=2.5"), want: "id:int64 k:float64 | 2 2.5 | 1 10"},
		{name: "versions are no floats", files: underEach("k=1", "k=1.0"), want: "id:int64 k:utf8 | 1 '1' | 2 '1.0'"},
		{name: "timestamps", files: underEach("k=2031-01-02 03%3A04%3A05", "k=2031-01-01%2000%3A00%3A00.500000", "k=2031-01-03T00%3A00%3A00"),
			filter: "k < '2031-01-03'", want: "id:int64 k:timestamp | 2 '2031-01-01T00:00:00.5' | 1 '2031-01-02T03:04:05'"},
		{name: "instants", files: underEach("k=2031-01-02 03%3A00%3A00%2B01", "k=2031-01-02 03%3A00%3A00.000000001Z"),
			want: "id:int64 k:timestamp | 1 '2031-01-02T02:00:00Z' | 2 '2031-01-02T03:00:00.000000001Z'"},
		{name: "instants beside wall clocks", files: underEach("k=2031-01-02 03%3A00%3A00Z", "k=2031-01-03 03%3A00%3A00"), filter: "id = 2",
			want: "id:int64 k:utf8 | 2 '2031-01-03 03:00:00'"},
		{name: "a recorded type that would change a name", want: "id:int64 k:utf8 | 2 '013' | 1 '12'",
			files: map[string]string{"ds/k=12/p.parquet": oneRowWith(map[string]string{"dsscan:keys": "k:int8"}, "id:int64", 1), "ds/k=013/p.parquet": withID(2)}},
		{name: "a type for a key", files: months, opts: hive.Options{Types: declare("k:int8")}, filter: "k = 2", want: "id:int64 k:int8 | 2 2"},
		{name: "declared", files: months, opts: hive.Options{Partitioning: declare("k:int8")}, want: "id:int64 k:int8 | 1 1 | 2 2 | 3 10"},
		{name: "times that the clock skips or repeats", files: underEach("k=2031-03-09 02%3A30", "k=2031-11-02 01%3A30", "k=2031-06-01 00%3A00"),
			opts: hive.Options{Partitioning: declare("k:timestamp[s, tz=America/New_York]")}, filter: "k = '2031-03-09 02:30' OR k = '2031-11-02 01:30'",
			want: "id:int64 k:timestamp | 1 '2031-03-09T03:30:00-04:00' | 2 '2031-11-02T01:30:00-05:00'"},
		{name: "declared wrongly", files: underEach("k=x"), opts: hive.Options{Partitioning: declare("k:int8")}, err: hive.ErrLayout, words: []string{"ds/k=x"}},
		{name: "declared but absent", files: months, opts: hive.Options{Partitioning: declare("year")}, err: hive.ErrLayout, words: []string{"year"}},
		{name: "bare levels", files: underEach("2031/03", "2032/04"), opts: hive.Options{Partitioning: declare("year:int32, month")},
			filter: "year = 2032", want: "id:int64 year:int32 month:utf8 | 2 2032 '04'"},
		{name: "recorded", files: map[string]string{"ds/k=9/p.parquet": oneRowWith(recorded, "id:int64", 1), "ds/k=10/p.parquet": oneRowWith(recorded, "id:int64", 2)},
			filter: "k < '95'", want: "id:int64 k:utf8 | 2 '10' | 1 '9'"},
		{name: "the file's type", files: map[string]string{"ds/k=1/p.parquet": oneRow("k:int16, id:int64", 1, 1)}, filter: "k = 1", want: "k:int16 id:int64 | 1 1"},
		{name: "a file's type that would change a name", files: map[string]string{"ds/k=01/p.parquet": withID(1), "ds/k=10/p.parquet": oneRow("k:int16, id:int64", 10, 2)},
			filter: "k = 10", want: "k:utf8 id:int64 | '10' 2"},
		{name: "floats with exponents", files: underEach("k=1.0", "k=1e-05", "k=1.0E7"), filter: "k < 2", want: "id:int64 k:float64 | 2 0.00001 | 1 1"},
		{name: "codes with an E", files: underEach("k=1", "k=12E3"), want: "id:int64 k:utf8 | 1 '1' | 2 '12E3'"},
		{name: "a clash", files: clash, err: hive.ErrKeyClash, words: []string{"ds/k=2/j=1/p.parquet", "5", "Options.KeyClash"}},
		{name: "a clash where nothing is kept", files: map[string]string{"ds/k=2/p.parquet": oneRow("k:int16", 5)}, filter: "k = 5", err: hive.ErrKeyClash},
		{name: "a clash with a null", files: map[string]string{"ds/k=" + nullName + "/p.parquet": oneRow("k:int16", 5)}, err: hive.ErrKeyClash},
		{name: "a clash in text", files: map[string]string{"ds/k=1/p.csv": "k,v\n1,1\n,2\n"}, err: hive.ErrKeyClash},
		{name: "no clash", files: map[string]string{"ds/k=NaN/j=" + nullName + "/p.parquet": oneRow("k:double, j:string", math.NaN(), nil)}, want: "k:float64 j:utf8 | 'NaN' null"},
		{name: "the path wins", files: clash, opts: hive.Options{KeyClash: hive.PathWins}, filter: "k = 2", want: "k:int16 id:int64 j:int64 | 2 2 1"},
		{name: "the file wins", files: clash, opts: hive.Options{KeyClash: hive.FileWins}, filter: "k <> 2 AND j = 1", want: "id:int64 k:int16 j:int64 | 1 1 1 | 2 5 1"},
		{name: "a file's type that cannot hold it", files: map[string]string{"ds/k=x/p.parquet": oneRow("k:int16", 5)}, opts: hive.Options{KeyClash: hive.PathWins}, want: "k:utf8 | 'x'"},
		{name: "a word that only a later file has as a column", filter: `k = "a"`, want: "id:int64 a:utf8 k:utf8 | 3 'b' 'b'",
			files: map[string]string{"ds/k=a/p.parquet": withID(1), "ds/k=a/q.parquet": oneRow("id:int64, a:string", 2, "z"), "ds/k=b/p.parquet": oneRow("id:int64, a:string", 3, "b")}},
		{name: "a column that differs in case", files: map[string]string{"ds/K=1/p.parquet": oneRow("k:int64", 2)}, filter: "k = 2", want: "k:int64 K:int64 | 2 1"},
		{name: "a word that turns out to be a column", files: map[string]string{"ds/k=a/p.parquet": oneRow("a:string", "z"), "ds/k=b/p.parquet": oneRow("a:string", "b")},
			filter: `k != "a"`, want: "a:utf8 k:utf8 | 'z' 'a'"},
		{name: "keys differ", files: underEach("k=1", "K=2"), err: hive.ErrLayout, words: []string{"ds/k=1/p.parquet", "ds/K=2/p.parquet"}},
		{name: "keys differ from pruned ones", files: underEach("k=1", "."), filter: "k = 2", err: hive.ErrLayout, words: []string{"ds/p.parquet", "ds/k=1/p.parquet"}},
		{name: "a key twice", files: underEach("k=1/k=2"), err: hive.ErrLayout, words: []string{"two values"}},
		{name: "keys that end the source's path", files: levels, paths: "ds/a=1/b=x/p.parquet ds/b=y", want: "id:int64 a:int64 b:utf8 | 1 1 'x' | 2 2 'y'"},
		{name: "a broken run", files: underEach("x=9/data"), paths: "ds/x=9/data", want: "id:int64 | 1"},
	})
}

func TestOpenFiles(t *testing.T) {
	untidy := map[string]string{"ds/_k=1/part-10.parquet": withID(10), "ds/_k=1/part-9.parquet": withID(9), "ds/_k=1/000_0": withID(0),
		"ds/_k=1/a.parquet": "", "ds/_k=1/b.parquet.bak": withID(-1), "ds/_k=1/.c.parquet": "x", "ds/_SUCCESS": "", "ds/_temporary/p.parquet": "x", "ds/notes.csv": "a\n1\n"}
	delta := map[string]string{"ds/_delta_log/0.json": "{}", "ds/k=1/p.parquet": withID(1)}
	iceberg := map[string]string{"ds/metadata/v1.metadata.json": "{}", "ds/data/p.parquet": withID(1)}
	mixed := map[string]string{"ds/a.csv": "n\n1\n", "ds/b.json": `{"n": 2}`}
	runOpenCases(t, []openCase{
		{name: "strays", files: untidy, want: "id:int64 _k:int64 | 0 1 | 9 1 | 10 1", notices: []string{"notes.csv", "a.parquet", "b.parquet.bak"}},
		{name: "strays above pruned data", files: untidy, filter: "_k = 2", want: "id:int64 _k:int64", notices: []string{"notes.csv"}},
		{name: "strays alone in the kept partition", files: map[string]string{"ds/k=1/j=1/p.parquet": withID(1), "ds/k=2/j=1/notes.csv": "a\n1\n"},
			filter: "k = 2", want: "id:int64 k:int64 j:int64", notices: []string{"notes.csv"}},
		{name: "a backup alone there", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/p.parquet.bak": withID(2)},
			filter: "k = 2", want: "id:int64 k:int64", notices: []string{"not named so"}},
		{name: "endings that other writers give", files: map[string]string{"ds/a.parquet": withID(1), "ds/b.parquet.gzip": withID(2), "ds/c.snappy": withID(3), "ds/part-0.c000": withID(4)},
			want: "id:int64 | 1 | 2 | 3 | 4"},
		{name: "strays of two formats there", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/a.csv": "a\n1\n", "ds/k=2/b.json": "{}"},
			filter: "k = 2", want: "id:int64 k:int64", notices: []string{"a.csv", "b.json"}},
		{name: "empty JSON Lines", files: map[string]string{"a.jsonl": ""}, paths: "a.jsonl", notices: []string{"no records"}},
		{name: "empty, with a schema", files: map[string]string{"a.csv": ""}, paths: "a.csv", opts: hive.Options{Schema: arrow.NewSchema(declare("n:int8"), nil)},
			want: "n:int8", notices: []string{"no table"}},
		{name: "an empty stream, with a schema", paths: "-", opts: hive.Options{Stdin: strings.NewReader(""), Schema: arrow.NewSchema(declare("n:int8"), nil)},
			filter: "n > 1", want: "n:int8", notices: []string{"no table"}},
		{name: "empty Parquet, with a schema", files: map[string]string{"a.parquet": ""}, paths: "a.parquet",
			opts: hive.Options{Schema: arrow.NewSchema(declare("n:int8"), nil)}, err: hive.ErrNoFiles},
		{name: "empty", files: map[string]string{"a.csv": ""}, paths: "a.csv", err: hive.ErrNoFiles, words: []string{"a.csv is empty"}},
		{name: "torn", files: map[string]string{"ds/a.parquet": withID(1), "ds/b.parquet": withID(2)[:40]}, words: []string{"b.parquet"}},
		{name: "missing", err: fs.ErrNotExist, words: []string{"ds"}},
		{name: "nothing", files: map[string]string{"ds/README.md": "# a"}, err: hive.ErrNoFiles, words: []string{"README.md"}},
		{name: "only unknown extensions", files: map[string]string{"ds/a.c000": withID(1)}, want: "id:int64 | 1"},
		{name: "content over name", files: map[string]string{"a.csv": withID(1), "b.txt": "id\n2\n"}, paths: "b.txt a.csv", want: "id:int64 | 1 | 2"},
		{name: "glob", files: underEach("k=1", "k=2", "k=30"), paths: "ds/k=?/*.parquet", want: "id:int64 k:int64 | 1 1 | 2 2"},
		{name: "glob of any depth", files: underEach("a/b", "c", ".", ".hidden"), paths: "ds/**/*.parquet", want: "id:int64 | 1 | 2 | 3"},
		{name: "glob of everything", files: underEach("a/b", "c"), paths: "ds/**", want: "id:int64 | 1 | 2"},
		{name: "glob beside a stray", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/README.md": "a,b\n1,2\n"}, paths: "ds/*",
			want: "id:int64 k:int64 | 1 1", notices: []string{"README.md"}},
		{name: "glob without a match", files: underEach("k=1"), paths: "ds/*.csv", err: hive.ErrNoFiles},
		{name: "a glob below brackets", files: underEach("a[1]/x", "a1/x", "b[/y"), paths: "ds/a[1]/*/*.parquet ds/b[/*", want: "id:int64 | 1 | 3"},
		{name: "brackets within a glob", files: underEach("x/a[1]"), paths: "ds/*/a[1]/*.parquet", want: "id:int64 | 1"},
		{name: "a name like a glob", files: map[string]string{"a[1].parquet": withID(1)}, paths: "a[1].parquet", want: "id:int64 | 1"},
		{name: "links", files: map[string]string{"other/p.parquet": withID(1), "ds/k=1": "-> ../other", "other/back": "-> ../ds", "ds/up": "-> .."},
			want: "id:int64 k:int64 | 1 1", notices: []string{"up", "back"}},
		{name: "a broken link", files: map[string]string{"ds/a.parquet": withID(1), "ds/b.parquet": "-> nowhere"}, err: fs.ErrNotExist, words: []string{"b.parquet"}},
		{name: "Delta Lake", files: delta, err: hive.ErrTableLog, words: []string{"Delta", "deleted", "fragment/delta", "Options.IgnoreTableLog"}},
		{name: "a partition of Delta Lake", files: delta, paths: "ds/k=1", err: hive.ErrTableLog},
		{name: "Iceberg", files: iceberg, err: hive.ErrTableLog, words: []string{"Iceberg", "fragment/iceberg"}},
		{name: "Iceberg's data", files: iceberg, paths: "ds/data", err: hive.ErrTableLog},
		{name: "a table anyway", files: delta, opts: hive.Options{IgnoreTableLog: true}, want: "id:int64 k:int64 | 1 1"},
		{name: "any other metadata", files: underEach("metadata"), want: "id:int64 | 1"},
		{name: "CSV", files: map[string]string{"ds/k=1/a.csv": "n\n1\n", "ds/k=2/a.CSV.gz": gzipped("n\n2.5\n"), "ds/k=3/a.csv": "n\n1,2,\"3\n"},
			filter: "k < 3", want: "n:float64 k:int64 | 1 1 | 2.5 2"},
		{name: "JSON", files: map[string]string{"ds/k=1/a.jsonl": `{"n": null}`, "ds/k=2/a.json": `[{"n": "x"}]`}, want: "n:utf8 k:int64 | null 1 | 'x' 2"},
		{name: "Arrow", files: map[string]string{"ds/k=1/a.arrow": oneArrowRow("n:int32", 1), "ds/k=2/a": oneArrowRow("n:int8", 2)}, want: "n:int32 k:int64 | 1 1 | 2 2"},
		{name: "two formats", files: mixed, err: hive.ErrLayout, words: []string{"a.csv", "b.json", "Options.Format"}},
		{name: "a chosen format", files: mixed, opts: hive.Options{Format: csv.Format{}}, want: "n:int64 | 1", notices: []string{"b.json"}},
		{name: "file and row", files: map[string]string{"a.csv": "n\n5\n6\n", "b.parquet": oneRow("n:int64", 7)}, paths: "a.csv b.parquet",
			opts: hive.Options{FileColumn: "file", RowColumn: "row"}, filter: "n > 5", want: "n:int64 file:utf8 row:int64 | 6 'a.csv' 1 | 7 'b.parquet' 0"},
		{name: "a taken name", files: underEach("k=1"), opts: hive.Options{RowColumn: "k"}, words: []string{`"k"`}},
		{name: "a write that died", files: map[string]string{"ds/k=1/part-0.parquet": withID(1), "ds/k=1/part-1.parquet": withID(2),
			"ds/.dsscan-commit": "dsscan commit 1\nid\nfile \"k=1/part-1.parquet\"\nend\n"},
			paths: "ds ds/k=1 ds/*/*.parquet ds/k=1/part-0.parquet ds/k=1/part-1.parquet", want: "id:int64 k:int64 | 1 1 | 1 1 | 1 1 | 1 1"},
	})
}

func TestOpenDriftingSchemas(t *testing.T) {
	files := func(contents ...string) map[string]string {
		all := map[string]string{}
		for i, content := range contents {
			all[fmt.Sprintf("ds/f%d.parquet", i+1)] = content
		}
		return all
	}
	added := files(withID(1), oneRow("x:int64, id:int8", 7, 2), oneRow("id:int64, x:int64", 3, 8))
	lossy := files(oneRow("x:int32", 1), oneRow("x:float64", 2.0), oneRow("x:float64", 2.6))
	structs := files(oneRow("s:struct<a:int64>", []any{int64(1)}), oneRow("s:struct<b:int64, a:int64>", []any{int64(3), int64(2)}))
	mixed := files(withID(1), oneRow("id:string", "a"))
	apart := map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/p.parquet": "PAR1 torn", "ds/k=3/p.parquet": oneRow("x:string, s:struct<b:int8>", "a", nil)}
	unify := hive.Options{UnifySchemas: true}
	runOpenCases(t, []openCase{
		{name: "added", files: added, filter: "x IS NULL OR id = 2", want: "id:int64 x:int64 | 1 null | 2 7"},
		{name: "added beyond a limit", files: added, limit: 1, want: "id:int64 | 1"},
		{name: "added within a limit", files: added, limit: 2, want: "id:int64 x:int64 | 1 null | 2 7"},
		{name: "unified beyond a limit", files: added, opts: unify, limit: 1, want: "id:int64 x:int64 | 1 null"},
		{name: "widened", files: lossy, filter: "x > 1.5", want: "x:float64 | 2 | 2.6"},
		{name: "widened in the search for a limit's rows", files: lossy, filter: "x > 2", limit: 1, want: "x:float64 | 2.6"},
		{name: "narrowed", files: lossy, opts: hive.Options{Types: declare("x:int64")}, words: []string{"f3.parquet", `"x"`, "2.6"}},
		{name: "text and number", files: mixed, words: []string{"f1.parquet", "f2.parquet", "Options.Types"}},
		{name: "text and number, as text", files: mixed, opts: hive.Options{Types: declare("ID:string")}, filter: "id <> 'b'", want: "id:utf8 | '1' | 'a'"},
		{name: "a type for no column", files: mixed, opts: hive.Options{Types: declare("id:string, idd:int8")}, words: []string{`"idd"`, "Options.Types"}},
		{name: "added field", files: structs, filter: "s.b IS NULL", want: "s:struct | {'a':1,'b':null}"},
		{name: "another case", files: files(oneRow("n:int64", 1), oneRow("N:int64", 2)), filter: "n > 0", want: "n:int64 | 1 | 2"},
		{name: "both cases", files: files(oneRow("n:int64", 1), oneRow("N:int64", 2), oneRow("N:int64, n:int64", 3, 4)), want: "n:int64 N:int64 | 1 null | null 2 | 4 3"},
		{name: "a field in another case", files: files(oneRow("s:struct<a:int64, b:int64>", []any{int64(1), nil}), oneRow("S:struct<A:int8, b:int64>", []any{int64(2), nil})),
			filter: "s.a = 2 AND s.b IS NULL", want: "s:struct | {'a':2,'b':null}"},
		{name: "only a pruned file has it", files: apart, filter: "k = 1 AND x IS NULL AND s.b IS NULL", want: "id:int64 x:utf8 s:struct k:int64 | 1 null null 1"},
		{name: "only a pruned file has its type", files: apart, opts: hive.Options{Types: declare("x:int8")}, filter: "k = 1", want: "id:int64 x:int8 k:int64 | 1 null 1"},
		{name: "no file has it", files: apart, filter: "k = 1 AND y IS NULL", words: []string{`unknown column "y"`}},
		{name: "unified with pruned files", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/p.parquet": oneRow("x:string", "a")},
			opts: unify, filter: "k = 2", want: "id:int64 x:utf8 k:int64 | null 'a' 2"},
		{name: "a path rules a file out", files: files("PAR1 torn", withID(2)), opts: hive.Options{FileColumn: "f"}, filter: "f LIKE '%2.parquet' AND id = 0", want: "id:int64 f:utf8"},
		{name: "a header lacks it", files: map[string]string{"ds/a.csv": "n\n1\n"}, opts: hive.Options{Schema: arrow.NewSchema(declare("n:int8, m:int8"), nil)}, words: []string{`"m"`, "a.csv"}},
		{name: "another header has it", files: map[string]string{"ds/k=1/a.csv": "n\n1\n", "ds/k=2/a.csv": "n,m\n2,3\n"},
			opts: hive.Options{Schema: arrow.NewSchema(declare("n:int8, m:int8"), nil)}, filter: "k = 1", want: "n:int8 m:int8 k:int64 | 1 null 1"},
		{name: "pruned text has a say", files: map[string]string{"ds/k=1/a.csv": "n,m\n1,2\n", "ds/k=2/a.csv": "n,m\nx,3\n"}, filter: "k = 1", want: "n:utf8 m:int64 k:int64 | '1' 2 1", notices: []string{`"x"`}},
		{name: "given", files: added, opts: hive.Options{Schema: arrow.NewSchema(declare("x:int16"), nil)}, want: "x:int16 | null | 7 | 8", notices: []string{`"id"`}},
		{name: "only the kept files'", files: map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/p.parquet": oneRow("x:string", "a")},
			filter: "k = 2 AND x = 'a'", want: "x:utf8 k:int64 | 'a' 2"},
	})
}

func TestALenientDraftPassesOverUnreadableFiles(t *testing.T) {
	fsys := afero.NewMemMapFs()
	for name, content := range map[string]string{"a": "PAR1 torn", "b": withID(1), "c": "PAR1 torn", "d": oneRow("n:int8", 1)} {
		if err := afero.WriteFile(fsys, "/ds/"+name+".parquet", []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		path    string
		unify   bool
		columns int
	}{{"/ds", false, 2}, {"/ds", true, 2}, {"/ds/[ac].parquet", false, 0}, {"/ds/[ac].parquet", true, 0}} {
		ds, err := hive.Open(t.Context(), c.path, &hive.Options{FS: fsys, UnifySchemas: c.unify})
		if err != nil {
			t.Fatal(err)
		}
		draft, err := ds.Draft(t.Context(), expr.Expr{})
		noError(t, err)
		listing, err := draft(t.Context(), fragment.Need{Lenient: true})
		if c.columns > 0 {
			if err != nil || listing.Schema.NumFields() != c.columns || len(listing.Fragments) != 4 {
				t.Fatalf("%+v: %+v, %v", c, listing, err)
			}
			_, err = listing.Fragments[0].Open(t.Context())
		}
		if !errors.Is(err, format.ErrCorrupt) || !strings.Contains(err.Error(), "a.parquet") {
			t.Errorf("%+v: the first file gave %v", c, err)
		}
		if _, err := ds.Schema(t.Context()); !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("%+v: a scan afterwards gave %v", c, err)
		}
	}
}

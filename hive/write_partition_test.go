package hive_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

// rewrite is the command "write SOURCE DEST --filter FILTER --partition-by KEYS --mode MODE".
func rewrite(t *testing.T, fsys afero.Fs, source, dest, filter, keys string, mode hive.WriteMode, force bool) error {
	t.Helper()
	plan := exec.From(openOn(t, fsys, source))
	if filter != "" {
		plan = plan.Filter(expr.MustParse(filter))
	}
	_, err := plan.Write(t.Context(), dest, &hive.WriteOptions{FS: fsys, Mode: mode, Force: force, PartitionBy: strings.Fields(keys)})
	return err
}

func TestWritesInAndAroundADataset(t *testing.T) {
	const (
		s, day = "/lake/s", "/lake/s/d=1"
		old    = "[[5 1 a] [6 1 a] [7 2 a]]"
	)
	for _, c := range []struct {
		source, dest, filter, keys string
		mode                       hive.WriteMode
		force                      bool
		err                        error
		says, rows                 string
	}{
		{source: "/in.csv", dest: "/lake", keys: "d r", mode: hive.OverwritePartitions, err: hive.ErrUnsafe, says: "folder of datasets"},
		{source: "/in.csv", dest: "/lake", keys: "d r", mode: hive.Append, err: hive.ErrUnsafe, says: "folder of datasets"},

		{source: s, dest: s, filter: "d = 1 AND v > 6", keys: "d r", mode: hive.OverwritePartitions, err: hive.ErrUnsafe, says: "use delete"},
		{source: day + "/r=a", dest: day + "/r=a", filter: "d = 1 AND v > 6", keys: "d r", mode: hive.Overwrite, rows: "[[7 2 a]]"},

		{source: day, dest: day, filter: "v > 5", keys: "r", mode: hive.Overwrite, rows: "[[6 1 a] [7 2 a]]"},
		{source: "/in.csv", dest: day, keys: "d r", mode: hive.Overwrite, err: hive.ErrMismatch, says: `d=1, and a row's "d" is 2`},
		{source: "/in.csv", dest: day, keys: "r", mode: hive.Append, err: hive.ErrMismatch, says: "d=1"},
		{source: "/in.csv", dest: s + "/d=x", keys: "r", err: hive.ErrMismatch, says: "d=x"},
		{source: "/in.csv", dest: day, filter: "d = 1", keys: "d r", mode: hive.Overwrite, rows: "[[8 1 a] [7 2 a]]"},
		{source: "/in.csv", dest: day, filter: "d = 1", keys: "r", mode: hive.Append, rows: "[[5 1 a] [6 1 a] [8 1 a] [7 2 a]]"},
		{source: day, dest: day, mode: hive.Overwrite, err: hive.ErrMismatch, says: "keys would be d, and"},
		{source: "/in.csv", dest: s + "/e=1", keys: "d r", err: hive.ErrMismatch, says: "keys would be e, d, r"},
		{source: "/text.csv", dest: s + "/d=3", keys: "r", err: hive.ErrMismatch, says: `"v"`},

		{source: s + "/*/*/part-0.parquet", dest: s, keys: "d r", mode: hive.OverwritePartitions, err: hive.ErrUnsafe, says: "part-1.parquet"},
		{source: s + "/*/*/part-0.parquet", dest: s, keys: "d r", mode: hive.OverwritePartitions, force: true, rows: "[[5 1 a] [7 2 a]]"},
		{source: day, dest: s, keys: "d r", mode: hive.Overwrite, err: hive.ErrUnsafe, says: "d=2"},
		{source: day, dest: s, filter: "d = 9", keys: "d r", mode: hive.Overwrite, err: hive.ErrUnsafe, says: "d=2"},
		{source: day, dest: s, keys: "d r", mode: hive.OverwritePartitions, rows: old},
		{source: s + "/*/*/*", dest: s, filter: "d = 2", keys: "d r", mode: hive.Overwrite, rows: "[[7 2 a]]"},

		{source: "/header.csv", dest: s, keys: "d r", mode: hive.Append, rows: old},
		{source: "/header.csv", dest: s, keys: "d r", mode: hive.OverwritePartitions, rows: old},
		{source: "/header.csv", dest: s + "/d=3", keys: "r", mode: hive.Append, rows: old},
		{source: "/blank.csv", dest: s, keys: "d r", mode: hive.Append, rows: old},
		{source: "/header.csv", dest: s, keys: "d r", mode: hive.Overwrite, err: hive.ErrUnsafe, says: "no rows"},
		{source: "/header.csv", dest: s, keys: "d r", mode: hive.Overwrite, force: true, rows: "[]"},
		{source: "/in.csv", dest: s, filter: "v > 9", keys: "d r", mode: hive.Overwrite, rows: "[]"},
	} {
		disk := testfs.NewDisk()
		const fields = "v:int64, d:int32, r:string"
		noError(t, writeTo(t, disk, s, hive.Append, writeInput(fields, 5, 1, "a", 7, 2, "a"), "d", "r"),
			writeTo(t, disk, s, hive.Append, writeInput(fields, 6, 1, "a"), "d", "r"))
		for name, text := range map[string]string{"in": "v,d,r\n8,1,a\n9,2,b\n", "text": "v,r\nx,a\n", "header": "v,d,r\n", "blank": "\n"} {
			putFile(t, disk, "/"+name+".csv", text)
		}
		err := rewrite(t, disk, c.source, c.dest, c.filter, c.keys, c.mode, c.force)
		if c.err != nil {
			c.rows = old
		}
		if rows := writtenRows(disk, s); !errors.Is(err, c.err) || !strings.Contains(fmt.Sprint(err), c.says) || rows != c.rows {
			t.Errorf("%+v gave %v, and left %s", c, err, rows)
		}
		if c.rows == "[]" {
			noError(t, rewrite(t, disk, "/in.csv", s, "", "d r", hive.Append, false))
		} else if table, err := readWritten(disk, s); err != nil || table.Schema.Field(1).Type.Name() != "int32" {
			t.Errorf("%+v lost the key's type: %v", c, err)
		}
	}
}

func TestAKeyInTheDestinationsPathIsNotStored(t *testing.T) {
	disk := testfs.NewDisk()
	noError(t, writeTo(t, disk, writeDest+"/k=1", hive.Append, writeInput(pairFields, 5, 1)),
		disk.Rename(writeDest+"/k=1/part-0.parquet", "/alone.parquet"))
	if rows := writtenRows(disk, "/alone.parquet"); rows != "[[5]]" {
		t.Errorf("the file holds %s", rows)
	}
}

func TestARewriteKeepsTheSpellingOfKeys(t *testing.T) {
	for name, c := range map[string]struct{ derive, want string }{
		"k=1.0":                                {"k + 1", "k=2.0"},
		"k=%C3%A9":                             {"k || 'x'", "k=%C3%A9x"},
		"k=2031-01-02%2003%3A04%3A05.000000":   {"k + INTERVAL 1 DAY", "k=2031-01-03%2003%3A04%3A05.000000"},
		"k=2031-01-02T03%3A04%3A05.500000000Z": {"k + INTERVAL 1 DAY", "k=2031-01-03T03%3A04%3A05.500000000Z"},
	} {
		disk := testfs.NewDisk()
		noError(t, writeTo(t, disk, writeDest+"/"+name, hive.Append, writeInput("v:int64", 5)),
			rewrite(t, disk, writeDest, writeDest, "", "k", hive.Overwrite, false))
		if got := writtenPaths(t, disk, writeDest); got != name+"/part-1.parquet" {
			t.Errorf("%s became %s", name, got)
		}
		_, err := exec.From(openOn(t, disk, writeDest)).Derive(expr.MustParse(c.derive).As("k")).
			Write(t.Context(), writeDest, &hive.WriteOptions{FS: disk, Mode: hive.Overwrite, PartitionBy: []string{"k"}})
		if got := writtenPaths(t, disk, writeDest); err != nil || got != c.want+"/part-0.parquet" {
			t.Errorf("a new value after %s is %s: %v", name, got, err)
		}
	}
}

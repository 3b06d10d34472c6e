package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/format"
)

func (j *job) declareText(flags *pflag.FlagSet) {
	j.source.declareText(flags)
	flags.Var(parsed("FILE", &j.badRows, verbatim), "bad-rows", "Set malformed records aside in this file, and go on")
}

// keepingBadRows calls work, and then writes the records that it set aside. The file is begun
// first, so that no work is done if they could not be kept.
func (j *job) keepingBadRows(ctx context.Context, sources []string, work func() error) error {
	if j.badRows == "" {
		return work()
	}
	for _, flags := range j.steps.steps {
		sources = slices.Concat(sources, flags["join"])
	}
	if err := checkBadRowsFile(j.badRows, sources, j.result); err != nil {
		return err
	}
	kept := new(format.BadRows)
	j.source.csv.BadRows = kept
	if j.explain {
		return work()
	}
	output := outputFlags{path: j.badRows}
	if output.settle(screen{}, false) != nil { // no format goes by its name
		output.format = "csv"
	}
	replace, err := j.replacer(ctx, j.badRows)
	if err != nil {
		return err
	}
	var rows []format.BadRow
	err = output.deliver(nil, replace, func(w io.Writer) error {
		if err := work(); err != nil && !j.con.out.closed.Load() {
			return err
		}
		rows = kept.All()
		return writeBadRows(w, &output, rows)
	})
	if err == nil && len(rows) > 0 && !j.quiet {
		j.con.say(fmt.Sprintf("set %s aside in %s", display.Count(len(rows), "bad row"), j.badRows))
	}
	return err
}

var badRowSchema = arrow.NewSchema([]arrow.Field{
	{Name: "file", Type: arrow.BinaryTypes.String},
	{Name: "line", Type: arrow.PrimitiveTypes.Int64},
	{Name: "reason", Type: arrow.BinaryTypes.String},
	{Name: "record", Type: arrow.BinaryTypes.String},
}, nil)

func writeBadRows(w io.Writer, output *outputFlags, rows []format.BadRow) error {
	writer, err := output.newWriter(w, badRowSchema)
	if err != nil {
		return err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, badRowSchema)
	defer builder.Release()
	for some := range slices.Chunk(rows, 4096) {
		for _, row := range some {
			builder.Field(0).(*array.StringBuilder).Append(spellInvalid(row.Path))
			builder.Field(1).(*array.Int64Builder).Append(row.Line)
			builder.Field(2).(*array.StringBuilder).Append(spellInvalid(withFlags(row.Reason, row.Remedies)))
			builder.Field(3).(*array.StringBuilder).Append(spellInvalid(row.Text))
		}
		batch := builder.NewRecordBatch()
		err = cmp.Or(err, writer.Write(batch))
		batch.Release()
	}
	return cmp.Or(err, writer.Close())
}

// spellInvalid writes the bytes that are not UTF-8 as \xFE.
func spellInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var spelled []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			spelled = fmt.Appendf(spelled, `\x%02X`, text[0])
		} else {
			spelled = append(spelled, text[:size]...)
		}
		text = text[size:]
	}
	return string(spelled)
}

// checkBadRowsFile refuses a file that would replace data, or be read as data the next time.
func checkBadRowsFile(file string, sources []string, result string) error {
	if file == "-" {
		return wrongCallf("--bad-rows needs a file; /dev/stderr shows them")
	}
	if result != "" && takesIn(result, file) {
		return wrongCallf("--bad-rows %s would be part of the result, %s; name a file outside it", file, result)
	}
	for _, source := range sources {
		if takesIn(source, file) {
			return wrongCallf("--bad-rows %s would be part of the source %s; name a file outside it", file, source)
		}
		// The bad rows are written last, so a failure then would leave no copy of them.
		if _, err := os.Stat(result); (err == nil || strings.Contains(result, "://")) && (takesIn(source, result) || takesIn(result, source)) {
			return wrongCallf("with --bad-rows, the result cannot replace the source %s", source)
		}
	}
	return nil
}

// takesIn reports whether a source, which may be a directory, a glob or standard input, covers a path.
func takesIn(source, path string) bool {
	info, err := os.Stat(path)
	if source == "-" {
		stdin, _ := os.Stdin.Stat()
		return err == nil && info.Mode().IsRegular() && os.SameFile(info, stdin)
	}
	path = resolved(path)
	if isBelow(path, resolved(source)) {
		return true
	}
	if wild := strings.IndexAny(source, "*?["); wild >= 0 {
		dir, _ := filepath.Split(source[:wild])
		source, pattern := resolved(cmp.Or(dir, ".")), filepath.Base(source)
		if isBelow(path, source) && slices.ContainsFunc(strings.Split(filepath.ToSlash(path[len(source):]), "/"), func(name string) bool {
			matches, _ := filepath.Match(pattern, name)
			return matches && name != ""
		}) {
			return true
		}
	}
	return err == nil && linksTo(source, path)
}

// linksTo reports whether a link in or below what a source names leads to a resolved path.
func linksTo(source, path string) (found bool) {
	roots, _ := filepath.Glob(source)
	for _, root := range append(roots, source) {
		found = found || isBelow(path, resolved(root))
		_ = filepath.WalkDir(resolved(root), func(name string, entry fs.DirEntry, err error) error {
			found = found || err == nil && entry.Type()&fs.ModeSymlink != 0 && isBelow(path, resolved(name))
			return nil
		})
	}
	return found
}

func isBelow(path, dir string) bool {
	dir, path = filepath.ToSlash(dir), filepath.ToSlash(path)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolved returns a URL as it is, and a local path without links, although its last names may not exist yet.
func resolved(path string) string {
	if strings.Contains(path, "://") {
		return strings.TrimSuffix(path, "/")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path, _ = filepath.Abs(target)
		if target, err = filepath.EvalSymlinks(path); err == nil { // the working directory may be a link too
			return target
		}
		return path
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolved(dir), filepath.Base(path))
	}
	return path
}

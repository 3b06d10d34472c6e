package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// outputFlags says where a query's rows go, and in what form.
type outputFlags struct {
	path     string
	format   string
	csv      csv.WriteOptions
	parquet  parquetFlags
	table    display.TableOptions // a negative bound is one that no flag has set
	compress func(io.Writer) (io.WriteCloser, error)
	stream   bool // whether Arrow is written as a stream
}

// outputFormats gives each format the extensions that select it.
var outputFormats = choices[[]string]{
	{"table", nil},
	{"csv", []string{".csv"}},
	{"csv-excel", nil},
	{"tsv", []string{".tsv", ".tab"}},
	{"jsonl", []string{".jsonl", ".ndjson"}},
	{"json", []string{".json"}},
	{"markdown", []string{".md", ".markdown"}},
	{"arrow", []string{".arrow", ".arrows", ".feather", ".ipc"}},
	{"parquet", []string{".parquet", ".parq", ".pq"}},
}

func (o *outputFlags) declare(flags *pflag.FlagSet) {
	o.table = display.TableOptions{Width: -1, MaxRows: -1}
	flags.VarP(parsed("FILE", &o.path, verbatim), "output", "o", "Write to a file, which appears only on success")
	flags.Var(value{"FORMAT", func(text string) error {
		o.format = strings.ToLower(text)
		_, err := outputFormats.parse(text)
		return err
	}}, "format", outputFormats.String()+" (default: by the file's name, else table on a terminal and csv in a pipe)")
	flags.Var(parsed("N", &o.table.MaxRows, atLeast(0)), "max-rows", "Shorten a table to N rows; 0 shows all (default on a terminal: 40, or all under --limit)")
	flags.Var(parsed("N", &o.table.Width, atLeast(0)), "max-width", "Fit a table in N cells; 0 shows all (default: the terminal's width)")
	flags.Var(parsed("CHAR", &o.csv.Delimiter, parseCharacter), "output-delimiter", "The separator of CSV output")
	flags.Var(parsed("TEXT", &o.csv.Null, func(text string) (string, error) { return text, nil }), "output-null", "How CSV output spells null (default: as nothing)")
	flags.BoolVar(&o.csv.NoHeader, "no-output-header", false, "Leave the header out of CSV output")
}

func formatOfExtension(extension string) string {
	for _, format := range outputFormats {
		if slices.Contains(format.meaning, extension) {
			return format.word
		}
	}
	return ""
}

func isBinary(format string) bool { return format == "arrow" || format == "parquet" }

// namesBinary reports whether the file's name promises something other than plain text.
func (o *outputFlags) namesBinary() bool {
	extension := strings.ToLower(filepath.Ext(o.path))
	return extension == ".gz" || extension == ".zst" || isBinary(formatOfExtension(extension))
}

// settle fills in what the flags leave to the file's name and to the terminal.
func (o *outputFlags) settle(out screen, limited bool) error {
	if o.path != "" {
		out = screen{}
	}
	name := strings.ToLower(paths.Shown(o.path))
	switch extension := filepath.Ext(name); extension {
	case ".gz":
		name = strings.TrimSuffix(name, extension)
		o.compress = func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }
	case ".zst":
		name = strings.TrimSuffix(name, extension)
		o.compress = func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }
	}
	extension := filepath.Ext(name)
	switch {
	case o.format != "":
	case formatOfExtension(extension) != "":
		o.format = formatOfExtension(extension)
	case out.terminal:
		o.format = "table"
	case extension == "" || extension == ".txt":
		o.format = "csv"
	case extension == ".xlsx" || extension == ".xls" || extension == ".ods":
		return wrongCallf("-o %s: for a spreadsheet, name a .csv file and add --format csv-excel", o.path)
	default:
		return wrongCallf("-o %s: no format goes by %s; add --format with %s", o.path, extension, outputFormats)
	}
	if isBinary(o.format) {
		if out.terminal {
			return wrongCallf("%s is binary: add -o FILE, or redirect the output", o.format)
		}
		if o.format == "parquet" {
			o.compress = nil // in x.parquet.gz, the ending names the codec within
		}
	}
	if err := o.checkTuning(); err != nil {
		return err
	}
	o.stream = o.path == "" || extension == ".arrows"
	o.table.Style = out.style
	if o.table.Width < 0 {
		o.table.Width = out.width
	}
	if o.table.MaxRows < 0 && out.terminal && !limited {
		o.table.MaxRows = 40
	}
	return nil
}

// checkTuning refuses a flag that the format would ignore.
func (o *outputFlags) checkTuning() error {
	codec := string(o.parquet.options.Compression)
	switch {
	case o.csv != (csv.WriteOptions{}) && !slices.Contains([]string{"csv", "csv-excel", "tsv"}, o.format):
		return wrongCallf("--output-delimiter, --output-null and --no-output-header do not apply to %s", o.format)
	case o.format != "table" && (o.table.MaxRows > 0 || o.table.Width > 0):
		return wrongCallf("--max-rows and --max-width do not apply to %s; add --format table, or use --limit", o.format)
	case o.format == "parquet":
		return nil
	case o.parquet.tuned():
		return wrongCallf("the flags for Parquet files do not apply to %s", o.format)
	case codec == "":
		return nil
	case o.format != "arrow":
		return wrongCallf("--compression does not apply to %s; to compress text, end the file's name in .gz or .zst", o.format)
	case arrowCodecs[codec] == "" && codec != "none":
		return wrongCallf("--compression: arrow takes zstd, lz4 or none")
	}
	return nil
}

var arrowCodecs = map[string]ipc.Compression{"zstd": ipc.Zstd, "lz4": ipc.LZ4, "lz4_raw": ipc.LZ4}

// newWriter returns a writer of the settled format.
func (o *outputFlags) newWriter(w io.Writer, schema *arrow.Schema) (format.Writer, error) {
	if err := cell.CheckZones(schema.Fields()...); err != nil && !isBinary(o.format) {
		return nil, fmt.Errorf("column %w; cast it to timestamptz to see it in UTC", err)
	}
	switch o.format {
	case "table":
		return display.NewTable(w, schema, o.table), nil
	case "markdown":
		return display.NewMarkdown(w, schema), nil
	case "json", "jsonl":
		return json.NewWriter(w, schema, &json.WriteOptions{Array: o.format == "json"})
	case "arrow":
		return ipc.NewWriter(w, schema, &ipc.WriteOptions{File: !o.stream, Compression: arrowCodecs[string(o.parquet.options.Compression)]})
	case "parquet":
		return parquet.NewWriter(w, schema, &o.parquet.options)
	}
	opts := o.csv
	opts.Excel = o.format == "csv-excel"
	if o.format == "tsv" && opts.Delimiter == 0 {
		opts.Delimiter = '\t'
	}
	return csv.NewWriter(w, schema, &opts)
}

// deliver calls produce with the place that the result goes to.
func (o *outputFlags) deliver(out *stdout, replace replacer, produce func(io.Writer) error) error {
	if o.path == "" {
		out.prepare()
		return produce(out)
	}
	return replace(o.path, func(w io.Writer) error {
		if o.compress == nil {
			return produce(w)
		}
		compressor, err := o.compress(w)
		if err != nil {
			return err
		}
		err = produce(compressor)
		return cmp.Or(err, compressor.Close())
	})
}

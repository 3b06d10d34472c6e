package cli

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
)

// sourceFlags says how to find and read the input.
type sourceFlags struct {
	hive     hive.Options
	tables   tableFlags
	csv      csv.Format
	format   func(*sourceFlags) format.Format // nil unless --input-format is given
	jsonPath string
	header   bool
	noHeader bool
}

var inputFormats = choices[func(*sourceFlags) format.Format]{
	{"parquet", func(*sourceFlags) format.Format { return parquet.Format{} }},
	{"csv", (*sourceFlags).csvFormat},
	{"tsv", func(s *sourceFlags) format.Format {
		tabs := *s
		tabs.csv.Delimiter = '\t'
		return tabs.csvFormat()
	}},
	{"json", (*sourceFlags).jsonFormat},
	{"jsonl", (*sourceFlags).jsonFormat},
	{"arrow", func(*sourceFlags) format.Format { return ipc.Format{} }},
}

var keyClashes = choices[hive.KeyClash]{{"path", hive.PathWins}, {"file", hive.FileWins}}

var dateOrders = choices[csv.DateOrder]{{"dmy", csv.DayFirst}, {"mdy", csv.MonthFirst}}

func (s *sourceFlags) declare(flags *pflag.FlagSet) {
	flags.Var(parsed("FORMAT", &s.format, inputFormats.parse), "input-format",
		inputFormats.String()+" (default: by content and name)")
	flags.Var(parsed("FIELDS", &s.hive.Schema, parseSchema), "schema", `The columns and their types: "id:int64, day:date"`)
	flags.Var(value{"FIELDS", func(text string) error {
		given, err := parseSchema(text)
		if err == nil {
			s.hive.Types = append(s.hive.Types, given.Fields()...)
		}
		return err
	}}, "type", `The types of some columns: "zip:string, t:timestamptz"`)
	flags.BoolVar(&s.hive.UnifySchemas, "unify-schemas", false, "Read every footer, so that no filter or limit changes the schema")
	flags.Var(parsed("KEYS", &s.hive.Partitioning, cell.ParseFields), "partitioning",
		`Declare the keys: "year:int32, month". Also names the levels of directories without key=`)
	flags.Var(parsed("SIDE", &s.hive.KeyClash, keyClashes.parse), "key-clash", "Which wins where a file's column and its directory disagree: "+keyClashes.String())
	flags.Var(parsed("NAME", &s.hive.FileColumn, verbatim), "file-column", "Add a column with each row's file")
	flags.Var(parsed("NAME", &s.hive.RowColumn, verbatim), "row-column", "Add a column with each row's position in its file")
	s.tables.declare(flags)
	flags.BoolVar(&s.hive.IgnoreTableLog, "ignore-table-log", false, "Read a Delta or Iceberg table's files, deleted rows included")
}

func (s *sourceFlags) declareText(flags *pflag.FlagSet) {
	c := &s.csv
	flags.Var(parsed("CHAR", &c.Delimiter, parseCharacter), "delimiter", "The separator, such as ; or tab")
	flags.Var(value{"CHAR", func(text string) (err error) {
		c.NoQuote = text == "none"
		if !c.NoQuote {
			c.Quote, err = parseCharacter(text)
		}
		return err
	}}, "quote", "The quote, or none")
	flags.Var(parsed("CHAR", &c.Escape, parseCharacter), "escape", "What escapes a quote, if it is not doubled")
	flags.Var(parsed("CHAR", &c.Comment, parseCharacter), "comment", "Skip lines that start with this")
	flags.Var(parsed("NAME", &c.Encoding, verbatim), "encoding", "Such as utf-8, utf-16le or windows-1252")
	flags.Var(parsed("N", &c.SkipLines, parseLines), "skip-lines", "Skip N lines above the header")
	flags.Var(parsed("N", &c.SkipRows, atLeast(0)), "skip-rows", "Skip N rows below the header, such as units")
	flags.Var(parsed("N", &c.SkipFooter, parseLines), "skip-footer", "Skip the last N lines; with 0, a row of totals is data")
	flags.BoolVar(&s.header, "header", false, "The first row names the columns")
	flags.BoolVar(&s.noHeader, "no-header", false, "The first row is data")
	flags.Var(parsed("CHAR", &c.Decimal, choices[byte]{{".", '.'}, {",", ','}}.parse), "decimal", "The decimal mark: . or ,")
	flags.BoolVar(&c.NoThousands, "no-thousands", false, "Numbers have no thousands separators")
	flags.Var(parsed("ORDER", &c.DateOrder, dateOrders.parse), "date-order", "How to read 03/04/2031: "+dateOrders.String())
	flags.Var(parsed("YEAR", &c.FirstYear, atLeast(1000)), "first-year", "With 1950, years of two digits are 1950 to 2049")
	flags.Var(value{"TEXT", func(text string) error {
		c.Nulls = append(c.Nulls, text)
		return nil
	}}, "null", "A spelling of null; may be repeated")
	flags.BoolVar(&c.KeepEmptyRows, "keep-empty-rows", false, "Read blank rows as rows of nulls")
	flags.BoolVar(&c.KeepSpaces, "keep-spaces", false, "Keep the spaces around values")
	flags.BoolVar(&c.PadRows, "pad-rows", false, "Fill short rows with nulls")
	flags.BoolVar(&c.AllText, "all-text", false, "Infer no types from text")
	flags.Var(parsed("KEYS", &s.jsonPath, verbatim), "json-path", "Where the rows are in each JSON document: data.items")
}

// parseLines returns -1 for none, since the format's zero means to detect.
func parseLines(text string) (int, error) {
	n, err := atLeast(0)(text)
	return cmp.Or(n, -1), err
}

func parseSchema(text string) (*arrow.Schema, error) {
	fields, err := cell.ParseFields(text)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Type == nil }); at >= 0 {
		return nil, wrongCallf("give a type, as in %s:int64", fields[at].Name)
	}
	return arrow.NewSchema(fields, nil), nil
}

func (s *sourceFlags) check() error {
	if s.header && s.noHeader {
		return wrongCallf("--header and --no-header contradict each other")
	}
	return s.tables.check(s.hive.IgnoreTableLog)
}

func (s *sourceFlags) csvFormat() format.Format {
	f := s.csv
	if s.header {
		f.Header = csv.HeaderPresent
	} else if s.noHeader {
		f.Header = csv.HeaderAbsent
	}
	return f
}

func (s *sourceFlags) jsonFormat() format.Format {
	return json.Format{Encoding: s.csv.Encoding, NoDates: s.csv.AllText, FirstYear: s.csv.FirstYear, Path: s.jsonPath, BadRows: s.csv.BadRows}
}

// options returns how to open the sources, or else the right side of a join, to which only the
// flags apply that describe no particular dataset.
func (s *sourceFlags) options(joined bool) *hive.Options {
	opts := s.hive
	if joined {
		opts = hive.Options{UnifySchemas: opts.UnifySchemas, KeyClash: opts.KeyClash, IgnoreTableLog: opts.IgnoreTableLog}
		right := *s
		right.csv.SkipRows, right.jsonPath = 0, ""
		s = &right
	} else if s.format != nil {
		opts.Format = s.format(s)
	}
	opts.Formats = []format.Format{s.csvFormat(), s.jsonFormat()}
	return &opts
}

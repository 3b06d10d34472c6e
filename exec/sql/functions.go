package sql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// call returns the dataset of a table function.
func (c *Catalog) call(ctx context.Context, t *syntax.Table) (fragment.Dataset, error) {
	opts := c.Read
	setters := fileOptions(&opts)
	var err error
	switch t.Call.Text {
	case "read_parquet", "parquet_scan":
		setters["file_row_number"] = rowNumberOption(&opts)
		opts.Format, err = parquet.Format{}, setOptions(t.Call.Text, t.Options, setters)
	case "read_csv", "read_csv_auto":
		f := formatIn[csv.Format](opts.Formats)
		maps.Copy(setters, csvOptions(&f))
		err = setOptions(t.Call.Text, t.Options, setters)
		opts.Format = f
	case "read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto":
		setters["format"] = choice(new(""), "auto", "array", "newline_delimited", "nd", "unstructured") // the content tells
		setters["columns"] = fields(func(columns []arrow.Field) { opts.Schema = arrow.NewSchema(columns, nil) })
		opts.Format, err = formatIn[json.Format](opts.Formats), setOptions(t.Call.Text, t.Options, setters)
	default:
		err = fmt.Errorf("the table function %s is not supported; there are read_parquet, read_csv, read_json, delta_scan, iceberg_scan, unnest, range and generate_series", t.Call.Text)
	}
	if err != nil {
		return nil, err
	}
	files, err := textsOf(t.Call.Args)
	if err != nil || len(t.Call.Args) != 1 || len(files) == 0 {
		return nil, fmt.Errorf("%s takes a path in single quotes or a list of them, and then options by name", t.Call.Text)
	}
	variant := t.Call.Text
	for _, option := range t.Options {
		variant += fmt.Sprintf(" %s=%s", option.Name, option.Values[0])
	}
	return c.open(ctx, files, opts, variant)
}

// formatIn returns the settings of one format, or its zero value.
func formatIn[F format.Format](formats []format.Format) (found F) {
	for _, f := range formats {
		if own, ok := f.(F); ok {
			found = own
		}
	}
	return found
}

func rowNumberOption(opts *hive.Options) setter {
	return flag(func(on bool) { opts.RowColumn = nameIf(on, "file_row_number") })
}

func nameIf(on bool, name string) string {
	if on {
		return name
	}
	return ""
}

// fileOptions returns the options of every format.
func fileOptions(opts *hive.Options) map[string]setter {
	types := fields(func(types []arrow.Field) { opts.Types = slices.Concat(opts.Types, types) })
	return map[string]setter{
		"hive_partitioning": always, "union_by_name": always, "auto_detect": always,
		"sample_size": integer(-1, func(int) {}), // types come from all the rows
		"types":       types, "dtypes": types, "column_types": types, "hive_types": types,
		"filename": single("true, false or a column's name", func(value string) bool {
			opts.FileColumn = value
			if on, err := strconv.ParseBool(value); err == nil {
				opts.FileColumn = nameIf(on, "filename")
			}
			return true
		}),
	}
}

func csvOptions(f *csv.Format) map[string]setter {
	return map[string]setter{
		"delim": character(&f.Delimiter), "sep": character(&f.Delimiter), "delimiter": character(&f.Delimiter),
		"escape": character(&f.Escape), "comment": character(&f.Comment), "decimal_separator": character(&f.Decimal),
		"nullstr": list(&f.Nulls), "encoding": text(&f.Encoding),
		"skip":         integer(0, func(n int) { f.SkipLines = cmp.Or(n, -1) }),
		"all_varchar":  flag(func(on bool) { f.AllText = on }),
		"null_padding": flag(func(on bool) { f.PadRows = on }),
		"header": flag(func(on bool) {
			f.Header = csv.HeaderAbsent
			if on {
				f.Header = csv.HeaderPresent
			}
		}),
		"quote": func(o syntax.Option) error {
			f.NoQuote = o.Values[0].IsKind(syntax.String) && o.Values[0].Text == ""
			if f.NoQuote {
				return nil
			}
			return character(&f.Quote)(o)
		},
	}
}

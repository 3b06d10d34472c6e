package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format/remedy"
)

// flagsOfOptions holds the flag of each option that the library advises, and what to type for each
// setting whose value the flag spells otherwise than Go.
var flagsOfOptions = map[string]string{
	"Format.Encoding":     "--encoding",
	"Format.FirstYear":    "--first-year",
	"Options.Allow":       "--allow",
	"Options.MemoryLimit": "--memory-limit",
	"Options.TempDir":     "--temp-dir",

	"csv.Format.AllText = true":             "--all-text",
	"csv.Format.BadRows":                    "--bad-rows",
	"csv.Format.Comment":                    "--comment",
	"csv.Format.DateOrder":                  "--date-order",
	"csv.Format.DateOrder = csv.DayFirst":   "--date-order dmy",
	"csv.Format.DateOrder = csv.MonthFirst": "--date-order mdy",
	"csv.Format.Decimal = ','":              "--decimal ,",
	"csv.Format.Decimal = '.'":              "--decimal .",
	"csv.Format.Delimiter":                  "--delimiter",
	`csv.Format.Delimiter = '\t'`:           "--delimiter tab",
	`csv.Format.Escape = '\\'`:              `--escape '\'`,
	"csv.Format.Header = csv.HeaderAbsent":  "--no-header",
	"csv.Format.Header = csv.HeaderPresent": "--header",
	"csv.Format.KeepEmptyRows = true":       "--keep-empty-rows",
	"csv.Format.KeepSpaces = true":          "--keep-spaces",
	"csv.Format.NoQuote = true":             "--quote none",
	"csv.Format.Nulls":                      "--null",
	"csv.Format.PadRows = true":             "--pad-rows",
	"csv.Format.Quote":                      "--quote",
	"csv.Format.SkipFooter":                 "--skip-footer",
	"csv.Format.SkipFooter = -1":            "--skip-footer 0",
	"csv.Format.SkipLines":                  "--skip-lines",
	"csv.Format.SkipLines = -1":             "--skip-lines 0",
	"csv.Format.SkipRows":                   "--skip-rows",
	"json.Format.Path":                      "--json-path",

	"exec.UpsertOptions.Key":    "--key",
	"exec.UpsertOptions.Latest": "--latest",

	"hive.Options.Format":                    "--input-format",
	"hive.Options.Format = ipc.Format{}":     "--input-format arrow",
	"hive.Options.Format = json.Format{}":    "--input-format json",
	"hive.Options.Format = parquet.Format{}": "--input-format parquet",
	"hive.Options.IgnoreTableLog = true":     "--ignore-table-log",
	"hive.Options.KeyClash = hive.FileWins":  "--key-clash file",
	"hive.Options.KeyClash = hive.PathWins":  "--key-clash path",
	"hive.Options.Partitioning":              "--partitioning",
	"hive.Options.Schema":                    "--schema",
	"hive.Options.Types":                     "--type",
	"hive.WriteOptions.Evolve = true":        "--evolve",
	"hive.WriteOptions.FileBytes":            "--file-bytes",
	"hive.WriteOptions.Wait":                 "--wait",
	"hive.WriteOptions.Force = true":         "--force",

	"hive.Options.Types = {COLUMN timestamp[ns]}":                            `--type "COLUMN:timestamp[ns]"`,
	"hive.WriteOptions.Mode = hive.Append, OverwritePartitions or Overwrite": "--mode append, overwrite-partitions or overwrite",

	"s3.Options.Anonymous = true":  "--s3-anonymous",
	"s3.Options.PartBytes":         "--s3-part-bytes",
	"sql.LogOptions.Catalog":       "--catalog",
	"temporal.WorkerOptions.Allow": "--allow",
}

// flagOf returns what to type for a remedy, or else "".
func flagOf(r remedy.Remedy) string {
	if words, ok := flagsOfOptions[r.Setting()]; ok {
		return words
	}
	if flag, ok := flagsOfOptions[r.Option]; ok {
		return flag + " " + strings.Trim(r.Value, `"`)
	}
	return ""
}

// withFlags puts flags in the places that a message's remedies have in it.
func withFlags(message string, remedies remedy.List) string {
	all := remedies.All()
	slices.SortFunc(all, func(a, b remedy.Remedy) int { return len(b.Setting()) - len(a.Setting()) }) // one may start another
	var pairs []string
	for _, r := range all {
		pairs = append(pairs, r.Setting(), cmp.Or(flagOf(r), r.Setting()))
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

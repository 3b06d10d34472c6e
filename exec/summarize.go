package exec

import "github.com/dsscan/dsscan/exec/internal/plan"

// Summarize gives one row for each column, and after a struct for each of its fields. It reads the
// rows once, in bounded memory. A row of the result fills a [ColumnSummary]:
//
//	columns, err := exec.Collect[exec.ColumnSummary](ctx, p.Summarize())
func (p Plan) Summarize() Plan { return p.then("summarize", plan.SummarizeAll{}) }

// A ColumnSummary is one row of [Plan.Summarize]. Values are spelled as in CSV output, so that none
// loses a digit. A figure that the column does not have is nil.
type ColumnSummary struct {
	Name string `parquet:"column_name"` // a.b for the field of a struct
	Type string `parquet:"column_type"`
	// Kind is "number", "time" (dates and durations too), "text" or "other".
	Kind  string `parquet:"kind"`
	Rows  int64  `parquet:"rows"`
	Nulls int64  `parquet:"nulls"`
	// Distinct counts the different values that are not null.
	Distinct   *int64 `parquet:"distinct"`
	NaNs       int64  `parquet:"nans"`
	Infinities int64  `parquet:"infinities"`

	// Min and Max leave out NaN.
	Min *string `parquet:"min"`
	Max *string `parquet:"max"`
	// The mean, the sample's standard deviation and the interpolated quartiles are of the finite values.
	Mean   *string `parquet:"mean"`
	Stddev *string `parquet:"stddev"`
	Q25    *string `parquet:"q25"`
	Median *string `parquet:"median"`
	Q75    *string `parquet:"q75"`

	// Common has up to five of the commonest values. None has come only once.
	Common []ValueCount `parquet:"common,list"`
	// Histogram has up to twenty bins of one width, each with the value that it starts at.
	Histogram []ValueCount `parquet:"histogram,list"`
	// Approximate says that the column had too many different values to count one by one, so that
	// Distinct, the quartiles and Histogram are estimates. The other figures are always exact.
	Approximate bool `parquet:"approximate"`
}

// A ValueCount is a common value or a bin, and its rows.
type ValueCount struct {
	Value string `parquet:"value"`
	Rows  int64  `parquet:"rows"`
	// Approximate says that Rows is an estimate. A common value has at least that many.
	Approximate bool `parquet:"approximate"`
}

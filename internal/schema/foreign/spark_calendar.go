package foreign

import "github.com/apache/arrow-go/v18/arrow"

const (
	sparkVersionKey = "org.apache.spark.version"
	sparkZoneKey    = "org.apache.spark.timeZone"
	legacyDatesKey  = "org.apache.spark.legacyDateTime"
	legacyInt96Key  = "org.apache.spark.legacyINT96"

	// The first releases that wrote today's calendar unless told otherwise. Spark compares them as text.
	prolepticDatesSince = "3.0.0"
	prolepticInt96Since = "3.1.0"
)

// IsFromSpark reports whether a footer names a release of Spark.
func IsFromSpark(metadata arrow.Metadata) bool { return metadata.FindKey(sparkVersionKey) >= 0 }

// A SparkCalendar says which of a file's values Spark wrote in its legacy calendar.
type SparkCalendar struct {
	Dates bool // and the timestamps in INT64
	Int96 bool
	Zone  string // the writer's, if it is recorded
}

// SparkCalendarOf reads a footer's entries as Spark does.
func SparkCalendarOf(metadata arrow.Metadata) SparkCalendar {
	version, fromSpark := metadata.GetValue(sparkVersionKey)
	return SparkCalendar{
		Dates: metadata.FindKey(legacyDatesKey) >= 0 || fromSpark && version < prolepticDatesSince,
		Int96: metadata.FindKey(legacyInt96Key) >= 0 || fromSpark && version < prolepticInt96Since,
		Zone:  entry(metadata, sparkZoneKey),
	}
}

// Proleptic returns the entries for values in today's calendar. An old version is raised and not
// dropped, since Spark 3 refuses early dates in a file that has none.
func Proleptic(metadata arrow.Metadata) arrow.Metadata {
	legacy := SparkCalendarOf(metadata)
	if !legacy.Dates && !legacy.Int96 {
		return metadata
	}
	entries := deleted(metadata, legacyDatesKey, legacyInt96Key, sparkZoneKey).ToMap()
	entries[sparkVersionKey] = max(entries[sparkVersionKey], prolepticInt96Since)
	return arrow.MetadataFrom(entries)
}

package schema

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/parquet/julian"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// annotate applies what Spark's entries in the footer say of the columns, and marks each field with
// what a writer needs in order to store it as this file does.
func annotate(columns []*Node, metadata arrow.Metadata) {
	a := annotator{metadata: metadata, calendar: foreign.SparkCalendarOf(metadata)}
	if a.calendar.Dates || a.calendar.Int96 {
		a.clock = julian.NewClock(a.calendar.Zone)
	}
	a.all(columns, foreign.SparkSchema(metadata))
	for i, field := range foreign.DescribedBy(metadata, fieldsOf(columns)) {
		columns[i].Field = field
	}
}

type annotator struct {
	metadata arrow.Metadata
	calendar foreign.SparkCalendar
	clock    *julian.Clock
}

func (a *annotator) all(nodes []*Node, parent foreign.SparkType) {
	for i, spark := range parent.Children(fieldsOf(nodes)) {
		n := nodes[i]
		n.Field = foreign.Unmarked(n.Field) // a stored Arrow schema may have marks from another file
		if n.Leaf != nil {
			a.leaf(n, spark.Name())
		} else {
			a.group(n, spark)
		}
	}
}

func (a *annotator) group(n *Node, spark foreign.SparkType) {
	a.all(n.Children, spark)
	isAnnotated := n.variant != nil
	if (isAnnotated || spark.Name() == "variant") && variant.Fits(n.Field.Type) {
		version := variant.Unannotated
		if isAnnotated {
			version = int(n.variant.Version)
		}
		for _, child := range n.Children {
			child.Field.Metadata = variant.Mark(child.Field, version)
		}
	}
	n.rebuildType(n.Field.Type)
}

func (a *annotator) leaf(n *Node, sparkType string) {
	l := n.Leaf
	isLegacy := a.calendar.Dates && l.Storage.ID() == arrow.DATE32
	if stamp, ok := l.Storage.(*arrow.TimestampType); ok && l.Physical == meta.Int96 {
		zone := foreign.TakeZone(&n.Field)
		if zone == "" && sparkType == "timestamp" {
			zone = "UTC"
		}
		l.Storage = &arrow.TimestampType{Unit: stamp.Unit, TimeZone: cmp.Or(stamp.TimeZone, zone)}
		n.Field.Type, isLegacy = l.Storage, a.calendar.Int96 && sparkType != "timestamp_ntz"
	} else if ok {
		isInstant := sparkType == "timestamp" || sparkType == "" && stamp.TimeZone != ""
		isLegacy = a.calendar.Dates && isInstant && stamp.Unit != arrow.Nanosecond
	}
	if isLegacy {
		l.Legacy = a.clock
	}
	n.Field = a.annotationOf(l).On(n.Field)
}

func (a *annotator) annotationOf(l *Leaf) (found foreign.Annotation) {
	text, _ := l.recorded.(arrow.BinaryDataType)
	recordedAsText := text != nil && text.IsUtf8()
	switch kind := l.Logical.Kind; {
	case l.Physical == meta.Int96:
		found = foreign.Annotation{Kind: foreign.Int96, Recorded: l.recordedUnit()}
	case kind == meta.Timestamp && l.Logical.OldForm:
		found = foreign.Annotation{Kind: foreign.LegacyTimestamp, Recorded: l.recordedUnit()}
	case kind == meta.Enum && recordedAsText:
		found = foreign.Annotation{Kind: foreign.Enum, Recorded: "text"}
	case kind == meta.JSON && !recordedAsText:
		found.Kind = foreign.JSON
	case kind == meta.Enum:
		found.Kind = foreign.Enum
	case kind == meta.BSON:
		found.Kind = foreign.BSON
	case kind == meta.Interval:
		found.Kind = foreign.Interval
	case kind == meta.Time && l.Logical.UTC:
		found.Kind = foreign.TimeInUTC
	case kind == meta.Geometry:
		found = foreign.Annotation{Kind: foreign.Geometry, CRS: l.Logical.CRS}
	case kind == meta.Geography:
		found = foreign.Annotation{Kind: foreign.Geography, CRS: l.Logical.CRS, Algorithm: int(l.Logical.Algorithm)}
	}
	if key, ok := found.ProjjsonKey(); ok {
		found.Projjson, _ = a.metadata.GetValue(key)
	}
	return found
}

// recordedUnit returns the unit of a timestamp in the file's Arrow schema, if that has its zone too.
func (l *Leaf) recordedUnit() string {
	recorded, _ := l.recorded.(*arrow.TimestampType)
	own, _ := l.Storage.(*arrow.TimestampType)
	if recorded == nil || own == nil || recorded.TimeZone != own.TimeZone {
		return ""
	}
	return recorded.Unit.String()
}

package stats

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/parquet/julian"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// firstUnchanged returns the least value of a leaf in Spark's legacy calendar from which on
// rebasing neither changes a value nor makes one from another.
func firstUnchanged(leaf *schema.Leaf) int64 {
	if stamp, ok := leaf.Storage.(*arrow.TimestampType); ok {
		return (julian.FirstModernSecond + julian.Disorder) * cell.PerSecond(stamp.Unit)
	}
	return julian.FirstGregorianDay
}

// rebased turns bounds of the stored values into bounds of the rebased ones, or nils.
func rebased(leaf *schema.Leaf, low, high int64) (least, most any) {
	stamp, ok := leaf.Storage.(*arrow.TimestampType)
	if !ok {
		return julian.Day(low), julian.Day(high)
	}
	perSecond := cell.PerSecond(stamp.Unit)
	first, err := leaf.Legacy.Instant(low, perSecond)
	if err != nil {
		return nil, nil
	}
	last, _ := leaf.Legacy.Instant(high, perSecond) // the zone is known
	if high < firstUnchanged(leaf) {
		last += julian.Disorder * perSecond
	}
	return first - julian.Disorder*perSecond, last
}

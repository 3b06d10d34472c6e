package foreign

import (
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// BlankedBoxes returns GeoParquet's metadata, if there is any, and the same with spaces for its bounding boxes.
func BlankedBoxes(metadata arrow.Metadata) (text, blanked string) {
	text = entry(metadata, geoKey)
	if text == "" {
		return "", ""
	}
	const box = `"bbox"\s*:\s*\[[^\]]*\]` // a coordinate system's box, and a covering's, are objects
	return text, regexp.MustCompile(`,\s*`+box+`|`+box+`\s*,`).ReplaceAllStringFunc(text, func(member string) string {
		return strings.Repeat(" ", len(member))
	})
}

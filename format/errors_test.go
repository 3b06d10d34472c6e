package format_test

import (
	"errors"
	"testing"

	"github.com/dsscan/dsscan/format"
)

func TestErrorNamesWhatIsKnownOfItsPlace(t *testing.T) {
	for want, err := range map[string]format.Error{
		`f, row group 1, row 2, line 3, column "c": corrupt file`: {Path: "f", RowGroup: 1, Row: 2, Line: 3, Column: "c"},
		"line 3: corrupt file": {Line: 3},
		"corrupt file":         {},
	} {
		err.Err = format.ErrCorrupt
		if err.Error() != want || !errors.Is(&err, format.ErrCorrupt) {
			t.Errorf("got %q, want %q", err.Error(), want)
		}
	}
}

package fragment_test

import (
	"strings"
	"testing"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/scanner"
)

func TestMisusedDatasetIsAnError(t *testing.T) {
	released, err := fragment.FromRows([]struct{ N int }{{1}})
	if err != nil {
		t.Fatal(err)
	}
	released.Release()
	for want, ds := range map[string]fragment.Dataset{
		"has been released":             released,
		"needs a schema":                fragment.FromBatches(nil),
		"dataset 2 of the union is nil": fragment.Union(fragment.Union(), nil),
	} {
		if _, err := scanner.New(ds, nil).Count(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

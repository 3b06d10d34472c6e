package temporal

import (
	"errors"
	"fmt"
	"testing"

	sdk "go.temporal.io/sdk/temporal"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
)

func TestRemediesCrossTheWire(t *testing.T) {
	converter := sdk.GetDefaultFailureConverter()
	send := func(err error) error { return converter.FailureToError(converter.ErrorToFailure(err)) }
	sent := fmt.Errorf("%w; %w or %w", format.ErrLimit, remedy.New("a.B.C", "1", "helps"), remedy.New("a.B.D", "", ""))
	got := fromWire(send(failed("a task", send(toWire(sent)))))
	if got.Error() != sent.Error() || !errors.Is(got, format.ErrLimit) || len(remedy.Of(got).All()) != 2 || remedy.Of(got) != remedy.Of(sent) {
		t.Errorf("got %v, with %s", got, remedy.Of(got))
	}
}

package dataset

import "context"

// A turn is a lock that is held across reads, so that whoever waits for it may be cancelled.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take calls do when nobody else has the turn.
func (t turn) take(ctx context.Context, do func() error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

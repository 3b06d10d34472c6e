package s3

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
	// throttleTime is how long the pauses of a throttled request may come to: a minute, and some to spare.
	throttleTime = 75 * time.Second

	usualAttempts = 8
	// fewAttempts is for what more of them would hardly mend.
	fewAttempts = 3
)

// A cause says why a request failed, and so how long to keep trying.
type cause int

const (
	permanent   cause = iota
	transient         // the server failed, or its answer broke off
	unreachable       // there was no answer
	throttled
	expired // the credentials are
	causes
)

// A backoff is the history of one request's failures.
type backoff struct {
	session   *session
	attempts  int
	failures  [causes]int
	throttled time.Duration // the pauses after throttling
}

// next notes a failure, and returns the pause before another attempt, if there is to be one.
func (b *backoff) next(why cause) (pause time.Duration, again bool) {
	b.attempts++
	b.failures[why]++
	pause = min(firstPause<<min(b.attempts-1, 10), longestPause)
	pause = pause/2 + rand.N(pause/2)
	s := b.session
	switch {
	case why == permanent:
		return 0, false
	case s.maxAttempts > 0:
		return pause, b.attempts < s.maxAttempts
	case why == expired, why == unreachable && !s.answered.Load(), why == throttled && s.overwhelmed():
		return pause, b.failures[why] < fewAttempts
	case why == throttled:
		if b.throttled >= throttleTime {
			s.gaveUp.Store(new(time.Now()))
			return 0, false
		}
		b.throttled += pause
		return pause, true
	}
	return pause, b.failures[transient]+b.failures[unreachable] < usualAttempts
}

// overwhelmed reports whether a request has lately waited out throttling in vain, and none has
// succeeded since. Those that clear up after it need not each wait as long again.
func (s *session) overwhelmed() bool {
	since := s.gaveUp.Load()
	return since != nil && time.Since(*since) < throttleTime
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Package retry decides how often a request to a server is tried, and when a connection counts as broken.
package retry

import (
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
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

// A Cause says why a request failed, and so how long to keep trying.
type Cause int

// The causes.
const (
	Permanent   Cause = iota
	Transient         // the server failed, or its answer broke off
	Unreachable       // there was no answer
	Throttled
	Expired // the credentials are
	causes
)

// OfStatus returns the cause of an HTTP status that is no success.
func OfStatus(status int) Cause {
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return Throttled
	case status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented:
		return Transient
	}
	return Permanent
}

// OfSending returns the cause of a request that got no answer.
func OfSending(err error) Cause {
	lookup, _ := errors.AsType[*net.DNSError](err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || lookup != nil && lookup.IsNotFound {
		return Permanent
	}
	return Unreachable
}

// A Server is what the requests to one server have learned of it.
type Server struct {
	MaxAttempts int // 0 unless the user chose

	answered atomic.Bool               // so its address is no mistake
	gaveUp   atomic.Pointer[time.Time] // on a throttled request; nil after any success
}

// Answered notes an answer, good or bad.
func (s *Server) Answered() { s.answered.Store(true) }

// Succeeded notes a good answer.
func (s *Server) Succeeded() {
	s.Answered()
	s.gaveUp.Store(nil)
}

// overwhelmed reports whether a request has lately waited out throttling in vain, and none has
// succeeded since. Those that clear up after it need not each wait as long again.
func (s *Server) overwhelmed() bool {
	since := s.gaveUp.Load()
	return since != nil && time.Since(*since) < throttleTime
}

// A Backoff is the history of one request's failures.
type Backoff struct {
	Server   *Server
	Attempts int

	failures  [causes]int
	throttled time.Duration // the pauses after throttling
}

// Next notes a failure, and returns the pause before another attempt, if there is to be one.
func (b *Backoff) Next(why Cause) (pause time.Duration, again bool) {
	b.Attempts++
	b.failures[why]++
	pause = min(firstPause<<min(b.Attempts-1, 10), longestPause)
	pause = pause/2 + rand.N(pause/2)
	s := b.Server
	switch {
	case why == Permanent:
		return 0, false
	case s.MaxAttempts > 0:
		return pause, b.Attempts < s.MaxAttempts
	case why == Expired, why == Unreachable && !s.answered.Load(), why == Throttled && s.overwhelmed():
		return pause, b.failures[why] < fewAttempts
	case why == Throttled:
		if b.throttled >= throttleTime {
			s.gaveUp.Store(new(time.Now()))
			return 0, false
		}
		b.throttled += pause
		return pause, true
	}
	return pause, b.failures[Transient]+b.failures[Unreachable] < usualAttempts
}

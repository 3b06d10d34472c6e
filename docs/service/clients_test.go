package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	writers, readers = 6, 4
	readsPerPost     = 6
	eventsPerPost    = 8
	days             = 3
)

// A ledger is what one writer has posted of one kind. The posts that it means to cancel have a kind
// of their own, so that the others' totals are known to within the post in hand.
type ledger struct {
	number int
	mu     sync.Mutex
	acked  []bool // by post
}

func (l *ledger) kind() string { return fmt.Sprint("kind", l.number) }

func (l *ledger) event(n int) Event {
	at := time.Date(2026, 3, 1+n/3%days, 0, 0, 0, n*1000, time.UTC) // a post spans days
	return Event{ID: int64(l.number)<<32 | int64(n), Kind: l.kind(), Value: int64(1 << (n % eventsPerPost)), At: at}
}

func (l *ledger) posts() []bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.acked)
}

// clients make requests, and check each answer against what had been acknowledged before it was asked for.
type clients struct {
	*testing.T
	url                 string
	http                *http.Client
	ledgers             []*ledger
	requests, cancelled atomic.Int64
	took                sync.Map // by route, how long its latest whole request did
}

func newClients(t *testing.T, url string) *clients {
	c := &clients{T: t, url: url, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers + readers}}}
	for i := range 2 * writers {
		c.ledgers = append(c.ledgers, &ledger{number: i})
	}
	return c
}

// toCancel picks a seventh of the requests. Some of those end first, which leaves about a tenth.
func toCancel() bool { return rand.N(7) == 0 }

// run has each writer post while goesOn, and the readers make a few requests for each post.
func (c *clients) run(goesOn func(posts int, began time.Time) bool) {
	var writing, reading sync.WaitGroup
	turns := make(chan struct{}, writers*readsPerPost)
	for i := range writers {
		writing.Go(func() {
			for n, began := 0, time.Now(); goesOn(n, began) && !c.Failed(); n++ {
				if toCancel() {
					c.post(c.ledgers[writers+i], true)
				} else {
					c.post(c.ledgers[i], false)
				}
				for range readsPerPost {
					turns <- struct{}{}
				}
			}
		})
	}
	reads := []func(*ledger, bool){c.lookUp, c.lookUp, c.export, c.totals}
	for range readers {
		reading.Go(func() {
			for range turns {
				reads[rand.N(len(reads))](c.ledgers[rand.N(len(c.ledgers))], toCancel())
			}
		})
	}
	writing.Wait()
	close(turns)
	reading.Wait()
}

func (c *clients) checkAll() {
	for _, l := range c.ledgers {
		c.export(l, false)
	}
	c.totals(nil, false)
}

// request reports whether it has a whole answer. A cancellation falls within the time that the route last took.
func (c *clients) request(method, route, rest string, body []byte, cancels bool) (answer []byte, ok bool) {
	ctx, began := c.Context(), time.Now()
	if cancels {
		took, _ := c.took.LoadOrStore(route, time.Millisecond)
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, rand.N(took.(time.Duration)+1))
		defer cancel()
	}
	c.requests.Add(1)
	request, _ := http.NewRequestWithContext(ctx, method, c.url+route+rest, bytes.NewReader(body))
	response, err := c.http.Do(request)
	if err == nil {
		answer, err = io.ReadAll(response.Body)
		response.Body.Close()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		c.cancelled.Add(1)
	case err != nil:
		c.Errorf("%s%s: %v", route, rest, err)
	case response.StatusCode != http.StatusOK:
		c.Errorf("%s%s: %s: %s", route, rest, response.Status, answer)
	default:
		c.took.Store(route, time.Since(began))
		return answer, true
	}
	return nil, false
}

func (c *clients) post(l *ledger, cancels bool) {
	l.mu.Lock()
	post := len(l.acked)
	l.acked = append(l.acked, false)
	l.mu.Unlock()
	events := make([]Event, eventsPerPost)
	for i := range events {
		events[i] = l.event(post*eventsPerPost + i)
	}
	body, _ := json.Marshal(events)
	_, ok := c.request("POST", "/events", "", body, cancels)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acked[post] = ok
}

// lookUp asks for one of the latest events, which a stale answer would lack, or else for any.
func (c *clients) lookUp(l *ledger, cancels bool) {
	acked := l.posts()
	if len(acked) == 0 {
		return
	}
	post := max(len(acked)-1-rand.N(2), 0)
	if rand.N(2) == 0 {
		post = rand.N(len(acked))
	}
	if !acked[post] {
		return
	}
	want := l.event(post*eventsPerPost + rand.N(eventsPerPost))
	answer, ok := c.request("GET", "/events/", fmt.Sprint(want.ID), nil, cancels)
	var got []Event
	if ok && (json.Unmarshal(answer, &got) != nil || len(got) != 1 || got[0] != want) {
		c.Errorf("looked up %v, and got %s", want, answer)
	}
}

// export wants each post whole or not at all, and every one that was acknowledged.
func (c *clients) export(l *ledger, cancels bool) {
	acked := l.posts()
	answer, ok := c.request("GET", "/kinds/", l.kind(), nil, cancels)
	if !ok {
		return
	}
	times := make([]int, len(l.posts())*eventsPerPost)
	for line := range bytes.Lines(answer) {
		var got Event
		err := json.Unmarshal(line, &got)
		n := int(uint32(got.ID))
		if err != nil || n >= len(times) || got != l.event(n) {
			c.Errorf("%s has %s, which nobody posted", l.kind(), line)
			return
		}
		times[n]++
	}
	for n, got := range times {
		post := n / eventsPerPost
		if got > 1 || got != times[post*eventsPerPost] || got == 0 && post < len(acked) && acked[post] {
			c.Errorf("%s has the events of post %d so many times: %v", l.kind(), post, times[post*eventsPerPost:][:eventsPerPost])
			return
		}
	}
}

func (c *clients) totals(_ *ledger, cancels bool) {
	least := make([]int64, len(c.ledgers))
	for i, l := range c.ledgers {
		least[i] = int64(len(slices.DeleteFunc(l.posts(), func(acked bool) bool { return !acked })))
	}
	answer, ok := c.request("GET", "/totals", "", nil, cancels)
	if !ok {
		return
	}
	var totals []Total
	if err := json.Unmarshal(answer, &totals); err != nil {
		c.Error(err)
	}
	for i, l := range c.ledgers {
		var got Total
		if at := slices.IndexFunc(totals, func(t Total) bool { return t.Kind == l.kind() }); at >= 0 {
			got = totals[at]
			totals = slices.Delete(totals, at, at+1)
		}
		posts, most := got.Events/eventsPerPost, int64(len(l.posts()))
		if posts < least[i] || posts > most || got.Events%eventsPerPost != 0 || got.Value != posts*(1<<eventsPerPost-1) {
			c.Errorf("%s has had from %d to %d posts, and its total is %v", l.kind(), least[i], most, got)
		}
	}
	if len(totals) > 0 {
		c.Errorf("these totals are too many: %v", totals)
	}
}

package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/retry"
)

const (
	connections   = 64
	mostRedirects = 10
)

// One transport serves every dataset, so that none has connections to close.
var usualClient = sync.OnceValue(func() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second}
	retry.Tune(transport, connections)
	return &http.Client{Transport: transport}
})

// A Client makes the requests of one dataset.
type Client struct {
	http     http.Client
	server   retry.Server
	inFlight chan struct{}
}

// NewClient returns a client that sends requests through another, which may be nil.
func NewClient(through *http.Client) *Client {
	c := &Client{http: *cmp.Or(through, usualClient()), inFlight: make(chan struct{}, connections)}
	theirs := c.http.CheckRedirect
	c.http.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		next.Header.Del("Referer") // it would hand the query string to another host
		if first := before[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
			next.Header.Del("Authorization") // Go keeps it for another port, and for a subdomain
		}
		switch {
		case before[len(before)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
			return &failure{message: "the server redirects to an address that is not https"}
		case len(before) > mostRedirects:
			return &failure{message: fmt.Sprintf("the server redirects more than %d times", mostRedirects)}
		case theirs != nil:
			return theirs(next, before)
		}
		return nil
	}
	return c
}

// File returns the file at a URL. It makes no request.
func (c *Client) File(address string) (*File, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return nil, errors.New("the URL is malformed")
	}
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20") // Go escapes only the path
	return &File{parsed, c}, nil
}

// Ask requests the URL with a bearer token, unless that is empty, and passes the body of a 200 to read.
// Any other answer is an error, to which explain adds what it finds in the body.
func (f *File) Ask(ctx context.Context, token string, read func(io.Reader) error, explain func(io.Reader) string) error {
	ask := func(h http.Header) {
		h.Del("Accept-Encoding") // so that net/http asks for gzip, and undoes it
		if token != "" {
			h.Set("Authorization", "Bearer "+token)
		}
	}
	return f.get(ctx, ask, func(answer *http.Response) error {
		if answer.StatusCode == http.StatusOK {
			return read(fragile{answer.Body})
		}
		refused := refusal(answer)
		refused.message += explain(answer.Body)
		return refused
	})
}

// get makes one request, and makes it again for as long as that may help.
func (f *File) get(ctx context.Context, ask func(http.Header), read func(*http.Response) error) error {
	history := retry.Backoff{Server: &f.client.server}
	for {
		err := f.try(ctx, ask, read)
		if err == nil {
			history.Server.Succeeded()
			return nil
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		pause, again := history.Next(failed.cause)
		if !again {
			if failed.cause != retry.Permanent {
				failed.message += fmt.Sprintf(" (tried %d times)", history.Attempts)
			}
			return failed
		}
		if err := pipeline.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (f *File) try(ctx context.Context, ask func(http.Header), read func(*http.Response) error) error {
	select {
	case f.client.inFlight <- struct{}{}:
		defer func() { <-f.client.inFlight }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Ranges count the bytes as they are sent, so those must be the file's own.
	header := http.Header{"Accept-Encoding": {"identity"}, "User-Agent": {"dsscan"}}
	ask(header)
	answer, err := f.client.http.Do((&http.Request{Method: http.MethodGet, URL: f.url, Header: header}).WithContext(ctx))
	if err != nil {
		return unsent(err)
	}
	defer answer.Body.Close()
	f.client.server.Answered()
	return read(answer)
}

// A failure is all that is kept of an error of net/http's, which holds the URL.
type failure struct {
	message string
	kind    error // for errors.Is; may be nil
	cause   retry.Cause
}

func (e *failure) Error() string { return e.message }
func (e *failure) Unwrap() error { return e.kind }

func unsent(err error) error {
	if own, ok := errors.AsType[*failure](err); ok {
		return own
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	// What is left may still quote the address in a redirect.
	message := regexp.MustCompile(`\?[^"]*`).ReplaceAllString(err.Error(), "")
	return &failure{message: "cannot reach the server: " + message, cause: retry.OfSending(err)}
}

func refusal(answer *http.Response) *failure {
	status := answer.StatusCode
	e := &failure{message: fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)), cause: retry.OfStatus(status)}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		e.kind = fs.ErrPermission
	case http.StatusNotFound, http.StatusGone:
		e.kind = fs.ErrNotExist
	}
	return e
}

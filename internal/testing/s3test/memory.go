package s3test

import (
	"bufio"
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/dsscan/dsscan/fragment/s3"
)

// InMemory returns a client that calls the hook with no socket between them. With a store from
// [NewFake], it runs in a synctest bubble, where a minute's pauses take no time.
func (s *Store) InMemory(hook Hook, opts s3.Options) *s3.FS {
	opts.Endpoint, opts.AccessKeyID, opts.SecretAccessKey = "http://127.0.0.1", KeyID, Secret
	opts.HTTPClient = &http.Client{Transport: &direct{hook: hook, store: s.handler}}
	return s3.New(&opts)
}

type direct struct {
	hook     Hook
	store    http.Handler
	requests atomic.Int64
}

func (d *direct) RoundTrip(r *http.Request) (*http.Response, error) {
	var wire bytes.Buffer
	if err := r.Write(&wire); err != nil {
		return nil, err
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	received, err := http.ReadRequest(bufio.NewReader(&wire))
	if err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	answer.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
	d.hook(int(d.requests.Add(1)), answer, received, d.store)
	response := answer.Result()
	if r.Method == http.MethodHead {
		response.Body = http.NoBody
	}
	return response, nil
}

// Package web reads a file at an https:// or http:// URL. No message holds a URL's query string or
// password, since those are often secrets.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/retry"
)

// headBytes is enough to tell a web page from data.
const headBytes = 512

// A File is safe for concurrent use.
type File struct {
	url    *url.URL
	client *Client
}

// A Version is one content of a file.
type Version struct {
	Size int64
	Tag  string // its ETag, or else the time of its last change
}

// Describe returns the file's present version. If the server cannot give parts of one version,
// it passes the whole content to keep instead, again after each broken answer, and returns no Tag.
func (f *File) Describe(ctx context.Context, keep func(io.Reader) error) (v Version, err error) {
	whole := func(answer *http.Response) error {
		body, err := dataOf(answer)
		if err != nil {
			return err
		}
		return keep(body)
	}
	kept := false
	// Not HEAD, since a signed URL is for one method.
	err = f.get(ctx, func(h http.Header) { askFor(h, 0, headBytes) }, func(answer *http.Response) (err error) {
		switch answer.StatusCode {
		case http.StatusOK:
			kept = true
			return whole(answer)
		case http.StatusPartialContent:
			kept = false
			if _, size, ok := rangeOf(answer); ok {
				v = Version{size, tagOf(answer)}
				_, err = dataOf(answer)
			}
		case http.StatusRequestedRangeNotSatisfiable: // it is empty
		default:
			err = refusal(answer)
		}
		return err
	})
	if err != nil || kept || v.Tag != "" {
		return v, err
	}
	return Version{}, f.get(ctx, func(http.Header) {}, func(answer *http.Response) error {
		if answer.StatusCode != http.StatusOK {
			return refusal(answer)
		}
		return whole(answer)
	})
}

// ReadRange fills p from an offset in one version, or fails with [fragment.ErrChanged].
// After a broken answer it asks only for what is still missing.
func (f *File) ReadRange(ctx context.Context, v Version, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	ask := func(h http.Header) {
		askFor(h, offset, len(p))
		if strings.HasPrefix(v.Tag, `"`) { // a weak tag never matches
			h.Set("If-Match", v.Tag)
		}
	}
	return f.get(ctx, ask, func(answer *http.Response) error {
		start, size, ok := rangeOf(answer)
		switch answer.StatusCode {
		case http.StatusPartialContent:
		case http.StatusOK: // as some caches answer while they lack the file
			start, size, ok = 0, answer.ContentLength, !isEncoded(answer)
		case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
			return fragment.ErrChanged
		default:
			return refusal(answer)
		}
		switch {
		case tagOf(answer) != v.Tag || ok && size >= 0 && size != v.Size: // not every server obeys If-Match
			return fragment.ErrChanged
		case !ok || start > offset:
			return fmt.Errorf("asked for the bytes from %d, and the server sent others", offset)
		}
		if _, err := io.CopyN(io.Discard, answer.Body, offset-start); err != nil {
			return brokenOff(err)
		}
		n, err := io.ReadFull(answer.Body, p)
		p, offset = p[n:], offset+int64(n)
		return brokenOff(err)
	})
}

func askFor(h http.Header, offset int64, n int) {
	h.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+int64(n)-1))
}

func tagOf(answer *http.Response) string {
	return cmp.Or(answer.Header.Get("ETag"), answer.Header.Get("Last-Modified"))
}

func isEncoded(answer *http.Response) bool {
	return cmp.Or(answer.Header.Get("Content-Encoding"), "identity") != "identity"
}

// rangeOf returns where a partial answer starts, and the size of the whole file.
func rangeOf(answer *http.Response) (start, size int64, ok bool) {
	var last int64
	_, err := fmt.Sscanf(answer.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &last, &size)
	return start, size, err == nil && 0 <= start && start <= last && last < size && !isEncoded(answer)
}

// dataOf returns an answer's body, unless it is a page to sign in on or to view the file in.
func dataOf(answer *http.Response) (io.Reader, error) {
	body := fragile{answer.Body}
	head, err := io.ReadAll(io.LimitReader(body, headBytes))
	if err != nil {
		return nil, err
	}
	// Some servers call everything HTML.
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") && strings.HasPrefix(http.DetectContentType(head), "text/html") {
		return nil, errors.New("this is a web page; give the address that downloads the file itself")
	}
	return io.MultiReader(strings.NewReader(string(head)), body), nil
}

// A fragile body marks its errors as worth another try.
type fragile struct{ io.Reader }

func (f fragile) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, brokenOff(err)
}

func brokenOff(err error) error {
	if err == nil {
		return nil
	}
	return &failure{message: "the answer broke off: " + err.Error(), cause: retry.Transient}
}

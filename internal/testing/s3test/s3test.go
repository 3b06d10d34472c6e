// Package s3test gives tests an object store on loopback, behind fronts that can delay, refuse and
// break requests. The store is gofakes3 or, if DSSCAN_TEST_S3 holds its URL, a real server.
package s3test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/dsscan/dsscan/fragment/s3"
)

// The bucket, and the made-up credentials that .ci/with-seaweedfs accepts.
const (
	Bucket = "dsscan-test"
	KeyID  = "dsscan-test-id"
	Secret = "dsscan-test-secret"
)

// Env keeps the SDK from the user's own settings, and from any host but the endpoint.
var Env = []string{
	"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	"AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret,
}

// Isolate applies Env to this process.
var Isolate = sync.OnceFunc(func() {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for _, setting := range Env {
		name, value, _ := strings.Cut(setting, "=")
		os.Setenv(name, value)
	}
})

// A Store is a prefix of its own, in a bucket.
type Store struct {
	URL  string
	Real bool

	prefix  string
	handler http.Handler
	client  *awss3.Client // shares no code with what is tested
}

// New returns an empty store.
func New(t testing.TB) *Store { return newStore(t, os.Getenv("DSSCAN_TEST_S3")) }

// NewFake is New, but never a real server.
func NewFake(t testing.TB) *Store { return newStore(t, "") }

func newStore(t testing.TB, endpoint string) *Store {
	Isolate()
	s := &Store{prefix: rand.Text()[:10] + "/"}
	s.URL = "s3://" + Bucket + "/" + strings.TrimSuffix(s.prefix, "/")
	if endpoint != "" {
		s.handler, s.Real = proxyTo(t, endpoint), true
	} else {
		s.handler = copyParts(gofakes3.New(s3mem.New(), gofakes3.WithTimeSkewLimit(0)).Server())
	}
	s.client = awss3.New(awss3.Options{
		BaseEndpoint: new(s.Front(t, nil).Endpoint), Region: "us-east-1", UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: KeyID, SecretAccessKey: Secret}, nil
		}),
	})
	if _, err := s.client.HeadBucket(t.Context(), &awss3.HeadBucketInput{Bucket: new(Bucket)}); err != nil {
		_, _ = s.client.CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: new(Bucket)}) // another test may be first
	}
	if s.Real {
		ready.Do(func() { s.awaitStorage(t) })
	}
	return s
}

var ready sync.Once

// awaitStorage is for a server that has just started, which answers before it can store anything.
func (s *Store) awaitStorage(t testing.TB) {
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		_, err := s.client.PutObject(t.Context(), &awss3.PutObjectInput{Bucket: new(Bucket), Key: new("ready"), Body: bytes.NewReader(make([]byte, 1<<20))})
		if err == nil {
			return
		} else if time.Since(start) > time.Minute {
			t.Fatal(err)
		}
	}
}

var toRealServer = &http.Transport{MaxIdleConnsPerHost: 128, DisableCompression: true}

func proxyTo(t testing.TB, endpoint string) http.Handler {
	target, err := url.Parse(endpoint)
	if err != nil || !net.ParseIP(target.Hostname()).IsLoopback() {
		t.Fatal("DSSCAN_TEST_S3 must be a URL with a loopback address")
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		Transport: toRealServer, ErrorLog: log.New(io.Discard, "", 0),
	}
}

// Put stores an object below the store's URL.
func (s *Store) Put(t testing.TB, key string, content []byte) {
	t.Helper()
	in := &awss3.PutObjectInput{Bucket: new(Bucket), Key: new(s.prefix + key), Body: bytes.NewReader(content)}
	if _, err := s.client.PutObject(t.Context(), in); err != nil {
		t.Fatal(err)
	}
}

// Keys lists the objects below the store's URL, and then the unfinished uploads, with "upload of" before them.
func (s *Store) Keys(t testing.TB) (keys []string) {
	t.Helper()
	pages := awss3.NewListObjectsV2Paginator(s.client, &awss3.ListObjectsV2Input{Bucket: new(Bucket), Prefix: &s.prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range page.Contents {
			keys = append(keys, strings.TrimPrefix(*object.Key, s.prefix))
		}
	}
	uploads, err := s.client.ListMultipartUploads(t.Context(), &awss3.ListMultipartUploadsInput{Bucket: new(Bucket), Prefix: &s.prefix})
	if err != nil && strings.Contains(err.Error(), "NoSuchUpload") { // how gofakes3 says that there never was one
		return keys
	} else if err != nil {
		t.Fatal(err)
	}
	for _, upload := range uploads.Uploads {
		keys = append(keys, "upload of "+strings.TrimPrefix(*upload.Key, s.prefix))
	}
	return keys
}

// A Hook answers the nth request to a front, counted from 1. It calls store to have the store answer.
type Hook func(n int, w http.ResponseWriter, r *http.Request, store http.Handler)

// A Front is one client's way to the store.
type Front struct {
	Endpoint string
	// FS tries each request once.
	FS *s3.FS

	mu       sync.Mutex
	requests []string
}

// Front starts a server that passes requests to the store, through the hook if there is one.
func (s *Store) Front(t testing.TB, hook Hook) *Front {
	f := new(Front)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.requests = append(f.requests, r.Method+" "+r.URL.Path+" "+r.URL.Query().Get("prefix"))
		n := len(f.requests)
		f.mu.Unlock()
		if hook == nil {
			s.handler.ServeHTTP(w, r)
		} else {
			hook(n, w, r, s.handler)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	f.Endpoint = server.URL
	f.FS = f.With(s3.Options{MaxAttempts: 1})
	return f
}

// With returns another client of the front.
func (f *Front) With(opts s3.Options) *s3.FS {
	opts.Endpoint, opts.AccessKeyID, opts.SecretAccessKey = f.Endpoint, KeyID, Secret
	return s3.New(&opts)
}

// Requests returns those so far that hold all the texts, each as "METHOD PATH PREFIX".
func (f *Front) Requests(texts ...string) (found []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
next:
	for _, request := range f.requests {
		for _, text := range texts {
			if !strings.Contains(request, text) {
				continue next
			}
		}
		found = append(found, request)
	}
	return found
}

// Refuse answers with an error.
func Refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>"+message+"</Message></Error>")
}

// LoseAnswer has the store carry out a request, and says that it failed.
func LoseAnswer(w http.ResponseWriter, r *http.Request, store http.Handler) {
	store.ServeHTTP(httptest.NewRecorder(), r)
	Refuse(w, r, http.StatusBadGateway, "BadGateway", "the answer was lost")
}

// Alter passes on the store's answer, once change has had it.
func Alter(w http.ResponseWriter, r *http.Request, store http.Handler, change func(*httptest.ResponseRecorder)) {
	answer := httptest.NewRecorder()
	store.ServeHTTP(answer, r)
	change(answer)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// BreakBody sends half of the store's answer, and hangs up.
func BreakBody(w http.ResponseWriter, r *http.Request, store http.Handler) {
	Alter(w, r, store, func(answer *httptest.ResponseRecorder) { answer.Body.Truncate(answer.Body.Len() / 2) })
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// Package s3 is Amazon S3, or any store that speaks its protocol, as a file system for datasets.
//
//	files := s3.New(nil)
//	ds, err := hive.Open(ctx, "s3://bucket/readings", &hive.Options{FS: files})
//
// Paths are URLs. Any other path is the operating system's, so that one dataset can mix the two.
// Credentials, region and endpoint are found as other AWS tools find them, on the first request.
// Errors never hold credentials.
package s3

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store"
)

// Options says how to reach the store. The zero value, and nil, go by the environment.
type Options struct {
	// Endpoint is the URL of the store. Empty means AWS_ENDPOINT_URL or the profile's, or else Amazon's.
	Endpoint string
	// Region is the first to try. Empty means AWS_REGION or the profile's, or else us-east-1.
	// A bucket that says it is elsewhere is followed.
	Region string
	// VirtualHosts puts the bucket in the host's name, even with an endpoint that is not Amazon's.
	VirtualHosts bool

	// AccessKeyID, SecretAccessKey and SessionToken, if set, replace the usual chain of credentials.
	AccessKeyID, SecretAccessKey, SessionToken string `json:"-"`
	// Anonymous sends no credentials, as suits a public bucket.
	Anonymous bool

	// RequesterPays accepts the charges of a bucket whose owner does not pay them.
	RequesterPays bool
	// Encryption has the store encrypt new objects: [SSES3], [SSEKMS] or [DSSEKMS]. Empty means the bucket's default.
	Encryption string
	// KMSKeyID is the id, ARN or alias of the key to encrypt with. By itself it means [SSEKMS].
	KMSKeyID string

	// MaxRequests bounds the requests in flight; 0 means 64, or a quarter of the files that the process may open.
	MaxRequests int
	// MaxAttempts is how often a request is tried that is throttled, fails in the server or breaks off.
	// 0 means AWS_MAX_ATTEMPTS or the profile's, or else 8 times, and for over a minute while it is throttled.
	MaxAttempts int
	// PartBytes is the size of an upload's parts, of which there may be 10,000. 0 means 8 MiB; with
	// no endpoint, where parts need not be equal, that doubles after each thousand.
	PartBytes int64
	// UploadMemory bounds the bytes of all uploads that wait in memory; 0 means 128 MiB.
	// Past it they wait in a file in TempDir, or in the system's directory if that is empty.
	UploadMemory int64
	TempDir      string
	// HTTPClient, if set, carries the requests.
	HTTPClient *http.Client
}

// String keeps the credentials out of whatever prints the options.
func (o Options) String() string {
	return fmt.Sprintf("options for S3 in the region %q", o.Region)
}

// An FS is an [afero.Fs] and a [fragment.ObjectStore]. It is safe for concurrent use.
type FS struct {
	*shared
	settings fragment.RequestSettings
	local    afero.OsFs
}

// shared is what an FS has in common with those from [FS.WithRequestSettings].
type shared struct {
	opts     Options
	requests chan struct{} // one element for each in flight
	parts    chan struct{} // and for each part that is on its way up
	spool    spool

	mu      sync.Mutex
	session *session // nil before the first request

	conditions sync.Map // bucket to *conditions

	sent, retried, bytesRead, bytesWritten atomic.Int64
}

var (
	_ afero.Fs              = (*FS)(nil)
	_ fragment.ObjectStore  = (*FS)(nil)
	_ fragment.Prober       = (*FS)(nil)
	_ fragment.Configurable = (*FS)(nil)
)

// New returns a file system. It reads no settings and makes no request until it is given a URL.
func New(opts *Options) *FS {
	f := &FS{shared: new(shared)}
	if opts != nil {
		f.opts = *opts
	}
	f.settings = f.opts.requestSettings()
	f.requests = make(chan struct{}, cmp.Or(max(f.opts.MaxRequests, 0), store.OpenAtOnce(store.RemoteRequests)))
	f.parts = make(chan struct{}, partsInFlight)
	f.spool.dir, f.spool.memory = f.opts.TempDir, mem.NewBudget(cmp.Or(f.opts.UploadMemory, 128<<20))
	return f
}

// String keeps the credentials out of whatever prints the file system.
func (f *FS) String() string { return f.Name() }

// Stats counts the traffic with the store.
type Stats struct {
	Requests int64 `json:"requests"` // retries included
	Retries  int64 `json:"retries"`
	// The bytes are those of objects' contents.
	BytesRead    int64 `json:"bytes_read"`
	BytesWritten int64 `json:"bytes_written"`
}

// Stats returns the totals since [New].
func (f *FS) Stats() Stats {
	return Stats{f.sent.Load(), f.retried.Load(), f.bytesRead.Load(), f.bytesWritten.Load()}
}

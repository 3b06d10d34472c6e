package fragment

import (
	"context"

	"github.com/spf13/afero"
)

// A Prober is an [ObjectStore] that may front a server which ignores the conditions of SwapObject.
// A write to a dataset probes it before it stores any data.
type Prober interface {
	// Probe fails with [errors.ErrUnsupported] if SwapObject cannot be trusted in the bucket of url.
	// To find out, it may create and remove the object url, which nothing else may use.
	Probe(ctx context.Context, url string) error
}

// RequestSettings is what a bucket may demand of requests, apart from credentials. It holds no secret.
type RequestSettings struct {
	// RequesterPays accepts the charges of a bucket whose owner does not pay them.
	RequesterPays bool `json:",omitempty"`
	// Encryption is how the store encrypts new objects, and KMSKeyID with which key.
	Encryption string `json:",omitempty"`
	KMSKeyID   string `json:",omitempty"`
	// PartBytes is the size of an upload's parts.
	PartBytes int64 `json:",omitempty"`
}

// A Configurable [ObjectStore] can pass its settings to another, as a query's does to those of a
// cluster's workers.
type Configurable interface {
	RequestSettings() RequestSettings
	// WithRequestSettings returns the same store with other settings. It keeps its own for those that are zero.
	WithRequestSettings(RequestSettings) afero.Fs
}

package s3

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/dsscan/dsscan/format/remedy"
)

// A keyring is a source of credentials that can be loaded afresh. Emptying the SDK's cache would
// not do: it reads ~/.aws/credentials only once, and other programs keep that file up to date.
type keyring struct {
	load      func(context.Context) (aws.Config, error)
	source    atomic.Pointer[aws.CredentialsProvider]
	reloading sync.Mutex
}

// Retrieve gives credentials from a cache, as a rule.
func (k *keyring) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := (*k.source.Load()).Retrieve(ctx)
	if err == nil || ctx.Err() != nil {
		return found, ctx.Err()
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // its message quotes what the program printed
		return found, errors.New("the profile's credential_process failed, or printed something other than credentials")
	}
	return found, fmt.Errorf("found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, "+
		"or for a public bucket use %w (%s)", remedy.New("s3.Options.Anonymous", "true", ""), oneLine(err.Error()))
}

// current returns the credentials, and what to call if they prove to have expired. Of the many
// requests that learn so at once, only the first reloads. A nil keyring is anonymous.
func (k *keyring) current(ctx context.Context) (found aws.Credentials, reload func() error, err error) {
	if k == nil {
		return found, func() error { return nil }, nil
	}
	source := k.source.Load()
	found, err = k.Retrieve(ctx)
	return found, func() error {
		k.reloading.Lock()
		defer k.reloading.Unlock()
		if k.source.Load() != source {
			return nil
		}
		settings, err := k.load(ctx)
		if err == nil {
			k.source.Store(&settings.Credentials)
		}
		return err
	}, err
}

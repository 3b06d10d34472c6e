package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dsscan/dsscan/internal/store/retry"
)

// A session is the settings that were found, and a client for each bucket's region.
type session struct {
	usual    *awss3.Client
	redirect sync.Map // bucket to *awss3.Client
	keys     *keyring // nil if anonymous
	amazon   bool     // no endpoint is set

	server retry.Server
}

func (f *FS) connect(ctx context.Context) (s *session, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.session == nil {
		f.session, err = newSession(ctx, &f.opts, cap(f.requests))
	}
	return f.session, err
}

func loadSettings(ctx context.Context, opts *Options) (aws.Config, error) {
	settings := []func(*config.LoadOptions) error{config.WithLogger(logging.Nop{}), config.WithRegion(opts.Region)}
	switch {
	case opts.Anonymous:
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case opts.AccessKeyID != "":
		given := aws.Credentials{AccessKeyID: opts.AccessKeyID, SecretAccessKey: opts.SecretAccessKey, SessionToken: opts.SessionToken}
		settings = append(settings, config.WithCredentialsProvider(aws.CredentialsProviderFunc(
			func(context.Context) (aws.Credentials, error) { return given, nil })))
	}
	found, err := config.LoadDefaultConfig(ctx, append(settings, config.WithDefaultRegion("us-east-1"))...)
	if err != nil {
		return found, fmt.Errorf("cannot load the AWS settings: %s", oneLine(err.Error()))
	}
	return found, nil
}

func newSession(ctx context.Context, opts *Options, connections int) (*session, error) {
	found, err := loadSettings(ctx, opts)
	if err != nil {
		return nil, err
	}
	s := new(session)
	s.server.MaxAttempts = cmp.Or(max(opts.MaxAttempts, 0), found.RetryMaxAttempts)
	if !opts.Anonymous {
		s.keys = &keyring{load: func(ctx context.Context) (aws.Config, error) { return loadSettings(ctx, opts) }}
		s.keys.source.Store(new(found.Credentials))
		found.Credentials = s.keys
	}
	s.usual = awss3.NewFromConfig(found, func(o *awss3.Options) {
		if opts.Endpoint != "" {
			o.BaseEndpoint = &opts.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil && !opts.VirtualHosts
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the SDK's would not cover bodies
		// Not every store knows the newer checksums. Uploads carry a [checksum] that suits.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.APIOptions = append(o.APIOptions, unsignedEncoding)
		o.HTTPClient = tuned(found.HTTPClient, connections)
		if opts.HTTPClient != nil {
			o.HTTPClient = opts.HTTPClient
		}
	})
	if err := checkEndpoint(s.usual.Options().BaseEndpoint); err != nil {
		return nil, err
	}
	s.amazon = s.usual.Options().BaseEndpoint == nil
	return s, nil
}

// checkEndpoint does not repeat the endpoint, which may hold a password.
func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New("the S3 endpoint must look like https://host or http://host:port, with no credentials in it")
	}
	return nil
}

// tuned keeps the certificates that the settings gave a client, if there is one.
func tuned(found aws.HTTPClient, connections int) aws.HTTPClient {
	client, _ := found.(*awshttp.BuildableClient)
	return cmp.Or(client, awshttp.NewBuildableClient()).WithTransportOptions(func(t *http.Transport) { retry.Tune(t, connections) })
}

func (s *session) clientOf(bucket string) *awss3.Client {
	if client, ok := s.redirect.Load(bucket); ok {
		return client.(*awss3.Client)
	}
	return s.usual
}

func (s *session) move(bucket, region string) {
	s.redirect.Store(bucket, awss3.New(s.usual.Options(), func(o *awss3.Options) { o.Region = region }))
}

// unsignedEncoding moves Accept-Encoding out of the signature. Google Cloud Storage, and some
// proxies, change that header before they check it. Without it, Go would ask for gzip.
func unsignedEncoding(stack *middleware.Stack) error {
	edit := func(id string, change func(http.Header)) middleware.FinalizeMiddleware {
		return middleware.FinalizeMiddlewareFunc(id, func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
		) (middleware.FinalizeOutput, middleware.Metadata, error) {
			change(in.Request.(*smithyhttp.Request).Header)
			return next.HandleFinalize(ctx, in)
		})
	}
	return errors.Join(
		stack.Finalize.Insert(edit("HideEncoding", func(h http.Header) { h.Del("Accept-Encoding") }), "Signing", middleware.Before),
		stack.Finalize.Insert(edit("RestoreEncoding", func(h http.Header) { h.Set("Accept-Encoding", "identity") }), "Signing", middleware.After),
	)
}

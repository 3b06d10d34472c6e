package cli

import (
	"fmt"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table/source"
)

// s3Flags says how to reach an object store. Credentials have no flag: others can see a command line.
type s3Flags struct {
	options s3.Options
	files   *s3.FS // nil until a URL is used
}

func (s *s3Flags) declare(flags *pflag.FlagSet) {
	o := &s.options
	flags.Var(parsed("URL", &o.Endpoint, verbatim), "s3-endpoint", "A store other than Amazon's (default: AWS_ENDPOINT_URL)")
	flags.BoolVar(&o.VirtualHosts, "s3-virtual-hosts", false, "Put the bucket in that endpoint's host name, not in the path")
	flags.BoolVar(&o.Anonymous, "s3-anonymous", false, "Send no credentials, for a public bucket")
	flags.BoolVar(&o.RequesterPays, "s3-requester-pays", false, "Accept the charges of a requester-pays bucket")
	flags.Var(parsed("KIND", &o.Encryption, verbatim), "s3-sse", "Have new objects encrypted: AES256, aws:kms or aws:kms:dsse")
	flags.Var(parsed("KEY", &o.KMSKeyID, verbatim), "s3-sse-kms-key-id", "The KMS key to encrypt them with; implies aws:kms")
	flags.Var(parsed("SIZE", &o.PartBytes, parseSize), "s3-part-bytes", "The size of an upload's parts, of 10,000 at most (default: 8MiB)")
}

// fileSystem returns what holds the paths: nil, which is the operating system, unless one is a URL.
func (e *environment) fileSystem(names ...string) (fsys afero.Fs, err error) {
	for _, name := range names {
		if err := source.CheckPath(name); err != nil {
			return nil, wrongCall{err}
		}
		if !paths.IsURL(name) || paths.IsWeb(name) {
			continue
		}
		if scheme, _, _ := paths.Split(name); scheme != "s3" {
			return nil, fmt.Errorf("%s:// URLs are not supported; name a local path, or an s3:// or https:// URL", scheme)
		}
		if err := paths.Check(name); err != nil {
			return nil, wrongCall{err}
		}
		if s := &e.s3; s.files == nil {
			if err := s.options.Validate(); err != nil {
				return nil, wrongCall{err}
			}
			s.options.TempDir = e.engine.TempDir
			if limit := e.engine.MemoryLimit; limit > 0 {
				s.options.UploadMemory = min(limit/8+1, 128<<20)
			}
			s.files = s3.New(&s.options)
		}
		fsys = e.s3.files
	}
	return fsys, nil
}

// traffic is nil if no URL was used.
func (s *s3Flags) traffic() *s3.Stats {
	if s.files == nil {
		return nil
	}
	return new(s.files.Stats())
}

func trafficLine(traffic *s3.Stats) string {
	if traffic == nil {
		return ""
	}
	line := "S3: " + display.Count(traffic.Requests, "request")
	if traffic.Retries > 0 {
		line += fmt.Sprintf(" (%d repeated)", traffic.Retries)
	}
	return fmt.Sprintf("%s, %s read, %s written\n", line, display.Bytes(traffic.BytesRead), display.Bytes(traffic.BytesWritten))
}

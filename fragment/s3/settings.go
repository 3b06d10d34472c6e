package s3

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
)

// The values of [Options.Encryption], as S3 spells them.
const (
	SSES3   = "AES256"
	SSEKMS  = "aws:kms"
	DSSEKMS = "aws:kms:dsse"
)

// Validate fails if the options contradict each other, or S3's limits. So does any request.
func (o Options) Validate() error { return validate(o.requestSettings()) }

func (o Options) requestSettings() fragment.RequestSettings {
	s := fragment.RequestSettings{RequesterPays: o.RequesterPays, Encryption: o.Encryption, KMSKeyID: o.KMSKeyID, PartBytes: o.PartBytes}
	if s.KMSKeyID != "" {
		s.Encryption = cmp.Or(s.Encryption, SSEKMS)
	}
	return s
}

func validate(s fragment.RequestSettings) error {
	if s.PartBytes != 0 && (s.PartBytes < leastPartBytes || s.PartBytes > mostPartBytes) {
		return fmt.Errorf("the parts of an upload to S3 must be from 5 MiB to 5 GiB, not %d bytes", s.PartBytes)
	}
	switch s.Encryption {
	case "", SSEKMS, DSSEKMS:
		return nil
	case SSES3:
		if s.KMSKeyID != "" {
			return fmt.Errorf("a KMS key needs the encryption %s or %s, not %s", SSEKMS, DSSEKMS, SSES3)
		}
		return nil
	}
	return fmt.Errorf("S3's encryption is %s, %s or %s, not %q", SSES3, SSEKMS, DSSEKMS, s.Encryption)
}

// RequestSettings returns who pays, and how new objects are encrypted and uploaded.
func (f *FS) RequestSettings() fragment.RequestSettings { return f.settings }

// WithRequestSettings returns an *FS that shares this one's connections, limits and counters.
func (f *FS) WithRequestSettings(s fragment.RequestSettings) afero.Fs {
	own := f.settings
	if s.Encryption == "" && s.KMSKeyID == "" {
		s.Encryption, s.KMSKeyID = own.Encryption, own.KMSKeyID
	}
	merged := Options{
		RequesterPays: s.RequesterPays || own.RequesterPays, Encryption: s.Encryption, KMSKeyID: s.KMSKeyID,
		PartBytes: cmp.Or(s.PartBytes, own.PartBytes),
	}
	return &FS{shared: f.shared, settings: merged.requestSettings()}
}

// payer goes in every request.
func (f *FS) payer() types.RequestPayer {
	if f.settings.RequesterPays {
		return types.RequestPayerRequester
	}
	return ""
}

// encryption goes in the requests that begin an object. S3 refuses it in any other.
func (f *FS) encryption() (types.ServerSideEncryption, *string) {
	return types.ServerSideEncryption(f.settings.Encryption), optional(f.settings.KMSKeyID)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

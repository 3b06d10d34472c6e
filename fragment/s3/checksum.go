package s3

import (
	"crypto/md5"
	"encoding/base64"
	"hash"
	"hash/crc32"
	"io"
)

// A checksum lets the store refuse a body that was damaged on its way. It has one of the two sums:
// directory buckets refuse Content-MD5, and many other stores know nothing else.
type checksum struct{ md5, crc32 *string }

func checksumFor(at place, body *io.SectionReader) (sum checksum, err error) {
	if at.inDirectoryBucket() {
		sum.crc32, err = digest(crc32.NewIEEE(), body)
	} else {
		sum.md5, err = digest(md5.New(), body)
	}
	return sum, err
}

func digest(sum hash.Hash, body *io.SectionReader) (*string, error) {
	_, err := io.Copy(sum, rewound(body))
	return new(base64.StdEncoding.EncodeToString(sum.Sum(nil))), err
}

func rewound(body *io.SectionReader) *io.SectionReader { return io.NewSectionReader(body.Outer()) }

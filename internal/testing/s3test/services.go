package s3test

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// The hooks in this file imitate how particular services differ from gofakes3. They change
// requests after they are signed, so they are for a store from [NewFake].

func isPut(r *http.Request) bool { return r.Method == http.MethodPut }

// IgnoreOnPuts is a store that takes no notice of some headers of a put.
func IgnoreOnPuts(headers ...string) Hook {
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		for _, header := range headers {
			if isPut(r) {
				r.Header.Del(header)
			}
		}
		store.ServeHTTP(w, r)
	}
}

// Ceph compares a put's If-Match with an ETag that has no quotes.
func Ceph(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
	if etag := r.Header.Get("If-Match"); isPut(r) && strings.HasPrefix(etag, `"`) {
		Refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed", "")
		return
	} else if isPut(r) && etag != "" {
		r.Header.Set("If-Match", `"`+etag+`"`)
	}
	store.ServeHTTP(w, r)
}

// OldMinIO ignores a put's If-Match where there is no object.
func OldMinIO(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
	if isPut(r) && head(r, store).Code == http.StatusNotFound {
		r.Header.Del("If-Match")
	}
	store.ServeHTTP(w, r)
}

func head(r *http.Request, store http.Handler) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	store.ServeHTTP(answer, httptest.NewRequestWithContext(r.Context(), http.MethodHead, r.URL.EscapedPath(), nil))
	return answer
}

// Google changes Accept-Encoding before it checks a signature, and heeds ETags only in reads.
func Google(n int, w http.ResponseWriter, r *http.Request, store http.Handler) {
	if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
		Refuse(w, r, http.StatusForbidden, "SignatureDoesNotMatch", "Access denied.")
		return
	}
	IgnoreOnPuts("If-Match", "If-None-Match")(n, w, r, store)
}

// copyParts carries out a copy of a part, which gofakes3 cannot, as a read and an upload.
func copyParts(store http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Copy-Source-Range") == "" {
			store.ServeHTTP(w, r)
			return
		}
		get, part := httptest.NewRequestWithContext(r.Context(), http.MethodGet, "/"+r.Header.Get("X-Amz-Copy-Source"), nil), httptest.NewRecorder()
		get.Header.Set("Range", r.Header.Get("X-Amz-Copy-Source-Range"))
		store.ServeHTTP(part, get)
		put, stored := httptest.NewRequestWithContext(r.Context(), http.MethodPut, r.URL.String(), part.Body), httptest.NewRecorder()
		put.Header.Set("Content-Length", fmt.Sprint(part.Body.Len()))
		store.ServeHTTP(stored, put)
		fmt.Fprintf(w, "<CopyPartResult><ETag>%s</ETag></CopyPartResult>", stored.Header().Get("ETag"))
	})
}

// R2 completes an upload only if its parts are equal, but for a last one that is smaller.
func R2() Hook {
	var mu sync.Mutex
	sizes := map[string]map[string]int64{} // by upload, and by part
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		id, size, equal := r.URL.Query().Get("uploadId"), r.ContentLength, true
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last); err == nil {
			size = last - first + 1
		}
		mu.Lock()
		if sizes[id] == nil {
			sizes[id] = map[string]int64{}
		}
		parts := sizes[id]
		if id != "" && isPut(r) {
			parts[r.URL.Query().Get("partNumber")] = size
		} else if r.Method == http.MethodPost {
			for number, size := range parts {
				equal = equal && (size == parts["1"] || size < parts["1"] && number == fmt.Sprint(len(parts)))
			}
		}
		mu.Unlock()
		if equal {
			store.ServeHTTP(w, r)
		} else {
			Refuse(w, r, http.StatusBadRequest, "InvalidPart", "All non-trailing parts must have the same length.")
		}
	}
}

// DirectoryBucket is the name under which [Express] serves [Bucket].
const DirectoryBucket = Bucket + "--use1-az4--x-s3"

var (
	listed       = regexp.MustCompile(`(?s)<Contents>.*?</Contents>|<CommonPrefixes>.*?</CommonPrefixes>`)
	uploadMarker = regexp.MustCompile(`<NextUploadIdMarker>.*?</NextUploadIdMarker>`)
)

// Express is a directory bucket. It has sessions, checks CRC32 and refuses Content-MD5, lists objects
// out of order, and pages uploads by their keys alone, here one to a page.
func Express(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
	query := r.URL.Query()
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	sum := crc32.NewIEEE()
	_, _ = sum.Write(body)
	r.URL.Path, r.URL.RawPath = strings.Replace(r.URL.Path, DirectoryBucket, Bucket, 1), ""
	source := r.Header.Get("X-Amz-Copy-Source")
	if source != "" {
		r.Header.Set("X-Amz-Copy-Source", strings.Replace(source, DirectoryBucket, Bucket, 1))
	}
	switch {
	case query.Has("session"):
		fmt.Fprintf(w, "<CreateSessionResult><Credentials><SessionToken>token</SessionToken><SecretAccessKey>%s</SecretAccessKey>"+
			"<AccessKeyId>%s</AccessKeyId><Expiration>%s</Expiration></Credentials></CreateSessionResult>",
			Secret, KeyID, time.Now().Add(5*time.Minute).UTC().Format(time.RFC3339))
	case r.Header.Get("Content-MD5") != "":
		Refuse(w, r, http.StatusNotImplemented, "NotImplemented", "This bucket does not support Content Md5 header.")
	case isPut(r) && source == "" && r.Header.Get("X-Amz-Checksum-Crc32") != base64.StdEncoding.EncodeToString(sum.Sum(nil)):
		Refuse(w, r, http.StatusBadRequest, "InvalidRequest", "The CRC32 is missing or wrong.")
	case r.Method == http.MethodPost && bytes.Count(body, []byte("<Part>")) != bytes.Count(body, []byte("<ChecksumCRC32>")):
		Refuse(w, r, http.StatusBadRequest, "InvalidRequest", "The complete request must include the checksum for each part.")
	case r.Method == http.MethodGet && query.Has("uploads"):
		query.Set("max-uploads", "1")
		r.URL.RawQuery = query.Encode()
		Alter(w, r, store, func(answer *httptest.ResponseRecorder) {
			answer.Body = bytes.NewBuffer(uploadMarker.ReplaceAll(answer.Body.Bytes(), nil))
		})
	case query.Has("list-type"):
		Alter(w, r, store, func(answer *httptest.ResponseRecorder) {
			entries := listed.FindAllString(answer.Body.String(), -1)
			answer.Body = bytes.NewBufferString(listed.ReplaceAllStringFunc(answer.Body.String(), func(string) (last string) {
				entries, last = entries[:len(entries)-1], entries[len(entries)-1]
				return last
			}))
		})
	default:
		store.ServeHTTP(w, r)
	}
}

// Demanding is a requester-pays bucket whose policy has every new object encrypted in one way.
// As S3 does, it refuses those headers on a request that begins no object.
func Demanding(encryption, kmsKeyID string) Hook {
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		query := r.URL.Query()
		begins := isPut(r) && !query.Has("uploadId") || r.Method == http.MethodPost && query.Has("uploads")
		got := []string{r.Header.Get("X-Amz-Server-Side-Encryption"), r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")}
		switch {
		case r.Header.Get("X-Amz-Request-Payer") != "requester", begins && !slices.Equal(got, []string{encryption, kmsKeyID}):
			Refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
		case !begins && got[0]+got[1] != "":
			Refuse(w, r, http.StatusBadRequest, "InvalidArgument", "x-amz-server-side-encryption header is not supported for this operation.")
		default:
			store.ServeHTTP(w, r)
		}
	}
}

var md5Text = regexp.MustCompile(`[0-9a-f]{32}`)

// OpaqueETags gives content a new ETag each time that it is stored, which is no MD5, as under SSE-KMS.
func OpaqueETags() Hook {
	var mu sync.Mutex
	opaque, plain := map[string]string{}, map[string]string{}
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Query().Has("uploadId") {
			store.ServeHTTP(w, r)
			return
		}
		if etag := strings.Trim(r.Header.Get("If-Match"), `"`); etag != "" {
			if opaque[plain[etag]] != etag {
				Refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed", "")
				return
			}
			r.Header.Set("If-Match", `"`+plain[etag]+`"`)
		}
		disguise := func(md5 string) string {
			if opaque[md5] == "" {
				opaque[md5] = rand.Text()
				plain[opaque[md5]] = md5
			}
			return opaque[md5]
		}
		Alter(w, r, store, func(answer *httptest.ResponseRecorder) {
			if etag := answer.Header().Get("ETag"); etag != "" {
				if isPut(r) && answer.Code == http.StatusOK {
					delete(opaque, md5Text.FindString(etag))
				}
				answer.Header().Set("ETag", md5Text.ReplaceAllStringFunc(etag, disguise))
			}
			if r.URL.Query().Has("list-type") {
				answer.Body = bytes.NewBufferString(md5Text.ReplaceAllStringFunc(answer.Body.String(), disguise))
			}
		})
	}
}

// Throttle refuses every request for which busy is true.
func Throttle(busy func(*http.Request) bool) Hook {
	return func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if busy(r) {
			Refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
		} else {
			store.ServeHTTP(w, r)
		}
	}
}

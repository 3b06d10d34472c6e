package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/fragment/s3"
	files "github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestMain(m *testing.M) {
	s3test.Isolate()
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func expectContent(t *testing.T, fsys afero.Fs, name string, want []byte) {
	t.Helper()
	if got, err := afero.ReadFile(fsys, name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s: read %d bytes that are not the %d written: %v", name, len(got), len(want), err)
	}
}

func TestAsAFileSystem(t *testing.T) {
	store := s3test.New(t)
	fsys := store.Front(t, nil).FS
	for _, root := range []string{store.URL, filepath.ToSlash(t.TempDir())} {
		must(t, fsys.MkdirAll(root+"/d/e", 0o777))
		must(t, afero.WriteFile(fsys, root+"/d/e/f", noise(300), 0o666))
		must(t, afero.WriteFile(fsys, root+"/d/empty", nil, 0o666))
		must(t, fsys.Rename(root+"/d/e/f", root+"/d/e/g"))
		file, err := fsys.Open(root + "/d/e/g")
		must(t, err)
		must(t, iotest.TestReader(file, noise(300)))
		must(t, file.Close())
		expectContent(t, fsys, root+"/d/empty", nil)

		infos, err := afero.ReadDir(fsys, root+"/d")
		must(t, err)
		if len(infos) != 2 || infos[0].Name() != "e" || !infos[0].IsDir() || infos[1].IsDir() {
			t.Errorf("%s: listed %v", root, infos)
		}
		if _, err := fsys.OpenFile(root+"/d/e/g", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: an exclusive create gave %v", root, err)
		}
		if err := fsys.Remove(root + "/d"); err == nil {
			t.Errorf("%s: removed a directory that is not empty", root)
		}
		must(t, afero.WriteFile(fsys, root+"/d2", []byte("stays"), 0o666))
		must(t, fsys.RemoveAll(root+"/d"))
		for _, gone := range []string{"/d/e/f", "/d/e/g", "/d/empty"} {
			if _, err := fsys.Stat(root + gone); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", root+gone, err)
			}
		}
		expectContent(t, fsys, root+"/d2", []byte("stays"))
	}
	if _, err := fsys.OpenFile(store.URL+"/d2", os.O_WRONLY|os.O_APPEND, 0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("appending gave %v", err)
	}
	if _, err := fsys.Stat("s3://no-such-bucket/x"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing bucket gave %v", err)
	}
}

func TestRenamingToItselfKeepsAnObject(t *testing.T) {
	store := s3test.New(t)
	fsys, name := store.Front(t, nil).FS, store.URL+"/object"
	store.Put(t, "object", []byte("stays"))
	for _, spelling := range []string{name, store.URL + "/./object/", strings.Replace(name, "s3:", "S3:", 1)} {
		must(t, fsys.Rename(name, spelling))
		expectContent(t, fsys, name, []byte("stays"))
	}
}

func TestListsAwkwardNamesAcrossPages(t *testing.T) {
	store := s3test.New(t)
	want := []string{"k=100%25", "k=a b", "k=a&b<c>", "k=a+b", "k=a?b#c", "k=é"}
	for i := range 1100 {
		want = append(want, fmt.Sprintf("p%04d", i))
	}
	for _, name := range want {
		store.Put(t, "d/"+name, []byte(name))
	}
	front := store.Front(t, nil)
	infos, err := front.FS.ReadDirContext(t.Context(), store.URL+"/d")
	must(t, err)
	var got []string
	for _, info := range infos {
		got = append(got, info.Name())
	}
	if !slices.Equal(got, want) || len(front.Requests()) < 2 && !store.Real {
		t.Fatalf("listed %d names in %d requests: %q...", len(got), len(front.Requests()), got[:7])
	}
	before := len(front.Requests())
	first, err := files.New(front.FS).FirstNames(t.Context(), store.URL+"/d", 1000)
	if requests := len(front.Requests()) - before; err != nil || len(first) != 1000 || requests != 1 {
		t.Fatalf("the first names are %d, in %d requests: %v", len(first), requests, err)
	}
	for _, name := range want[:6] {
		must(t, front.FS.CopyObject(t.Context(), store.URL+"/d/"+name, store.URL+"/"+name+"/copy"))
		expectContent(t, front.FS, store.URL+"/"+name+"/copy", []byte(name))
		if infos, err := front.FS.ReadDirContext(t.Context(), store.URL+"/"+name); err != nil || len(infos) != 1 {
			t.Errorf("%s holds %v: %v", name, infos, err)
		}
	}
}

func TestRetries(t *testing.T) {
	s3.SetStallTime(t, 2*time.Second)
	store, content := s3test.New(t), noise(100_000)
	store.Put(t, "object", content)
	refuse := func(status int, code string) func(http.ResponseWriter, *http.Request, http.Handler) {
		return func(w http.ResponseWriter, r *http.Request, _ http.Handler) { s3test.Refuse(w, r, status, code, "no") }
	}
	for name, fault := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"throttled": refuse(503, "SlowDown"), "too many": refuse(429, "Other"), "internal": refuse(500, "InternalError"),
		"timed out": refuse(400, "RequestTimeout"), "broken body": s3test.BreakBody,
		"hung up": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"stalled": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			var failNext atomic.Bool
			fsys := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
				if failNext.Swap(false) {
					fault(w, r, store)
				} else {
					store.ServeHTTP(w, r)
				}
			}).With(s3.Options{})
			got := make([]byte, 90_000)
			failNext.Store(true)
			must(t, fsys.ReadRange(t.Context(), store.URL+"/object", "", got, 5))
			if stats := fsys.Stats(); !bytes.Equal(got, content[5:90_005]) || stats != (s3.Stats{Requests: 2, Retries: 1, BytesRead: 90_000}) {
				t.Errorf("wrong bytes, or counters: %+v", stats)
			}
			failNext.Store(name != "stalled")
			if infos, err := fsys.ReadDirContext(t.Context(), store.URL); err != nil || len(infos) != 1 {
				t.Errorf("listed %v: %v", infos, err)
			}
		})
	}
	for status, requests := range map[int]int{503: 3, 403: 1, 404: 1} {
		front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) { refuse(status, "Code")(w, r, nil) })
		_, err := front.With(s3.Options{MaxAttempts: 3}).ReadObject(t.Context(), store.URL+"/object")
		if err == nil || len(front.Requests()) != requests || !strings.Contains(err.Error(), store.URL+"/object") {
			t.Errorf("%d: %d requests: %v", status, len(front.Requests()), err)
		}
	}
}

func TestAnEmptyAnswerIsNoListing(t *testing.T) {
	store := s3test.New(t)
	front := store.Front(t, func(int, http.ResponseWriter, *http.Request, http.Handler) {})
	if infos, err := front.FS.ReadDirContext(t.Context(), store.URL); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listed %v: %v", infos, err)
	}
}

func TestVersions(t *testing.T) {
	store := s3test.New(t)
	fsys, ctx, name := store.Front(t, nil).FS, t.Context(), store.URL+"/object"
	expectChanged := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, fragment.ErrChanged) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	first, err := fsys.SwapObject(ctx, name, "", []byte("one"))
	must(t, err)
	_, err = fsys.SwapObject(ctx, name, "", []byte("two"))
	expectChanged("a second creation", err)
	second, err := fsys.SwapObject(ctx, name, first, []byte("two"))
	must(t, err)
	_, err = fsys.SwapObject(ctx, name, first, []byte("six"))
	expectChanged("a stale swap", err)
	expectChanged("a stale read", fsys.ReadRange(ctx, name, first, make([]byte, 3), 0))

	// The answer to a removal is lost, and meanwhile someone else creates the object anew.
	losing := store.Front(t, func(n int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
		if n > 1 {
			inner.ServeHTTP(w, r)
			return
		}
		inner.ServeHTTP(httptest.NewRecorder(), r)
		_, err := fsys.SwapObject(ctx, name, second, []byte("ten"))
		expectChanged("a swap of what is gone", err)
		store.Put(t, "object", []byte("new"))
		s3test.Refuse(w, r, 500, "InternalError", "")
	})
	expectChanged("a repeated removal", losing.With(s3.Options{}).RemoveObject(ctx, name, second))
	expectContent(t, fsys, name, []byte("new"))
}

func upload(ctx context.Context, fsys *s3.FS, name string, content []byte) error {
	u := fsys.Upload(ctx, name)
	for piece := range slices.Chunk(content, 1_000_003) {
		if _, err := u.Write(piece); err != nil {
			u.Abort()
			return err
		}
	}
	return u.Commit()
}

func TestUploadsInParts(t *testing.T) {
	content := noise(8<<20 + 12345)
	const requests = 4 // begin, two parts, complete
	for n := 1; n <= requests; n++ {
		for _, fault := range []string{"refused", "answer lost", "cancelled"} {
			t.Run(fmt.Sprint(fault, n), func(t *testing.T) {
				store, scratch := s3test.New(t), t.TempDir()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				fsys := store.Front(t, func(i int, w http.ResponseWriter, r *http.Request, store http.Handler) {
					switch {
					case i != n:
						store.ServeHTTP(w, r)
					case fault == "answer lost" && n > 1:
						s3test.LoseAnswer(w, r, store)
					case fault == "cancelled" && n == 1:
						cancel()
						store.ServeHTTP(w, r)
					case fault == "cancelled":
						cancel()
						fallthrough
					default:
						s3test.Refuse(w, r, map[bool]int{true: 403, false: 503}[fault == "refused"], "No", "")
					}
				}).With(s3.Options{UploadMemory: 3 << 20, TempDir: scratch})
				err, want := upload(ctx, fsys, store.URL+"/big", content), []string(nil)
				if fault == "answer lost" {
					must(t, err)
					expectContent(t, fsys, store.URL+"/big", content)
					want = []string{"big"}
				} else if err == nil {
					t.Error("no error")
				}
				if left, _ := os.ReadDir(scratch); !slices.Equal(store.Keys(t), want) || len(left) > 0 {
					t.Errorf("left %q and %v", store.Keys(t), left)
				}
			})
		}
	}
}

func TestRemoveBelowAbortsUploads(t *testing.T) {
	store := s3test.New(t)
	fsys := store.Front(t, nil).FS
	for _, name := range []string{"/dead/big", "/deadline/big"} {
		u := fsys.Upload(t.Context(), store.URL+name)
		defer u.Abort()
		_, err := u.Write(make([]byte, 8<<20+1))
		must(t, err)
	}
	for fsys.Stats().BytesWritten < 16<<20 {
		time.Sleep(5 * time.Millisecond)
	}
	must(t, fsys.RemoveBelow(t.Context(), store.URL+"/dead"))
	if keys := store.Keys(t); !slices.Equal(keys, []string{"upload of deadline/big"}) {
		t.Errorf("left %q", keys)
	}
}

func TestCopiesInParts(t *testing.T) {
	store, content := s3test.New(t), noise(11<<20)
	s3.SetCopyPartBytes(t, 5<<20)
	store.Put(t, "from", content)
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/refused") && r.Method == http.MethodPut {
			s3test.Refuse(w, r, 403, "AccessDenied", "no")
		} else {
			inner.ServeHTTP(w, r)
		}
	})
	must(t, front.FS.CopyObject(t.Context(), store.URL+"/from", store.URL+"/to"))
	expectContent(t, front.FS, store.URL+"/to", content)
	if len(front.Requests("PUT")) != 3 {
		t.Errorf("made the requests %q", front.Requests())
	}
	err := front.FS.CopyObject(t.Context(), store.URL+"/from", store.URL+"/refused")
	if keys := store.Keys(t); !errors.Is(err, fs.ErrPermission) || !slices.Equal(keys, []string{"from", "to"}) {
		t.Errorf("a refused copy gave %v, and left %q", err, keys)
	}
}

func TestFollowsABucketToItsRegion(t *testing.T) {
	store := s3test.New(t)
	store.Put(t, "object", []byte("found"))
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/us-east-1/") {
			store.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "us-east-1")
		s3test.Refuse(w, r, 301, "PermanentRedirect", "elsewhere")
	})
	fsys := front.With(s3.Options{Region: "eu-west-3", MaxAttempts: 1})
	for range 2 {
		_, err := fsys.ReadObject(t.Context(), store.URL+"/object")
		must(t, err)
	}
	if len(front.Requests()) != 3 {
		t.Errorf("made the requests %q", front.Requests())
	}
}

func TestMessagesHoldNoSecrets(t *testing.T) {
	const secret, token = "hush-hush-secret", "hush-hush-token"
	store := s3test.New(t)
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		s3test.Refuse(w, r, 403, "SignatureDoesNotMatch", "you sent\n"+r.Header.Get("X-Amz-Security-Token"))
	})
	check := func(opts s3.Options, name, want string) {
		t.Helper()
		fsys := s3.New(&opts)
		_, err := fsys.Stat(name)
		if text := fmt.Sprintf("%v %+v %+v", err, fsys, opts); strings.Contains(text, "hush") || strings.Contains(text, "\n") || !strings.Contains(text, want) {
			t.Errorf("got %q, want %q", text, want)
		}
	}
	given := s3.Options{Endpoint: front.Endpoint, AccessKeyID: "id", SecretAccessKey: secret, SessionToken: token}
	check(given, store.URL, "403 SignatureDoesNotMatch")
	check(given, "s3://id:"+secret+"@bucket/x", "no credentials")
	given.Endpoint = strings.Replace(front.Endpoint, "//", "//id:"+secret+"@", 1)
	check(given, store.URL, "endpoint must look like")

	if runtime.GOOS != "windows" {
		settings := filepath.Join(t.TempDir(), "config")
		must(t, os.WriteFile(settings, []byte("[profile p]\ncredential_process = echo "+secret+"\n"), 0o600))
		t.Setenv("AWS_CONFIG_FILE", settings)
		t.Setenv("AWS_PROFILE", "p")
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		check(s3.Options{Endpoint: front.Endpoint}, store.URL, "credential_process failed")
	}
}

func TestAnonymousRequestsAreUnsigned(t *testing.T) {
	store := s3test.New(t)
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "signed: "+r.Header.Get("Authorization"))
	})
	object, err := front.With(s3.Options{Anonymous: true}).ReadObject(t.Context(), store.URL+"/x")
	must(t, err)
	if string(object.Content) != "signed: " {
		t.Errorf("%s", object.Content)
	}
}

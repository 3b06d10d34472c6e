package s3_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

// makeEveryRequest uses each of S3's operations, below dir, and leaves nothing there.
func makeEveryRequest(t *testing.T, store *s3test.Store, fsys *s3.FS, dir string, copyInParts bool) {
	t.Helper()
	s3.SetParts(t, 20, 1000)
	if copyInParts {
		s3.SetCopyPartBytes(t, 2000)
	}
	ctx := t.Context()
	for name, size := range map[string]int{"a": 10, "b": 19_500} {
		must(t, upload(ctx, fsys, dir+"/"+name, noise(size)))
		must(t, fsys.CopyObject(ctx, dir+"/"+name, dir+"/"+name+"2"))
		expectContent(t, fsys, dir+"/"+name+"2", noise(size))
	}
	infos, err := fsys.ReadDirContext(ctx, dir)
	must(t, err)
	var names []string
	for _, info := range infos {
		names = append(names, info.Name())
	}
	if !slices.Equal(names, []string{"a", "a2", "b", "b2"}) {
		t.Errorf("listed %q", names)
	}
	version, err := fsys.SwapObject(ctx, dir+"/lock", "", []byte("one"))
	must(t, err)
	version, err = fsys.SwapObject(ctx, dir+"/lock", version, []byte("two"))
	must(t, err)
	if object, err := fsys.ReadObject(ctx, dir+"/lock"); err != nil || object.Version != version || string(object.Content) != "two" {
		t.Errorf("read %+v: %v", object, err)
	}
	must(t, fsys.RemoveObject(ctx, dir+"/lock", version))
	for i := range 3 {
		dead := fsys.Upload(ctx, fmt.Sprint(dir, "/dead", i))
		defer dead.Abort()
		_, err := dead.Write(noise(1001))
		must(t, err)
	}
	must(t, fsys.RemoveBelow(ctx, dir))
	if keys := store.Keys(t); len(keys) > 0 {
		t.Errorf("left %q", keys)
	}
}

func TestServices(t *testing.T) {
	for name, service := range map[string]struct {
		hook s3test.Hook
		opts s3.Options
	}{
		"Ceph": {hook: s3test.Ceph}, "Google": {hook: s3test.Google}, "R2": {hook: s3test.R2()}, "directory": {hook: s3test.Express},
		"requester pays": {s3test.Demanding("", ""), s3.Options{RequesterPays: true}},
		"SSE-S3":         {s3test.Demanding("AES256", ""), s3.Options{RequesterPays: true, Encryption: s3.SSES3}},
		"SSE-KMS":        {s3test.Demanding("aws:kms", "alias/lake"), s3.Options{RequesterPays: true, KMSKeyID: "alias/lake"}},
	} {
		t.Run(name, func(t *testing.T) {
			store := s3test.NewFake(t)
			dir := store.URL + "/d"
			if name == "directory" {
				dir = strings.Replace(dir, s3test.Bucket, s3test.DirectoryBucket, 1)
			}
			makeEveryRequest(t, store, store.Front(t, service.hook).With(service.opts), dir, name != "directory")
		})
	}
}

func TestAnswersAreAskedForAsTheyAreStored(t *testing.T) {
	store := s3test.NewFake(t)
	front := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		fmt.Fprint(w, r.Header.Get("Accept-Encoding"))
	})
	if object, err := front.FS.ReadObject(t.Context(), store.URL+"/x"); string(object.Content) != "identity" {
		t.Errorf("asked for %q: %v", object.Content, err)
	}
}

func TestTheLargestUpload(t *testing.T) {
	const MiB = 1 << 20
	for want, got := range map[int64]int64{
		80_000 * MiB:    s3.LargestObject(s3.Options{}, false),
		8_184_000 * MiB: s3.LargestObject(s3.Options{}, true),
		640_000 * MiB:   s3.LargestObject(s3.Options{PartBytes: 64 * MiB}, true),
	} {
		if got != want {
			t.Errorf("got %d bytes, want %d", got, want)
		}
	}
	s3.SetParts(t, 20, 1000)
	store := s3test.NewFake(t)
	fsys := store.Front(t, s3test.R2()).FS
	must(t, upload(t.Context(), fsys, store.URL+"/fits", noise(20_000)))
	err := upload(t.Context(), fsys, store.URL+"/over", noise(20_001))
	if keys := store.Keys(t); !errors.Is(err, format.ErrLimit) || !strings.Contains(err.Error(), "20 parts") || !slices.Equal(keys, []string{"fits"}) {
		t.Errorf("got %v, and left %q", err, keys)
	}
}

func TestABucketIsProbedOnce(t *testing.T) {
	for hook, want := range map[*s3test.Hook]error{nil: nil, new(s3test.Hook(s3test.Google)): errors.ErrUnsupported} {
		store := s3test.New(t)
		front := store.Front(t, nil)
		if hook != nil {
			store = s3test.NewFake(t)
			front = store.Front(t, *hook)
		}
		first := front.FS.Probe(t.Context(), store.URL+"/a")
		made := len(front.Requests())
		second := front.FS.Probe(t.Context(), store.URL+"/b")
		if !errors.Is(first, want) || !errors.Is(second, want) || made == 0 || len(front.Requests()) != made || len(store.Keys(t)) > 0 {
			t.Errorf("got %v and %v from %q, and left %q", first, second, front.Requests(), store.Keys(t))
		}
	}
}

func TestSwapsKeepTheirConditionsOnOddStores(t *testing.T) {
	ignoresBare := func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if !strings.HasPrefix(r.Header.Get("If-Match"), `"`) {
			r.Header.Del("If-Match")
		}
		store.ServeHTTP(w, r)
	}
	for name, hook := range map[string]s3test.Hook{"Ceph": s3test.Ceph, "old MinIO": s3test.OldMinIO, "ignores bare ETags": ignoresBare} {
		store, ctx := s3test.NewFake(t), t.Context()
		fsys, lock := store.Front(t, hook).FS, store.URL+"/lock"
		expectRefusal := func(version string) {
			t.Helper()
			if _, err := fsys.SwapObject(ctx, lock, version, []byte("stale")); !errors.Is(err, fragment.ErrChanged) {
				t.Errorf("%s: a stale swap gave %v", name, err)
			}
		}
		first, err := fsys.SwapObject(ctx, lock, "", []byte("one"))
		must(t, err)
		expectRefusal("0123")
		must(t, fsys.Probe(ctx, store.URL+"/probe"))
		second, err := fsys.SwapObject(ctx, lock, first, []byte("two"))
		must(t, err)
		expectRefusal(first)
		must(t, fsys.RemoveObject(ctx, lock, second))
		expectRefusal(second)
	}
}

func TestRequestSettingsPassToAnotherClient(t *testing.T) {
	store := s3test.NewFake(t)
	front := store.Front(t, s3test.Demanding("aws:kms", "theirs"))
	own := front.With(s3.Options{RequesterPays: true, KMSKeyID: "own"})
	if err := upload(t.Context(), own, store.URL+"/x", nil); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("with the wrong key: %v", err)
	}
	must(t, upload(t.Context(), own.WithRequestSettings(fragment.RequestSettings{KMSKeyID: "theirs"}).(*s3.FS), store.URL+"/x", nil))
	if kept := own.WithRequestSettings(fragment.RequestSettings{}).(*s3.FS); kept.RequestSettings() != own.RequestSettings() || kept.Stats().Requests != 2 {
		t.Errorf("got %+v, and %+v", kept.RequestSettings(), kept.Stats())
	}
}

func TestWrongOptionsMakeNoRequest(t *testing.T) {
	store := s3test.NewFake(t)
	front := store.Front(t, nil)
	for want, opts := range map[string]s3.Options{
		`not "kms"`: {Encryption: "kms"}, "a KMS key needs": {Encryption: s3.SSES3, KMSKeyID: "key"}, "from 5 MiB": {PartBytes: 1 << 20},
	} {
		if err := upload(t.Context(), front.With(opts), store.URL+"/x", nil); err == nil || !strings.Contains(err.Error(), want) || len(front.Requests()) > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

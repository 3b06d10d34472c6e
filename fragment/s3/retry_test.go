package s3_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestThrottlingIsWaitedOut(t *testing.T) {
	store := s3test.NewFake(t)
	store.Put(t, "object", []byte("found"))
	synctest.Test(t, func(t *testing.T) {
		var until time.Time
		fsys := store.InMemory(s3test.Throttle(func(*http.Request) bool { return time.Now().Before(until) }), s3.Options{})
		for _, step := range []struct {
			idle, throttled, least, most time.Duration
			fails                        bool
		}{
			{0, time.Minute, time.Minute, 65 * time.Second, false},
			{0, time.Hour, 75 * time.Second, 80 * time.Second, true},
			{0, time.Hour, 0, time.Second, true}, // as when a failed write clears up
			{time.Hour, time.Minute, time.Minute, 65 * time.Second, false},
		} {
			time.Sleep(step.idle)
			began := time.Now()
			until = began.Add(step.throttled)
			_, err := fsys.ReadObject(t.Context(), store.URL+"/object")
			if took := time.Since(began); took < step.least || took > step.most || step.fails != (err != nil) {
				t.Errorf("%+v: after %v: %v", step, took, err)
			}
		}
	})
}

type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED }

func TestOtherFaultsFailPromptly(t *testing.T) {
	store := s3test.NewFake(t)
	synctest.Test(t, func(t *testing.T) {
		broken := func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
			s3test.Refuse(w, r, 500, "InternalError", "no")
		}
		for want, fsys := range map[string]*s3.FS{
			"refused (tried 3 times)":        s3.New(&s3.Options{Endpoint: "http://127.0.0.1", HTTPClient: &http.Client{Transport: refusing{}}}),
			"InternalError) (tried 8 times)": store.InMemory(broken, s3.Options{}),
		} {
			began := time.Now()
			if _, err := fsys.ReadObject(t.Context(), store.URL+"/object"); !strings.HasSuffix(fmt.Sprint(err), want) || time.Since(began) > 7*time.Second {
				t.Errorf("after %v: %v", time.Since(began), err)
			}
		}
	})
}

func TestAttemptsComeFromTheAWSSettings(t *testing.T) {
	store, settings := s3test.NewFake(t), filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(settings, []byte("[default]\nmax_attempts = 2\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", settings)
	for _, c := range []struct {
		variable     string
		option, want int
	}{{"", 0, 2}, {"50", 0, 50}, {"50", 4, 4}} {
		t.Setenv("AWS_MAX_ATTEMPTS", c.variable)
		synctest.Test(t, func(t *testing.T) {
			fsys := store.InMemory(s3test.Throttle(func(*http.Request) bool { return true }), s3.Options{MaxAttempts: c.option})
			if _, err := fsys.ReadObject(t.Context(), store.URL+"/object"); err == nil || fsys.Stats().Requests != int64(c.want) {
				t.Errorf("%+v: %v", c, err)
			}
		})
	}
}

func TestExpiredCredentialsAreLoadedAgain(t *testing.T) {
	store, file := s3test.NewFake(t), filepath.Join(t.TempDir(), "credentials")
	store.Put(t, "object", []byte("found"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	var valid atomic.Int64
	issue := func() {
		text := fmt.Sprintf("[default]\naws_access_key_id = id\naws_secret_access_key = key\naws_session_token = %d\n", valid.Add(1))
		must(t, os.WriteFile(file, []byte(text), 0o600))
	}
	fsys := s3.New(&s3.Options{Endpoint: store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("X-Amz-Security-Token") == fmt.Sprint(valid.Load()) {
			store.ServeHTTP(w, r)
		} else {
			s3test.Refuse(w, r, 400, "ExpiredToken", "The provided token has expired.")
		}
	}).Endpoint})
	read := func() error {
		_, err := fsys.ReadObject(t.Context(), store.URL+"/object")
		return err
	}
	startsWithHead := func() error { return fsys.CopyObject(t.Context(), store.URL+"/object", store.URL+"/copy") }
	for _, request := range []func() error{read, read, startsWithHead} {
		issue()
		must(t, request())
	}
	valid.Add(1)
	if err := read(); err == nil || !strings.HasSuffix(errors.Unwrap(err).Error(), "expired (400 ExpiredToken) (tried 3 times)") {
		t.Errorf("with nothing newer to load: %v", err)
	}
}

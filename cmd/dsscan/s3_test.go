package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestS3(t *testing.T) {
	store := s3test.New(t)
	front := store.Front(t, nil)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/s3",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, s3test.Env...), "AWS_ENDPOINT_URL="+front.Endpoint, "S3="+store.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "counter": counter,
			"keys": func(ts *testscript.TestScript, _ bool, want []string) {
				if got := strings.Join(store.Keys(t), " "); got != strings.Join(want, " ") {
					ts.Fatalf("the keys are %s", got)
				}
			},
		},
	})
}

func TestS3FlagsReachEveryRequest(t *testing.T) {
	store := s3test.NewFake(t)
	front := store.Front(t, s3test.Demanding("aws:kms", "alias/lake"))
	run := func(args ...string) (string, error) {
		command := exec.Command("dsscan", args...)
		command.Env = append(slices.Clone(s3test.Env), "AWS_ENDPOINT_URL="+front.Endpoint)
		command.Stdin = strings.NewReader("n\n1\n2\n")
		said, err := command.CombinedOutput()
		return string(said), err
	}
	if said, err := run("write", "-", store.URL, "--s3-requester-pays"); err == nil || !strings.Contains(said, "403") {
		t.Errorf("without a key: %v: %s", err, said)
	}
	if said, err := run("write", "-", store.URL, "--s3-requester-pays", "--s3-sse-kms-key-id", "alias/lake"); err != nil {
		t.Errorf("%v: %s", err, said)
	}
	if said, err := run("query", store.URL, "--s3-requester-pays"); said != "n\n1\n2\n" {
		t.Errorf("%v: %s", err, said)
	}
}

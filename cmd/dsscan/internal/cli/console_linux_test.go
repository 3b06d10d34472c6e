package cli

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/ptytest"
)

func TestMessagesEraseTheProgressLine(t *testing.T) {
	t.Setenv("TERM", "xterm")
	user, program := ptytest.Open(t, 14)
	con := newConsole(program, program)
	con.startProgress(func(time.Duration) string { return "too long for its line" })
	want := "\rtoo long f…" + eraseRest
	first := make([]byte, len(want))
	if _, err := io.ReadFull(user, first); string(first) != want {
		t.Errorf("drew %q (%v), want %q", first, err, want)
	}
	fmt.Fprint(con.out, "result")
	if con.draw("late") {
		t.Error("progress goes on over the result")
	}
	program.Close()
	if rest, _ := io.ReadAll(user); !bytes.HasSuffix(rest, []byte("\r"+eraseRest+"result")) {
		t.Errorf("then came %q", rest)
	}
}

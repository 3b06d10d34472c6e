// Package early runs a call that needs no cluster, and exits, before Go has initialised gRPC and
// Temporal's client, which would add about a millisecond to the ten of a short query.
//
// Of the packages whose imports are ready, Go initialises first the one whose path sorts first, and
// github.com sorts before go.temporal.io and google.golang.org. In any other order this is only slower.
package early

import (
	"os"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
)

func init() {
	// A build for coverage records nothing until main is initialised.
	if isLocal(os.Args[1:]) && os.Getenv("GOCOVERDIR") == "" {
		go func() { os.Exit(cli.Run(nil)) }() // this goroutine is tied to its thread, so each of its waits is slow
		select {}
	}
}

func isLocal(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"query", "write", "inspect"}, args[0]) &&
		!slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--cluster") })
}

package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

func declareWait(flags *pflag.FlagSet, wait *time.Duration) {
	flags.Var(parsed("TIME", wait, parseWait), "wait", "How long to wait for other writers, or 0 (default: 1m)")
}

// parseWait turns 0 into what the library takes for not waiting.
func parseWait(text string) (time.Duration, error) {
	wait, err := time.ParseDuration(text)
	switch {
	case err != nil || wait < 0:
		return 0, errors.New("give a time such as 30s or 10m, or 0 not to wait")
	case wait == 0:
		return -1, nil
	}
	return wait, nil
}

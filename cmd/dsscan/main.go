// Command dsscan queries and writes directories of Parquet, CSV, JSON and Arrow files.
// See docs/command.md.
package main

import (
	"os"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
	_ "github.com/dsscan/dsscan/cmd/dsscan/internal/early" // most calls end there, before main
)

func main() { os.Exit(cli.Run(temporalClient{})) }

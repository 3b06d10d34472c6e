// Command dsscan queries and writes directories of Parquet, CSV, JSON and Arrow files.
// See docs/command.md.
package main

import (
	"os"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
)

func main() { os.Exit(cli.Run()) }

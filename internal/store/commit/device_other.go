//go:build !unix

package commit

import "io/fs"

func device(fs.FileInfo) string { return "" }

//go:build !unix

package access

import "io/fs"

const noFollow = 0

func ownerOf(fs.FileInfo) (uid, gid uint32, ok bool) { return 0, 0, false }

package access

import (
	"os"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// copyACL reports false if there is a list, and it could not be copied.
func copyACL(from string, to *os.File) bool {
	size, err := unix.Getxattr(from, aclAttribute, nil)
	if err != nil {
		_ = unix.Fremovexattr(int(to.Fd()), aclAttribute) // the directory's default may have given it one
		return true
	}
	list := make([]byte, size)
	size, err = unix.Getxattr(from, aclAttribute, list)
	return err == nil && unix.Fsetxattr(int(to.Fd()), aclAttribute, list[:size], 0) == nil
}

package commit

import (
	"crypto/sha256"
	"encoding/base32"
	"io/fs"
	"os"
	"sync"
)

// lockScope names the processes that are sure to see each other's locks in a directory: those that
// one running kernel gives one mount of it.
func lockScope(dir fs.FileInfo) string {
	sum := sha256.Sum256([]byte(kernelID() + " " + device(dir)))
	return base32.StdEncoding.EncodeToString(sum[:])[:13]
}

// kernelID prefers Linux's boot id to the host's name, which containers change and clones share.
var kernelID = sync.OnceValue(func() string {
	if id, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		return string(id)
	}
	name, _ := os.Hostname()
	return name
})

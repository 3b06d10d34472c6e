package mem

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// adviseHuge is only a hint, so a refusal changes nothing. Large objects start on a page boundary.
func adviseHuge(b []byte) {
	if !hostTakesFreePages() {
		_ = syscall.Madvise(b, syscall.MADV_HUGEPAGE)
	}
}

// populate is only a hint too. Kernels before 5.14 refuse it.
func populate(b []byte) {
	const populateWrite = 23
	if skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(os.Getpagesize())); skip < len(b) {
		_ = syscall.Madvise(b[skip:], populateWrite)
	}
}

// hostTakesFreePages reports whether this is a virtual machine that hands its free huge pages back
// to the host. Each then costs several times as much to fill as the small pages that it still holds.
var hostTakesFreePages = sync.OnceValue(func() bool {
	const hugeOrder = 9 // a huge page is 2⁹ small ones
	text, _ := os.ReadFile("/sys/module/page_reporting/parameters/page_reporting_order")
	order, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return err == nil && order >= 0 && order <= hugeOrder
})

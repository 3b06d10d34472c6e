package mem

import (
	"bytes"
	"runtime"
	"testing"
)

func TestClassesHoldTheirSizesAndWasteLittle(t *testing.T) {
	lastClass, lastSize := classOf(0)
	for n := 1; n <= 1<<largestShift; n += 1 + n/97 {
		class, size := classOf(n)
		if size < n || n > 1<<smallestShift && size-n > n/4 || class >= len(free) {
			t.Fatalf("%d bytes: class %d of %d bytes", n, class, size)
		}
		if (class == lastClass) != (size == lastSize) {
			t.Fatalf("classes %d and %d have sizes %d and %d", lastClass, class, lastSize, size)
		}
		lastClass, lastSize = class, size
	}
}

func TestGrowKeepsContent(t *testing.T) {
	var s []int32
	for i := range 100_000 {
		s = Grow(s, i+1)
		s[i] = int32(i)
	}
	for i, v := range s {
		if v != int32(i) {
			t.Fatalf("element %d is %d", i, v)
		}
	}
}

func TestBudget(t *testing.T) {
	b := NewBudget(10)
	if !b.TryTake(10) || b.TryTake(1) {
		t.Fatal("the budget must fill at its limit exactly")
	}
	b.Take(5)
	b.Give(6)
	if b.Used() != 9 || b.TryTake(2) || !b.TryTake(1) {
		t.Fatalf("used %d of %d", b.Used(), b.Limit())
	}
}

func TestPrefaultedMemoryIsHandedOutOnceAndThenGivesWay(t *testing.T) {
	memory := make([]byte, 1<<20)
	UsePrefaulted(memory)
	defer UsePrefaulted(nil)
	runtime.GC() // twice empties the pools
	runtime.GC()
	var buffers [][]byte
	for i := range 200 {
		buffers = append(buffers, Get[byte](1+i*97))
		copy(buffers[i], bytes.Repeat([]byte{byte(i + 1)}, len(buffers[i])))
	}
	for i, buffer := range buffers {
		if bytes.Count(buffer, []byte{byte(i + 1)}) != len(buffer) {
			t.Fatalf("buffer %d overlaps another", i)
		}
	}
	if unused := bytes.Count(memory, []byte{0}); unused > len(memory)/4 {
		t.Errorf("%d bytes of the prefaulted were not used", unused)
	}
}

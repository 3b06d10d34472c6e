// Package meta decodes Parquet's metadata: the footer, page headers, the page index and bloom
// filter headers. It keeps only the fields that the reader uses, tells an absent field from a zero
// one, and points into its input where it could copy.
package meta

import (
	"encoding/binary"
	"errors"
)

// The type tags of Thrift's compact protocol.
const (
	tTrue = iota + 1
	tFalse
	tByte
	tI16
	tI32
	tI64
	tDouble
	tBinary
	tList
	tSet
	tMap
	tStruct
	tUUID
)

// ErrShort means that the input ended inside a value, so more input may mend it.
var ErrShort = errors.New("it ends too early")

var errMalformed = errors.New("it is not valid Thrift")

const maxSkipDepth = 32

// A reader decodes the compact protocol. After its first error it returns zeros, and every
// struct and list is empty.
type reader struct {
	data []byte
	pos  int
	tag  byte // the type of the value that comes next
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) byte() byte {
	if r.pos >= len(r.data) {
		r.fail(ErrShort)
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) uvarint() uint64 {
	if r.pos < len(r.data) && r.data[r.pos] < 0x80 {
		r.pos++
		return uint64(r.data[r.pos-1])
	}
	v, n := binary.Uvarint(r.data[r.pos:])
	switch {
	case n == 0:
		r.fail(ErrShort)
	case n < 0:
		r.fail(errMalformed)
	default:
		r.pos += n
	}
	return v
}

func (r *reader) zigzag() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.pos) {
		r.fail(ErrShort)
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.data[start:r.pos:r.pos]
}

// is reports whether the next value has the given type. If not it skips the value, as Thrift
// does: some writers once used field numbers that now mean something else.
func (r *reader) is(tag byte) bool {
	if r.tag == tag {
		return true
	}
	r.skip()
	return false
}

// fields yields the number of each field of a struct. The loop's body must read or skip the field.
func (r *reader) fields(yield func(int) bool) {
	if !r.is(tStruct) {
		return
	}
	for id := 0; ; {
		head := r.byte()
		if head == 0 {
			return
		}
		if head>>4 == 0 {
			id = int(r.zigzag())
		} else {
			id += int(head >> 4)
		}
		r.tag = head & 15
		if !yield(id) {
			return
		}
	}
}

// elements yields the length of a list once for each element, which the loop's body must read.
func (r *reader) elements(yield func(int) bool) {
	if r.tag != tSet && !r.is(tList) {
		return
	}
	head := r.byte()
	n := uint64(head >> 4)
	if n == 15 {
		n = r.uvarint()
	}
	if n > uint64(len(r.data)-r.pos) {
		r.fail(ErrShort)
	}
	for i := uint64(0); i < n && r.err == nil; i++ {
		r.element(head & 15)
		if !yield(int(n)) {
			return
		}
	}
}

// element prepares for a member of a container, where a boolean takes a byte of its own.
func (r *reader) element(tag byte) {
	r.tag = tag
	if tag == tTrue || tag == tFalse {
		r.tag = tFalse
		if r.byte() == tTrue {
			r.tag = tTrue
		}
	}
}

// int returns -1, which no count, size or offset may be, for a value of another type.
func (r *reader) int() int64 {
	switch r.tag {
	case tByte:
		return int64(int8(r.byte()))
	case tI16, tI32, tI64:
		return r.zigzag()
	}
	r.skip()
	return -1
}

func (r *reader) bool() bool { return r.is(tTrue) }

func (r *reader) binary() []byte {
	if !r.is(tBinary) {
		return nil
	}
	return r.take(r.uvarint())
}

// union returns the number of a union's member, and skips its content.
func (r *reader) union() (member int) {
	for member = range r.fields {
		r.skip()
	}
	return member
}

// raw skips a value and returns its bytes.
func (r *reader) raw() []byte {
	start := r.pos
	r.skip()
	return r.data[start:r.pos]
}

func (r *reader) skip() { r.skipAt(0) }

func (r *reader) skipAt(depth int) {
	if depth > maxSkipDepth {
		r.fail(errMalformed)
		return
	}
	switch r.tag {
	case tTrue, tFalse:
	case tByte:
		r.take(1)
	case tI16, tI32, tI64:
		r.uvarint()
	case tDouble:
		r.take(8)
	case tUUID:
		r.take(16)
	case tBinary:
		r.take(r.uvarint())
	case tList, tSet:
		for range r.elements {
			r.skipAt(depth + 1)
		}
	case tStruct:
		r.skipFields(depth)
	case tMap:
		r.skipMap(depth)
	default:
		r.fail(errMalformed)
	}
}

// skipFields is where most of a footer's time goes, so it passes the usual fields without a call.
func (r *reader) skipFields(depth int) {
	for head := r.byte(); head != 0; head = r.byte() {
		if head>>4 == 0 {
			r.uvarint()
		}
		r.tag = head & 15
		switch rest := r.data[r.pos:]; {
		case r.tag == tTrue || r.tag == tFalse:
		case len(rest) > 0 && rest[0] < 0x80 && (r.tag == tI32 || r.tag == tI64):
			r.pos++
		case len(rest) > 0 && rest[0] < 0x80 && r.tag == tBinary && int(rest[0]) < len(rest):
			r.pos += 1 + int(rest[0])
		default:
			r.skipAt(depth + 1)
		}
	}
}

func (r *reader) skipMap(depth int) {
	n := r.uvarint()
	if n == 0 {
		return
	}
	tags := r.byte()
	for ; n > 0 && r.err == nil; n-- {
		r.element(tags >> 4)
		r.skipAt(depth + 1)
		r.element(tags & 15)
		r.skipAt(depth + 1)
	}
}

package kernel

import "unsafe"

// unpackPortable unpacks the groups of eight codes that have four bytes to spare after them, and returns how many codes.
func unpackPortable(dst []uint32, src []byte, width int) int {
	groups := groupsWithin(dst, src, width, 4)
	if groups <= 0 {
		return 0
	}
	dst = dst[:8*groups]
	// A table of these would move the callers' buffers to the heap.
	switch width {
	case 1:
		unpackGroups[[1]byte](dst, src)
	case 2:
		unpackGroups[[2]byte](dst, src)
	case 3:
		unpackGroups[[3]byte](dst, src)
	case 4:
		unpackGroups[[4]byte](dst, src)
	case 5:
		unpackGroups[[5]byte](dst, src)
	case 6:
		unpackGroups[[6]byte](dst, src)
	case 7:
		unpackGroups[[7]byte](dst, src)
	case 8:
		unpackGroups[[8]byte](dst, src)
	case 9:
		unpackGroups[[9]byte](dst, src)
	case 10:
		unpackGroups[[10]byte](dst, src)
	case 11:
		unpackGroups[[11]byte](dst, src)
	case 12:
		unpackGroups[[12]byte](dst, src)
	case 13:
		unpackGroups[[13]byte](dst, src)
	case 14:
		unpackGroups[[14]byte](dst, src)
	case 15:
		unpackGroups[[15]byte](dst, src)
	case 16:
		unpackGroups[[16]byte](dst, src)
	case 17:
		unpackGroups[[17]byte](dst, src)
	case 18:
		unpackGroups[[18]byte](dst, src)
	case 19:
		unpackGroups[[19]byte](dst, src)
	case 20:
		unpackGroups[[20]byte](dst, src)
	case 21:
		unpackGroups[[21]byte](dst, src)
	case 22:
		unpackGroups[[22]byte](dst, src)
	case 23:
		unpackGroups[[23]byte](dst, src)
	case 24:
		unpackGroups[[24]byte](dst, src)
	case 25:
		unpackGroups[[25]byte](dst, src)
	}
	return len(dst)
}

// groupsWithin returns how many groups of eight codes a loop may take that reads up to spare bytes past each.
func groupsWithin(dst []uint32, src []byte, width, spare int) int {
	if width == 0 || width > WidestVectorCode {
		return 0
	}
	if groups := len(dst) / 8; groups*width+spare <= cap(src) {
		return groups
	}
	return (cap(src) - spare) / width
}

// unpackGroups is compiled once for each type of group, which has a byte for each bit of a code.
// So every shift and mask is a constant.
func unpackGroups[Group any](dst []uint32, src []byte) {
	var group Group
	width := int(unsafe.Sizeof(group))
	mask := uint32(1)<<width - 1
	in, out := start(src), start(dst)
	for i := 0; i < len(dst); i, in = i+8, unsafe.Add(in, width) {
		codes := (*[8]uint32)(unsafe.Add(out, 4*i))
		codes[0] = load32(in, 0) & mask
		codes[1] = load32(in, width/8) >> (width % 8) & mask
		codes[2] = load32(in, 2*width/8) >> (2 * width % 8) & mask
		codes[3] = load32(in, 3*width/8) >> (3 * width % 8) & mask
		codes[4] = load32(in, 4*width/8) >> (4 * width % 8) & mask
		codes[5] = load32(in, 5*width/8) >> (5 * width % 8) & mask
		codes[6] = load32(in, 6*width/8) >> (6 * width % 8) & mask
		codes[7] = load32(in, 7*width/8) >> (7 * width % 8) & mask
	}
}

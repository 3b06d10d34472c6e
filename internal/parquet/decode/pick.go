package decode

import "encoding/binary"

// Pick passes over n values, and fills dst with those at picks, which ascend.
func (h *Hybrid) Pick(dst []uint32, n int, picks []uint32) error {
	width, mask := h.width, uint64(1)<<h.width-1
	dst = dst[:len(picks)]
	for i, done := 0, 0; done < n; {
		at, taken, ok := h.run(n - done)
		if !ok {
			return errShort
		}
		packed, shift := h.packed, at-done
		for done += taken; i < len(picks) && int(picks[i]) < done; i++ {
			if packed == nil {
				dst[i] = h.value
				continue
			}
			bit := uint((int(picks[i]) + shift) * width)
			dst[i] = uint32(wordAt(packed[bit/8:]) >> (bit % 8) & mask)
		}
	}
	return nil
}

// wordAt returns the first eight bytes, with zeros for those that data lacks.
func wordAt(data []byte) uint64 {
	if len(data) < 8 {
		var tail [8]byte
		copy(tail[:], data)
		return binary.LittleEndian.Uint64(tail[:])
	}
	return binary.LittleEndian.Uint64(data)
}

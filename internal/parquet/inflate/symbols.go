package inflate

const wordSize = 16

type word = [wordSize]byte

func wordAt(buf []byte, i int) *word  { return (*word)(buf[i : i+wordSize : i+wordSize]) }
func pairAt(buf []byte, i int) []byte { return buf[i : i+2*wordSize : i+2*wordSize] }

// symbols decodes the literals and matches of a block, up to its end.
//
// Each round loads 57 bits and uses at most 44: four short literals, or a short length and any
// distance. That leaves enough to look up the next code without waiting for the next load.
// The loop calls nothing that is not inlined, which keeps its state in registers.
func (s *stream) symbols(c *codes) bool {
	src, at, out := s.src[:len(s.src):len(s.src)], s.at, s.out
	dst := s.dst[: len(s.dst)+Slack : len(s.dst)+Slack]
	e := c.letters.first(s.peek())
	for {
		bits, ok := load(src, at)
		if !ok || out > len(dst)-Slack {
			return false
		}
		if e&literal != 0 {
			to := wordAt(dst, out)
			to[0], bits, at, out = byte(e.base()), bits>>e.size(), at+e.size(), out+1
			if e = c.letters.first(bits); e&literal == 0 {
				continue
			}
			to[1], bits, at, out = byte(e.base()), bits>>e.size(), at+e.size(), out+1
			if e = c.letters.first(bits); e&literal == 0 {
				continue
			}
			to[2], bits, at, out = byte(e.base()), bits>>e.size(), at+e.size(), out+1
			if e = c.letters.first(bits); e&literal == 0 {
				continue
			}
			to[3], bits, at, out = byte(e.base()), bits>>e.size(), at+e.size(), out+1
			e = c.letters.first(bits)
			continue
		}
		if e&(long|end|invalid) != 0 {
			if e&long != 0 { // the next round takes the rest as a short code
				e, at = c.letters.second(e, bits>>shortBits), at+shortBits
				continue
			}
			s.at, s.out = at+e.size(), out
			return e&end != 0
		}

		length := e.value(bits)
		bits, at = bits>>e.size(), at+e.size()
		if e = c.distances.first(bits); e&long != 0 {
			bits, at = bits>>shortBits, at+shortBits
			e = c.distances.second(e, bits)
		}
		distance := e.value(bits)
		bits, at = bits>>e.size(), at+e.size()
		e = c.letters.first(bits)

		from, stop := out-distance, out+length
		if from < 0 || stop > len(dst)-Slack {
			return false
		}
		*wordAt(dst, out) = *wordAt(dst, from)
		switch {
		case length <= min(distance, wordSize): // that word was all
		case length <= distance: // no overlap
			for to := out + wordSize; to < stop; to += 2 * wordSize {
				a, b := pairAt(dst, to), pairAt(dst, to-distance)
				*wordAt(a, 0) = *wordAt(b, 0)
				*wordAt(a, wordSize) = *wordAt(b, wordSize)
			}
		case distance > wordSize: // the match repeats a period
			for to := out + wordSize; to < stop; to += wordSize {
				// Going back to the first period avoids waiting for what was just written.
				if from += wordSize; from >= out {
					from -= distance
				}
				*wordAt(dst, to) = *wordAt(dst, from)
			}
		case distance == 0:
			return false
		default: // a short period, which is doubled until it fills half a word
			for out += distance; distance < wordSize/2 && out < stop; out += distance {
				distance *= 2
				*wordAt(dst, out) = *wordAt(dst, from)
			}
			for pattern := *wordAt(dst, from); out < stop; out += distance {
				*wordAt(dst, out) = pattern
			}
		}
		out = stop
	}
}

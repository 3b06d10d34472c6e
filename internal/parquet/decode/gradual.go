package decode

import "errors"

// A Source gives a page's bytes a part at a time.
type Source interface {
	// More returns the last unread bytes of the part before, and then more, to make at least need
	// bytes or all that are left.
	More(unread, need int) ([]byte, error)
}

// gradual reads plain values from a Source.
type gradual struct {
	source Source
	rest   []byte
	width  int // 0 for byte arrays
	usual  int // bytes in a value
}

// NewGradual returns a decoder of plain values other than booleans, whose first bytes are at hand.
// width is 0 for byte arrays, and usual is about how many bytes a value has.
func NewGradual(source Source, first []byte, width, usual int) Decoder {
	if width > 0 {
		usual = width
	}
	return &gradual{source, first, width, usual}
}

func (g *gradual) Read(n int, scratch *Scratch) (Block, error) {
	need := n * g.usual
	if g.width == 0 {
		need += need / 8
	}
	for {
		had := len(g.rest)
		if had < need {
			var err error
			if g.rest, err = g.source.More(had, need); err != nil {
				return Block{}, err
			}
		}
		block, err := g.readAtHand(n, scratch)
		if !errors.Is(err, errShort) || len(g.rest) < need {
			return block, err
		}
		need = 2*len(g.rest) + 1
	}
}

func (g *gradual) readAtHand(n int, scratch *Scratch) (Block, error) {
	if g.width > 0 {
		fixed := plainFixed{g.rest, g.width}
		block, err := fixed.Read(n, scratch)
		g.rest = fixed.page
		return block, err
	}
	arrays := plainBytes{page: g.rest}
	block, err := arrays.Read(n, scratch)
	g.rest = g.rest[arrays.pos:]
	return block, err
}

package typed

import (
	"fmt"
)

// raise is error(message), a condition that fails for each row that needs it. A null message gives null.
func (s site) raise(args []*Node) *Node {
	n := s.step(Node{Type: boolType, args: args, run: func(c *call) {
		c.out.Bits = c.Zeros(c.out.Len)
		failed := c.Copy(c.out.Valid)
		c.out.Valid = c.Zeros(c.out.Len)
		c.faults = append(c.faults, fault{failed, func(i int) error { return fmt.Errorf("%w: %s", ErrInvalid, row{c, i}.text(0)) }})
	}})
	n.fails, n.canFail = true, true
	return n
}

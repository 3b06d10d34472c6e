package exec

import (
	"context"
	"fmt"
	"strings"
)

// Trees prints a plan as it is bound, and as it is optimised.
func Trees(ctx context.Context, p Plan) (logical, optimised string, err error) {
	n, err := p.resolve(ctx, false)
	if err != nil {
		return "", "", err
	}
	logical = printed(n, "")
	n, err = optimise(n, &p.runner.opts)
	return logical, printed(n, ""), err
}

func printed(n *node, indent string) string {
	text := strings.TrimSpace(n.step.kind() + " " + n.step.String())
	switch s := n.step.(type) {
	case scanStep:
		if !s.Filter.IsZero() {
			text += " where " + s.Filter.String()
		}
		if s.limited() {
			text += fmt.Sprintf(" %s %s", s.Window.kind(), s.Window)
		}
	case groupStep:
		if s.Enough > 0 {
			text += fmt.Sprintf(", any %d", s.Enough)
		}
	}
	if n.unordered {
		text += " (any order)"
	}
	text = indent + text + "\n"
	for _, input := range n.inputs {
		text += printed(input, indent+"  ")
	}
	return text
}

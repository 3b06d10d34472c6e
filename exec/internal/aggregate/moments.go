package aggregate

import (
	"math"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// moments keeps a running mean and the squared distances from it (Welford's method), which loses
// no precision to a mean that is large beside the spread.
type moments struct{ in reader }

type momentsState struct{ n, mean, squares float64 }

func (*moments) words() int { return 3 }

func (a *moments) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	for i, value := range a.in.floats(&args[0])[:len(groups)] {
		p := state[momentsState](s, groups[i])
		n, step := p.n+1, value-p.mean
		mean := p.mean + step*(1/n)
		*p = momentsState{n, mean, p.squares + step*(value-mean)}
	}
}

func (*moments) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		state[momentsState](s, group).merge(stored[momentsState](&from, i))
	}
}

func (p *momentsState) merge(q *momentsState) {
	switch {
	case p.n == 0:
		*p = *q
	case q.n > 0:
		step, share := q.mean-p.mean, q.n/(p.n+q.n)
		*p = momentsState{p.n + q.n, p.mean + step*share, p.squares + q.squares + step*step*p.n*share}
	}
}

// comoments is moments for two columns.
type comoments struct{ x, y reader }

type comomentsState struct{ n, meanX, meanY, squaresX, squaresY, products float64 }

// correlation is NaN where a column has no spread.
func (m comomentsState) correlation() (float64, bool) {
	return min(max(m.products/(math.Sqrt(m.squaresX)*math.Sqrt(m.squaresY)), -1), 1), m.n > 0
}

func (*comoments) words() int { return 6 }

func (a *comoments) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	xs, ys := a.x.floats(&args[0])[:len(groups)], a.y.floats(&args[1])[:len(groups)]
	for i, group := range groups {
		p := state[comomentsState](s, group)
		p.n++
		share, stepX, stepY := 1/p.n, xs[i]-p.meanX, ys[i]-p.meanY
		meanX, meanY := p.meanX+stepX*share, p.meanY+stepY*share
		p.meanX, p.meanY = meanX, meanY
		p.squaresX += stepX * (xs[i] - meanX)
		p.squaresY += stepY * (ys[i] - meanY)
		p.products += stepX * (ys[i] - meanY)
	}
}

func (*comoments) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		switch p, q := state[comomentsState](s, group), stored[comomentsState](&from, i); {
		case p.n == 0:
			*p = *q
		case q.n > 0:
			share, stepX, stepY := q.n/(p.n+q.n), q.meanX-p.meanX, q.meanY-p.meanY
			weight := p.n * share
			*p = comomentsState{
				p.n + q.n, p.meanX + stepX*share, p.meanY + stepY*share,
				p.squaresX + q.squaresX + stepX*stepX*weight,
				p.squaresY + q.squaresY + stepY*stepY*weight,
				p.products + q.products + stepX*stepY*weight,
			}
		}
	}
}

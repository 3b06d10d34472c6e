package commit

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// askForPause is for a view that takes longer to list than the gaps between writes. It joins the
// writers' queues, where it may, so that they wait for it in its turn. It takes no lock, so a
// reader that dies is only passed over.
func (v *View) askForPause(ctx context.Context) (end func()) {
	var queues []*queue
	for dir := range v.written {
		q := newQueue(v.fs.Afero, dir)
		q.join(ctx, q.ahead(ctx))
		queues = append(queues, q)
	}
	if len(queues) == 0 {
		return func() {}
	}
	stop := pipeline.Heartbeat(ctx, queues[0].grace/2, func(ctx context.Context) {
		for _, q := range queues {
			q.renew(ctx)
		}
	})
	return func() {
		stop()
		for _, q := range queues {
			q.leave(ctx)
		}
	}
}

// renew takes another ticket for the same place, which shows those behind that the queue still moves.
func (q *queue) renew(ctx context.Context) {
	old := q.ticket
	number, _, _ := strings.Cut(old, "-")
	q.ticket = number + "-" + rand.Text()
	q.put(ctx)
	q.remove(ctx, old)
}

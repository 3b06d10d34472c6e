package retry

import (
	"context"
	"net"
	"net/http"
	"time"
)

const dialTime = 10 * time.Second

// StallTime is how long a connection may move no byte before it counts as broken. Only tests change it.
var StallTime = time.Minute

// Tune readies a transport for that many requests at once, none of which may hang.
func Tune(t *http.Transport, connections int) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, connections
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true) // many connections carry more than one does
	t.WriteBufferSize = 64 << 10
	dialer, patience := net.Dialer{Timeout: dialTime}, StallTime
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{conn, patience}, nil
	}
}

// An impatient connection fails once it has been still in both directions for too long.
type impatient struct {
	net.Conn
	patience time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}

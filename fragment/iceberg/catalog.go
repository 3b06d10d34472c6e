package iceberg

import (
	"context"
	"net/http"

	"github.com/dsscan/dsscan/internal/table/iceberg"
)

// A Catalog is a server of Iceberg's REST protocol, which knows each table's current metadata.
type Catalog struct {
	// URL is its address, without the /v1.
	URL string
	// Warehouse, if set, chooses among those of a server that has several.
	Warehouse string
	// Token gives the bearer token, or "" for none. If it is nil, the token is the environment's DSSCAN_ICEBERG_TOKEN.
	// It goes only to the scheme, host and port of URL, and into no error.
	Token func(ctx context.Context) (string, error)
	// Client, if set, makes the requests.
	Client *http.Client
}

// Open returns the table of a name such as sales.orders or eu."sales.old".orders. Its root is the location that
// the catalog gives it, whose files come from [Options.FS], with the credentials that that has.
func (c Catalog) Open(ctx context.Context, name string, opts *Options) (*Table, error) {
	return wrap(iceberg.Catalog(c).Open(ctx, name, opts.engine(), nil))
}

package iceberg

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/web"
	"github.com/dsscan/dsscan/internal/table"
)

// TokenVariable names the variable of the environment that has a catalog's bearer token.
const TokenVariable = "DSSCAN_ICEBERG_TOKEN"

// Catalog converts from the public type of that name, which describes it.
type Catalog struct {
	URL, Warehouse string
	Token          func(ctx context.Context) (string, error)
	Client         *http.Client
}

// A Locator returns the file system of a path that may be read, or nil if the options' will do, and its spelling there.
type Locator func(path string) (afero.Fs, string, error)

// Open reads the table that the catalog has under a name. Its root is the location that the catalog gives it. locate may be nil.
func (c Catalog) Open(ctx context.Context, name string, opts table.Options, locate Locator) (*Table, error) {
	m, err := c.load(ctx, name)
	if err != nil {
		return nil, err
	}
	location, absolute := table.Normal(m.Location)
	if !absolute {
		return nil, table.Corruptf(m.path, "its location, %.200q, is not absolute", m.Location)
	}
	if locate != nil {
		fsys, located, err := locate(location)
		if err != nil {
			return nil, inFile(m.path, err)
		}
		opts.FS, location = cmp.Or(fsys, opts.FS), located
	}
	root, err := table.NewRoot(location, opts)
	if err != nil {
		return nil, err
	}
	return newTable(ctx, root, m)
}

func (c Catalog) load(ctx context.Context, name string) (*metadata, error) {
	if !paths.IsWeb(c.URL) || strings.ContainsAny(c.URL, "?#") {
		return nil, errors.New("a catalog's address is an https:// or http:// URL with no query string")
	}
	parts, err := splitName(name)
	if err != nil {
		return nil, err
	}
	s := session{client: web.NewClient(c.Client), base: strings.TrimRight(c.URL, "/") + "/v1/", token: os.Getenv(TokenVariable)}
	if c.Token != nil {
		if s.token, err = c.Token(ctx); err != nil {
			return nil, err
		}
	}
	s.token = strings.TrimSpace(s.token)

	shown, route := paths.Shown(c.URL), "config"
	if c.Warehouse != "" {
		route += "?warehouse=" + url.QueryEscape(c.Warehouse)
	}
	var config struct{ Defaults, Overrides catalogConfig }
	if err := s.get(ctx, route, &config); err != nil {
		return nil, inFile("the catalog "+shown, err)
	}
	route = "namespaces/" + strings.Join(parts[:len(parts)-1], cmp.Or(config.Overrides.Separator, config.Defaults.Separator, "%1F")) + "/tables/" + parts[len(parts)-1]
	if prefix := strings.Trim(cmp.Or(config.Overrides.Prefix, config.Defaults.Prefix), "/"); prefix != "" {
		route = prefix + "/" + route
	}
	shown = name + " in the catalog " + shown
	var loaded struct {
		Metadata json.RawMessage
		Config   catalogConfig
	}
	if err := s.get(ctx, route, &loaded); err != nil {
		return nil, inFile(shown, err)
	}
	if loaded.Config.Planning == "server" {
		return nil, table.Unsupportedf(shown, "a table whose scans the catalog must plan")
	}
	return parseMetadata(shown, loaded.Metadata)
}

// catalogConfig leaves out the settings that name another server, to which the token must not go.
type catalogConfig struct {
	Prefix    string `json:"prefix"`
	Separator string `json:"namespace-separator"`
	Planning  string `json:"scan-planning-mode"`
}

// splitName returns the namespaces and the table, escaped for a URL.
func splitName(name string) ([]string, error) {
	r := csv.NewReader(strings.NewReader(name))
	r.Comma = '.'
	lines, err := r.ReadAll()
	if err != nil || len(lines) != 1 || len(lines[0]) < 2 || slices.ContainsFunc(lines[0], func(part string) bool { return strings.Trim(part, ".") == "" }) {
		return nil, fmt.Errorf("%.200q is not a table's name, such as NAMESPACE.TABLE; a part that has a dot goes in double quotes", name)
	}
	for i, part := range lines[0] {
		lines[0][i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20") // some servers take a plus for a space
	}
	return lines[0], nil
}

// A session is the requests for one table.
type session struct {
	client      *web.Client
	base, token string
}

func (s session) get(ctx context.Context, route string, into any) error {
	resource, err := s.client.File(s.base + route)
	if err != nil {
		return err
	}
	var body []byte
	err = resource.Ask(ctx, s.token, func(r io.Reader) (err error) {
		body, err = io.ReadAll(io.LimitReader(r, mostMetadataBytes+1))
		return err
	}, s.explain)
	switch {
	case errors.Is(err, fs.ErrPermission) && s.token == "":
		return fmt.Errorf("%w; %s can give a token", err, TokenVariable)
	case err != nil:
		return hidden{s.hide(err.Error()), err}
	case len(body) > mostMetadataBytes:
		return errTooMuchMetadata
	case json.Unmarshal(body, into) != nil:
		return errors.New("its answer is not that of an Iceberg REST catalog")
	}
	return nil
}

// explain returns what a catalog says of its refusal.
func (s session) explain(body io.Reader) string {
	var answer struct{ Error struct{ Message string } }
	if json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&answer) != nil || answer.Error.Message == "" {
		return ""
	}
	return fmt.Sprintf(": %.300q", s.hide(answer.Error.Message))
}

// hide is for text from a server, which may repeat the token.
func (s session) hide(text string) string {
	if s.token == "" {
		return text
	}
	return strings.NewReplacer(s.token, "[token]", url.QueryEscape(s.token), "[token]").Replace(text)
}

// A hidden error has another's kind, but does not give that one away.
type hidden struct {
	message string
	err     error
}

func (h hidden) Error() string        { return h.message }
func (h hidden) Is(target error) bool { return errors.Is(h.err, target) }

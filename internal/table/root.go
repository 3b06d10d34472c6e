package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// ErrOutside says that a log names a file that is neither below the table's root nor below an allowed one.
var ErrOutside = errors.New("the table's log names a file outside its root")

// A Root is a table's directory, and the places that its log may send a reader to. It is safe for concurrent use.
type Root struct {
	Options
	// Path is clean, and relative if the user's was.
	Path  string
	Store *store.FS

	spelled      []string // the root and the allowed ones, absolute, with and without their links
	ownSpellings int      // of those, the root's
	real         []string
	inside       sync.Map // the directories that no link leads out of
}

// NewRoot checks the options, and reads nothing.
func NewRoot(path string, opts Options) (*Root, error) {
	if opts.Version != nil && !opts.AsOf.IsZero() {
		return nil, errors.New("a table is read at a version or as of a time, not both")
	}
	r := &Root{Options: opts, Path: paths.Clean(path), Store: store.New(opts.FS)}
	for _, root := range append([]string{path}, opts.Allow...) {
		switch {
		case root == "":
			return nil, fmt.Errorf("the path of a root is empty: %w", fs.ErrNotExist)
		case paths.IsWeb(root):
			return nil, fmt.Errorf("%s: %w: a table on the web", paths.Shown(root), format.ErrUnsupported)
		}
		if err := store.CheckURL(opts.FS, root); err != nil {
			return nil, err
		}
		r.spelled, r.real = append(r.spelled, r.Store.Spellings(root)...), append(r.real, r.Store.Real(root))
		r.ownSpellings = cmp.Or(r.ownSpellings, len(r.spelled))
	}
	return r, nil
}

// Join returns the path of something below the root whose name does not come from the log.
func (r *Root) Join(below ...string) string { return paths.Join(r.Path, below...) }

// ResolveURI is Resolve for a location that has percent escapes.
func (r *Root) ResolveURI(uri string) (string, error) {
	location, err := url.PathUnescape(uri)
	if err != nil {
		return "", Corruptf(r.Path, "its log has the path %q: %v", uri, err)
	}
	if scheme, _ := splitScheme(uri); scheme == "" && !strings.HasPrefix(location, "/") {
		location = "./" + location // an escaped colon ends no scheme
	}
	return r.Resolve(location)
}

// Name is ResolveURI in one spelling for each file: relative to the root and with slashes, if it is below that.
// After an error it is the URI. A log has many, so the usual kind costs nothing.
func (r *Root) Name(uri string) (string, error) {
	name := uri
	if strings.Contains(uri, "%") {
		name, _ = url.PathUnescape(uri) // after an error it is empty
	}
	if isPlain(name) && !strings.Contains(uri, ":/") {
		return name, nil
	}
	path, err := r.ResolveURI(uri)
	if err != nil {
		return uri, err
	}
	path = r.Store.Absolute(path)
	for _, root := range r.spelled[:r.ownSpellings] {
		if paths.Within(root, path) {
			return strings.TrimLeft(filepath.ToSlash(path[len(root):]), "/"), nil
		}
	}
	return path, nil
}

// isPlain reports whether a name is clean, and below where it starts.
func isPlain(name string) bool {
	return name != "" && name[0] != '/' && name[0] != '.' && name[len(name)-1] != '/' && strings.IndexByte(name, 0) < 0 &&
		!strings.Contains(name, "/.") && !strings.Contains(name, "//") && (filepath.Separator == '/' || filepath.IsLocal(name))
}

// PathOf returns the path of what Name gave. It shares no memory with it.
func (r *Root) PathOf(name string) string {
	if strings.HasPrefix(name, "/") || filepath.IsAbs(name) || paths.IsURL(name) {
		return strings.Clone(name)
	}
	if r.Path == "." {
		return strings.Clone(filepath.FromSlash(name))
	}
	if !paths.IsURL(r.Path) {
		name = filepath.FromSlash(name)
	}
	return store.Join(r.Path, name)
}

// Resolve returns the path of a location in the log: one relative to the root, an absolute path, or a URL
// such as file:/x or s3a://bucket/x. It reads nothing: links are checked when the file is listed or read.
func (r *Root) Resolve(location string) (string, error) {
	if strings.ContainsRune(location, 0) {
		return "", Corruptf(r.Path, "its log has the path %q", location)
	}
	path, absolute := Normal(location)
	if !absolute {
		path = r.Join(filepath.FromSlash(location))
		if filepath.IsLocal(location) {
			return path, nil
		}
	}
	if !covers(r.spelled, r.Store.Absolute(path)) {
		return "", outside(path)
	}
	return path, nil
}

// Normal returns one spelling for the many that writers have of an absolute location, and whether it is one.
func Normal(location string) (path string, absolute bool) {
	switch scheme, rest := splitScheme(location); scheme {
	case "":
		return filepath.Clean(location), strings.HasPrefix(location, "/") || filepath.IsAbs(location)
	case "file":
		for _, here := range []string{"///", "//localhost/"} {
			if below, ok := strings.CutPrefix(rest, here); ok {
				rest = "/" + below
			}
		}
		if strings.HasPrefix(rest, "//") {
			return paths.Clean(location), true // of another host
		}
		if drive := strings.TrimPrefix(rest, "/"); filepath.VolumeName(drive) != "" {
			rest = drive
		}
		return filepath.Clean(rest), true
	case "s3a", "s3n":
		return paths.Clean("s3://" + strings.TrimLeft(rest, "/")), true
	default:
		return paths.Clean(scheme + "://" + strings.TrimPrefix(rest, "//")), true
	}
}

// splitScheme takes one letter for a drive, and a colon with no slash after it for part of a name.
func splitScheme(location string) (scheme, rest string) {
	scheme, rest, _ = strings.Cut(location, ":")
	if len(scheme) < 2 || !strings.HasPrefix(rest, "/") || !paths.IsURL(scheme+"://") {
		return "", location
	}
	return strings.ToLower(scheme), rest
}

func covers(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return paths.Within(root, path) })
}

func outside(path string) error {
	return &format.Error{Path: paths.Shown(path), Err: fmt.Errorf("%w; %w", ErrOutside, remedy.New("Options.Allow", "", "can name other roots to read below"))}
}

// check fails unless a path of the operating system's is a regular file, to which no link leads from within the
// roots to outside them. To check an object would take a request, and objects have no links.
func (r *Root) check(ctx context.Context, path string) error {
	if !r.Store.IsSystem(path) {
		return nil
	}
	_, err := r.Stat(ctx, path)
	return err
}

// Stat describes a file that Join or Resolve gave. A missing one gives [store.ErrMissing].
func (r *Root) Stat(ctx context.Context, path string) (store.Entry, error) {
	entry, err := r.Store.Lookup(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return entry, &format.Error{Path: path, Err: store.ErrMissing}
	} else if err != nil {
		return entry, err
	}
	if err := r.checkLinks(path, entry.Link); err != nil {
		return entry, err
	}
	if entry.Kind != store.Regular {
		return entry, Corruptf(path, "it is not a regular file")
	}
	return entry, nil
}

func (r *Root) checkLinks(path string, isLink bool) error {
	if !r.Store.IsSystem(path) {
		return nil
	}
	if !isLink {
		dir := filepath.Dir(path)
		if _, known := r.inside.Load(dir); known {
			return nil
		}
		if covers(r.real, r.Store.Real(dir)) {
			r.inside.Store(dir, true)
			return nil
		}
	}
	if target := r.Store.Real(path); !covers(r.real, target) {
		return outside(path + ", which leads to " + target)
	}
	return nil
}

// Corruptf returns the error for a file that breaks the rules of its table's format.
func Corruptf(path, message string, args ...any) error {
	return &format.Error{Path: path, Err: fmt.Errorf("%w: %s", format.ErrCorrupt, fmt.Sprintf(message, args...))}
}

// Unsupportedf returns the error for a feature that cannot be read.
func Unsupportedf(path, message string, args ...any) error {
	return &format.Error{Path: path, Err: fmt.Errorf("%w: %s", format.ErrUnsupported, fmt.Sprintf(message, args...))}
}

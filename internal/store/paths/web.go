package paths

import "strings"

// IsWeb reports whether p is an https:// or http:// URL.
func IsWeb(p string) bool {
	scheme, _, ok := strings.Cut(p, "://")
	return ok && (strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http"))
}

// Shown returns a web URL without its user, password, query string and fragment, and any other path as it is.
func Shown(p string) string {
	if !IsWeb(p) {
		return p
	}
	scheme, rest, _ := strings.Cut(p, "://")
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

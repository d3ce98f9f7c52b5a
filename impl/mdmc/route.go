package mdmc

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dining-chaos/chaos/analysis/names"
)

// route picks calls by method and path, as in "POST /jobs/*".
type route struct {
	method string         // empty for any
	path   *regexp.Regexp // in its loosest reading
	typed  *regexp.Regexp
}

type routes []route

var routeSyntax = regexp.MustCompile(`^(?:([A-Za-z-]+)\s+)?(\*|/[^?#]*)$`)

// A route in another tool's notation, or with a misspelt method, would match nothing, and so lock nothing.
var (
	otherNotation = regexp.MustCompile(`[{<,|]|/:|\s/|/\.\*`)
	methods       = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY PURGE PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH")
)

func parseRoutes(texts []string) (list routes, err error) {
	for _, text := range texts {
		parts := routeSyntax.FindStringSubmatch(strings.TrimSpace(text))
		if parts == nil {
			return nil, fmt.Errorf("%.80q is not a route: give a path with no query, after a method if you like, as in \"POST /jobs/*\"", text)
		}
		method := strings.ToUpper(parts[1])
		if method != "" && !slices.Contains(methods, method) {
			return nil, fmt.Errorf("route %.80q: %w", text, names.Unknown("method", method, methods))
		}
		if mark := otherNotation.FindString(parts[2]); mark != "" {
			return nil, fmt.Errorf("route %.80q: %q may be a placeholder, a list or part of the path: write * for any text, give each route by itself, or percent-encode the character", text, mark)
		}
		loose, looseErr := glob(loosest(parts[2]))
		typed, typedErr := glob(parts[2])
		if err := cmp.Or(looseErr, typedErr); err != nil {
			return nil, fmt.Errorf("route %.80q: %w", text, err)
		}
		list = append(list, route{method, loose, typed})
	}
	return list, nil
}

func glob(text string) (*regexp.Regexp, error) {
	pattern := regexp.QuoteMeta(text)
	// Cleaning a path drops its last slash, so /jobs/* must take in /jobs.
	if stem, ok := strings.CutSuffix(pattern, `/\*`); ok {
		pattern = stem + `(/\*)?`
	}
	return regexp.Compile(`(?s)^` + strings.ReplaceAll(pattern, `\*`, `.*`) + `$`)
}

// address is a call as routes see it. Servers differ in which spellings they
// take for the same, so it matches if any reading of it does.
type address struct {
	methods []string
	path    string
	paths   []string // the readings of path, once needed
}

var overrides = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}

func addressOf(r *http.Request) address {
	a := address{methods: []string{r.Method}, path: r.URL.Opaque + r.URL.Path}
	for _, key := range overrides {
		a.methods = append(a.methods, r.Header[key]...)
	}
	return a
}

func (a *address) readings() []string {
	if a.paths == nil {
		// One that only starts under a route counts too: not every server resolves "..".
		a.paths = slices.Compact([]string{fold(a.path), path.Clean("/" + fold(a.path)), loosest(a.path)})
	}
	return a.paths
}

func (list routes) match(a *address) bool {
	return slices.ContainsFunc(list, func(r route) bool {
		return slices.ContainsFunc(a.methods, r.allows) && slices.ContainsFunc(a.readings(), r.path.MatchString)
	})
}

// matchSurely is for a release, where to match too much is the unsafe side.
func (list routes) matchSurely(a *address) bool {
	return len(a.methods) == 1 && slices.ContainsFunc(list, func(r route) bool {
		return (r.method == "" || r.method == a.methods[0]) && r.typed.MatchString(a.path) && r.path.MatchString(loosest(a.path))
	})
}

// allows counts HEAD as GET, since servers run the same handler for both.
func (r route) allows(method string) bool {
	return r.method == "" || strings.EqualFold(r.method, method) || (r.method == http.MethodGet && strings.EqualFold(method, http.MethodHead))
}

func fold(p string) string { return norm.NFC.String(strings.ToLower(p)) }

var escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// loosest undoes every respelling that some common server accepts.
func loosest(p string) string {
	for range 3 {
		p = escape.ReplaceAllStringFunc(p, func(code string) string {
			plain, _ := url.PathUnescape(code)
			return plain
		})
	}
	if end := strings.IndexAny(p, "?#\x00"); end >= 0 {
		p = p[:end]
	}
	segments := strings.Split(strings.ReplaceAll(fold(p), `\`, "/"), "/")
	for i, s := range segments {
		if s, _, _ = strings.Cut(s, ";"); s != ".." {
			s = strings.TrimRight(s, ". \t")
		}
		segments[i] = s
	}
	return path.Clean("/" + strings.Join(segments, "/"))
}

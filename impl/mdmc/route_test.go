package mdmc

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

func parseCall(head string) *address {
	line, headers, _ := strings.Cut(head, "\n")
	return new(addressOf(must(http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.1\nHost: x\n" + headers + "\n\n"))))))
}

func TestRoutes(t *testing.T) {
	for _, c := range []struct{ route, match, miss string }{
		{
			"GET /a/lock",
			"GET /a/lock|GET /a/lock/|GET //a///lock|GET /a/./lock|GET /b/../a/lock|GET /../a/lock|GET /%61/%6Cock|GET /a%2flock|GET /%2561/lock|" +
				"GET /A/LOCK|GET /a/lock?x=1|GET /a/lock#x|GET /a;v=1/lock;id=2|GET /b/..;/a/lock|GET /a%5Clock|GET /a/lock.|GET /a/lock%20|GET /a/lock%00.png|" +
				"GET http://other/a/lock|GET http:a/lock|HEAD /a/lock|get /a/lock|POST /a/lock\nX-HTTP-Method-Override: GET",
			"POST /a/lock|GET /a/locks|GET /a|GET /a/lock/x|GET /x?/a/lock",
		},
		{"post /jobs/*", "POST /jobs|POST /jobs/|POST /jobs/1/2|POST /jobs/../x|POST /jobs/%0a", "POST /jobsx|GET /jobs/1"},
		{"/caf%C3%A9/", "GET /caf%C3%A9|PUT /cafe%CC%81", "GET /cafe"},
		{"/a.b+/*/c", "GET /a.b+/1/c", "GET /axb/1/c|GET /a.b+/1/d"},
		{"*", "GET /|OPTIONS *|CONNECT x:1|DELETE /a/b", ""},
	} {
		list := must(parseRoutes([]string{c.route}))
		for want, calls := range map[bool]string{true: c.match, false: c.miss} {
			for call := range strings.FieldsFuncSeq(calls, func(r rune) bool { return r == '|' }) {
				if list.match(parseCall(call)) != want {
					t.Errorf("route %q on %q: want %v", c.route, call, want)
				}
			}
		}
	}
}

func TestAnAcquireCannotPassForARelease(t *testing.T) {
	g := &group{recipe: new(must(Spec{Component: "ring", Acquire: []string{"/jobs/*"}, Release: []string{"/jobs/done/*"}}.compile()))}
	for call, want := range map[string]role{"GET /jobs/1": acquirer, "GET /jobs/done/1": releaser, "GET /jobs/done/../1": acquirer, "GET /": bystander} {
		if got := g.role(parseCall(call)); got != want {
			t.Errorf("%s has role %d, want %d", call, got, want)
		}
	}
}

func TestARouteThatWouldMatchNothingIsRefused(t *testing.T) {
	for _, text := range []string{"/jobs/{id}", "/jobs/:id", "/jobs/<id>", "/jobs/.*", "/close, /abort", "/close /abort", "/a|/b", "GTE /open"} {
		if _, err := parseRoutes([]string{text}); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
	if !must(parseRoutes([]string{"/a%2Cb/v1:run"})).match(parseCall("GET /a,b/v1:run")) {
		t.Error("an encoded comma does not match")
	}
}

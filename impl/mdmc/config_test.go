package mdmc

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestReadsVersion1AsPeopleSaveIt(t *testing.T) {
	want := Config{
		Name: "shop-1", PeerListen: "127.0.0.1:7001", Peers: []string{"127.0.0.1:7001", "127.0.0.1:7002"},
		Proxies: []Proxy{
			{Listen: "8080", Upstream: "http://localhost:8000", Target: "printer", Labels: map[string]string{"kind": "printer", "firmware": "1.10"}, State: "/status", Poll: 250 * time.Millisecond},
			{Listen: "127.0.0.1:8081", Upstream: "http://localhost:8001", Side: Consumer},
		},
		Install: []Spec{{Component: "log"}, {
			Component: "dining", Name: "printers", Template: `labels.kind == "printer"`,
			Acquire: []string{"POST /open"}, Release: []string{"POST /close", "POST /abort"}, OnSuspect: Proceed, Queue: 10,
		}},
	}
	text := string(must(os.ReadFile("testdata/guard-v1.yaml")))
	for _, saved := range []string{
		text, "\ufeff" + text, strings.ReplaceAll("# note\n---\n"+text, "\n", "\r\n"), strings.ReplaceAll(text, "peer-listen", "Peer_Listen"),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		var got Config
		if err := got.read(strings.NewReader(saved)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheReferencesExampleIsRead(t *testing.T) {
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/sidecar/reference.md"))), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	var c Config
	must(0, c.read(strings.NewReader(example)))
	contains(t, must(c.Resolve()).Install[1].Release, "[POST /close POST /abort]")
}

func TestABadFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "one configuration, not 0",
		"chaos_guard: 2":                        "line 1: this file has version 2",
		"name: a\npeeers: [1]":                  `line 2: unknown key "peeers"; did you mean "peers"`,
		"name: a\nName: b":                      "line 2: name is given twice",
		"name: [a, b]":                          "line 1: name takes one value",
		"peers: [1]\nname: my shop":             `line 2: "my shop" cannot name a sidecar`,
		"name:\u00a0a\npeers: [1]":              "line 1 has a no-break space",
		"install:\n  - acquire: [POST /a/{id}]": "a route with a {key} needs quotes",
		"name:\n":                               "a value is missing",
		"name: a\nproxies:\n  - listen: 80":     "line 3: a proxy needs both",
		"install:\n  - component: ring\n    hold: 5":            `line 3: "5" is not a duration`,
		"install:\n  - component: log\n    template: !state.ok": "line 3:",
		"install: [rin]":                 `line 1: unknown component "rin"`,
		strings.Repeat("[", maxConfig-1): "past the limit",
	} {
		contains(t, new(Config).read(strings.NewReader(text)), want)
	}
}

// Resolve opens nothing, so these addresses are never bound or dialled.
func TestOtherAddressesNeedMutualTLS(t *testing.T) {
	for _, address := range []string{"192.0.2.1:7000", "0.0.0.0:7000", "[::]:7000", "sidecar.example:7000"} {
		for _, c := range []Config{{PeerListen: address}, {PeerListen: "7001", Peers: []string{address}}, {Manage: address}} {
			c.Proxies = []Proxy{{Listen: "8080", Upstream: "8000"}}
			_, err := c.Resolve()
			contains(t, err, "needs mutual TLS")
			c.TLS = TLS{Cert: "only"}
			_, err = c.Resolve()
			contains(t, err, "needs all of")
		}
		_, err := NewClient(address, TLS{})
		contains(t, err, "needs mutual TLS")
		if _, usable := (world{new(Sidecar)}).Peer(address); usable {
			t.Errorf("%s was taken for a peer on another's word", address)
		}
	}
}

func TestResolve(t *testing.T) {
	c := must(Config{Proxies: []Proxy{{Listen: ":8080", Upstream: "http://LOCALHOST/"}}, PeerListen: "7001", Peers: []string{"localhost:7001, 7002"}}.Resolve())
	contains(t, []any{c.Proxies[0].Listen, c.Proxies[0].Target, c.PeerListen, c.Peers}, "[127.0.0.1:8080 127.0.0.1:80 127.0.0.1:7001 [127.0.0.1:7002]]")
	for upstream, want := range map[string]string{"http://localhost:1/base": "no user, path or query", "ftp://localhost": "not an http", "8080": "the proxy itself"} {
		_, err := Config{Proxies: []Proxy{{Listen: "8080", Upstream: upstream}}}.Resolve()
		contains(t, err, want)
	}
}

// authority writes a certificate for loopback that is its own authority.
func authority(t *testing.T) TLS {
	dir := t.TempDir()
	public, private, _ := ed25519.GenerateKey(nil)
	cert := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(dir, kind)
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	file := write("CERTIFICATE", must(x509.CreateCertificate(nil, cert, cert, public, private)))
	return TLS{Cert: file, CA: file, Key: write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))}
}

func TestMutualTLSOnLoopback(t *testing.T) {
	t.Parallel()
	ours, theirs := authority(t), authority(t)
	theirs.CA = ours.CA // it trusts us, and only our check of it is left
	s := newService(t)
	a := newNode(t, "a", to(s))
	a.config.TLS, a.config.Manage = ours, "0"
	a.start()
	b, stranger, plain := newNode(t, "b", to(s), a), newNode(t, "stranger", to(s), a), newNode(t, "plain", to(s), a)
	b.config.TLS, stranger.config.TLS = ours, theirs
	stranger.start()
	plain.start()
	b.start().until("it is admitted", func(s Status) bool { return s.Ready })

	g := a.inForce(must(NewClient(a.Endpoint(), ours)).Install(t.Context(), Spec{Component: "ring"}))
	contains(t, g.Scopes[0].Members, "[a b]")
	ok(t, b.call("/"))
	_, err := must(NewClient(a.Endpoint(), ours)).Install(t.Context(), Spec{Component: "replicas", Command: []string{"true"}})
	contains(t, err, "never over TCP")
	for _, files := range []TLS{theirs, {}} {
		if _, err := must(NewClient(a.Endpoint(), files)).Status(t.Context()); err == nil {
			t.Error("a client without our certificate got the status")
		}
	}
	time.Sleep(moment)
	if len(must(a.Status()).Peers) != 1 || must(stranger.Status()).Ready || must(plain.Status()).Ready {
		t.Error("a sidecar without our certificate has joined")
	}
}

func TestManagementOverPlainTCP(t *testing.T) {
	t.Parallel()
	a := newNode(t, "a", to(newService(t)))
	a.config.Manage = "0"
	contains(t, must(must(NewClient(a.start().Endpoint(), TLS{})).Status(t.Context())).Name, "a")
	req := must(http.NewRequest(http.MethodPost, "http://"+a.Endpoint()+"/v1/status", strings.NewReader("{}")))
	req.Header.Set("Origin", "null")
	res := must(http.DefaultClient.Do(req)) //nolint:bodyclose // it is, below
	defer res.Body.Close()
	contains(t, res.Status, "403")
}

func TestItsFilesArePrivate(t *testing.T) {
	t.Parallel()
	a := newNode(t, "a", to(newService(t)))
	a.config.StateDir = filepath.Join(a.config.StateDir, "new")
	a.start().install(Spec{Component: "log"})
	for name, want := range map[string]fs.FileMode{".": 0o700, socketFile: 0o600, "state.json": 0o600, "lock": 0o600} {
		if got := must(os.Stat(filepath.Join(a.config.StateDir, name))).Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
	_, err := Start(a.config)
	contains(t, err, "another sidecar is running")
	a.Close()
	must(0, os.Chmod(a.config.StateDir, 0o777))
	_, err = Start(a.config)
	contains(t, err, "other users can write")
}

func TestTheStateFile(t *testing.T) {
	t.Parallel()
	a := newNode(t, "a", []Proxy{named("db", newService(t))})
	path, sample := filepath.Join(a.config.StateDir, "state.json"), must(os.ReadFile("testdata/state-v1.json"))
	for text, want := range map[string]string{string(sample[:50]): "unexpected EOF", `{"chaos_guard_state":2}`: "it has version 2"} {
		must(0, os.WriteFile(path, []byte(text), 0o600))
		_, err := Start(a.config)
		contains(t, err, want)
		if string(must(os.ReadFile(path))) != text {
			t.Error("a file that was refused has been overwritten")
		}
	}
	must(0, os.WriteFile(path, sample, 0o600))
	contains(t, a.start().group("ring").Acquire, "POST /x")
}

func TestATildeIsNotTakenForAFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "guard.yaml")
	must(0, os.WriteFile(path, []byte("state-dir: ~/guard"), 0o600))
	_, err := LoadConfig(path)
	contains(t, err, "write the path in full")
}

package mdmc

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The release 177fdbc wrote testdata/release-1, and was killed with a call in flight.
func TestAFolderOfTheFirstReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	must(0, os.CopyFS(dir, os.DirFS("testdata/release-1")))
	stored := func() (fields map[string]json.RawMessage) {
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "state.json"))), &fields))
		return fields
	}
	before := stored()
	b := &node{t: t, config: Config{
		Name: "b", StateDir: dir, PeerListen: "17002", Log: slog.New(slog.DiscardHandler),
		Proxies: []Proxy{{Listen: "0", Upstream: newService(t).URL, Target: "shop", Labels: map[string]string{"kind": "shop"}}},
		Listen:  func(string) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") },
		Dial:    func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed },
	}}
	b.start().isPending("lock", "b: it ")
	status := must(b.Status())
	contains(t, []any{status.Peers[0].Name, status.Peers[0].EarlierRelease, len(status.Groups), b.group("lock").Component}, "[a true 2 dining]")
	contains(t, b.group("lock").Blocked, "it was killed")

	eventually(t, "it has saved its state", func() bool { return string(stored()["incarnation"]) != string(before["incarnation"]) })
	after := stored()
	after["incarnation"] = before["incarnation"]
	if diff := cmp.Diff(before, after); diff != "" {
		t.Error(diff)
	}
}

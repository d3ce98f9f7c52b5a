package mdmc

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestExpenseFollowsHowOftenTheStateChanges(t *testing.T) {
	t.Parallel()
	var version, step atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version": %d}`, version.Add(step.Load()))
	}))
	t.Cleanup(server.Close)
	a := newNode(t, "a", []Proxy{{Listen: "0", Upstream: server.URL, Target: "db", State: "/", Poll: 2 * time.Millisecond}}).start()
	a.install(Spec{Component: "log", Template: "state.version > 0"})
	a.install(Spec{Component: "expense:100ms"})
	a.shows("expense", "^every 80ms, within 100ms")
	step.Store(1)
	a.shows("expense", "^every 2ms") // it would not, if the steady timer saw the changes first
	a.findsRelevant("log", "db")

	a.inForce(a.Remove(within(t, patience), "expense"))
	step.Store(-1)
	a.findsRelevant("log")
}

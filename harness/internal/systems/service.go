package systems

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/impl/locks"
)

// service is a real lock service: strict, since that is what its users assume.
func service(entry names.Entry, dial func(locks.Config) (locks.Client, error)) trial.System {
	return trial.System{
		Entry: entry, Topology: "clique", Exclusion: history.Strict, Lease: 2 * time.Second,
		Adjust: checkLease,
		Connect: func(site trial.Site) (func(*trial.Member) error, error) {
			client, err := dial(locks.Config{Servers: site.Servers, Locks: site.Resources(site.Self), Lease: site.Plan.Lease, Latency: *site.Plan.Latency})
			// A restarted node must get hungry even if the service is down.
			if err == nil && !site.Restarted {
				awaitService(site, client)
			}
			return func(m *trial.Member) error {
				c, err := m.Node.Program().Add("lock", 0)
				if err == nil {
					locks.Serve(c, m.Port, m.Loop, client)
				}
				return err
			}, err
		},
	}
}

// checkLease refuses a lease that a careful client could never be sure of.
func checkLease(t *trial.Trial) error {
	if least := max(100*time.Millisecond, 20**t.Plan.Latency); t.Plan.Lease < least {
		return t.Plan.Blame("lease", fmt.Errorf("%v is too short to renew; give at least %v", t.Plan.Lease, least))
	}
	return nil
}

// awaitService leaves it to the harness to give up.
func awaitService(site trial.Site, client locks.Client) {
	site.Await(site.System.Name + " had not answered it")
	for err := client.Ping(context.Background()); err != nil; err = client.Ping(context.Background()) {
		site.Await(fmt.Sprintf("%s still refused it (%v)", site.System.Name, err))
		time.Sleep(20 * time.Millisecond)
	}
}

// words splits a built-in command, in which no word holds a space.
func words(lines ...string) []string { return strings.Fields(strings.Join(lines, " ")) }

func install(debian, homebrew string) string {
	return fmt.Sprintf("install it with `apt-get install %s` or `brew install %s`", debian, homebrew)
}

package systems

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/locks"
)

const rejoinRole = "etcd-rejoin"

var etcdMembers = []string{"etcd1", "etcd2", "etcd3"}

func etcd() trial.System {
	s := service(names.Entry{Name: "etcd", About: "three etcd members, and the official client's Mutex"}, locks.Etcd)
	s.Fences = true
	s.Roles = []proc.Role{{Name: rejoinRole, Main: func() error {
		return locks.RejoinEtcd(context.Background(), os.Args[3:], os.Args[2])
	}}}
	s.For = func(s trial.System, _ plan.Plan) trial.System {
		for _, name := range etcdMembers {
			s.Servers = append(s.Servers, etcdMember(name))
		}
		return s
	}
	s.Adjust = func(t *trial.Trial) error {
		if t.Plan.Lease%time.Second != 0 {
			return t.Plan.Blame("lease", fmt.Errorf("etcd's leases are whole seconds, and %v is not", t.Plan.Lease))
		}
		return checkLease(t)
	}
	return s
}

func etcdMember(name string) trial.Server {
	peerURL := func(name string) string { return "http://127.0.0.1:" + trial.PlacePeer(name) }
	var cluster, others []string
	for _, member := range etcdMembers {
		if cluster = append(cluster, member+"="+peerURL(member)); member != name {
			others = append(others, "127.0.0.1:"+trial.PlacePortOf(member))
		}
	}
	command := words("etcd --name {name} --data-dir {dir}",
		"--listen-client-urls http://127.0.0.1:{port} --advertise-client-urls http://127.0.0.1:{port}",
		"--listen-peer-urls http://127.0.0.1:{peer-port} --initial-advertise-peer-urls", peerURL(name),
		"--initial-cluster", strings.Join(cluster, ","),
		// etcd lengthens any lease to 1.5 election timeouts, so its default would not allow 1 s.
		"--heartbeat-interval 50 --election-timeout 500",
		// The default only from 3.5. Without it a member that was cut off can spoil elections for seconds after the heal.
		"--pre-vote",
		// Otherwise a member can be replaced only when all have been connected for 5 s.
		"--strict-reconfig-check=false")
	return trial.Server{
		Server: plan.Server{Name: name, Command: command},
		Wiped: &plan.Server{
			Setup:   proc.SelfWords(rejoinRole, append([]string{peerURL(name)}, others...)...),
			Command: slices.Concat(command, words("--initial-cluster-state existing")),
		},
		Version: words("etcd --version"), Install: install("etcd-server", "etcd"),
	}
}

package systems

import (
	"fmt"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
	"github.com/dining-chaos/chaos/impl/locks"
)

func redis() trial.System {
	s := service(names.Entry{Name: "redis", About: "one Redis server, and redsync's lock"}, locks.Redis)
	s.Servers = []trial.Server{redisServer("redis")}
	return s
}

func redlock() trial.System {
	s := service(names.Entry{Name: "redlock", About: "five Redis servers, and redsync's Redlock"}, locks.Redis)
	for i := range 5 {
		s.Servers = append(s.Servers, redisServer(fmt.Sprint("redis", i+1)))
	}
	return s
}

// redisServer writes each change before it answers. It needs no fsync, since SIGKILL spares what the kernel has.
func redisServer(name string) trial.Server {
	command := words("redis-server --bind 127.0.0.1 --port {port} --dir {dir} --appendonly yes --appendfsync no --save")
	return trial.Server{
		Server:  plan.Server{Name: name, Command: append(command, "")},
		Version: words("redis-server --version"), Install: install("redis-server", "redis"),
	}
}

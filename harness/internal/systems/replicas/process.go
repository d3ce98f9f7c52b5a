package replicas

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/dining-chaos/chaos/harness/internal/proc"
	"github.com/dining-chaos/chaos/impl/host"
	"github.com/dining-chaos/chaos/impl/pool"
)

// longestCall only frees a connection. The caller gives up much sooner.
const longestCall = 10 * time.Second

// serverRole is a server's process, which answers every call.
var serverRole = proc.NewRole("replica", func() error {
	return http.ListenAndServe(net.JoinHostPort("127.0.0.1", os.Args[2]), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
})

// process is a live server.
type process struct {
	loop   *host.Loop
	client *http.Client
	addr   string
	kill   context.CancelFunc
}

func processes(loop *host.Loop) launcher {
	client := &http.Client{Transport: &http.Transport{}, Timeout: longestCall}
	command := pool.Command{SameGroup: true, New: func(port string) (*exec.Cmd, error) {
		cmd, err := serverRole.Command(port)
		if err == nil {
			cmd.Stderr = os.Stderr
		}
		return cmd, err
	}}
	return func(up, ended func()) server {
		ctx, kill := context.WithCancel(context.Background())
		p := &process{loop: loop, client: client, kill: kill}
		loop.Go(func(running context.Context) {
			defer context.AfterFunc(running, kill)()
			cause := command.Serve(ctx, func(addr string) {
				_ = loop.Do(func() {
					p.addr = addr
					up()
				})
			})
			if ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "a server is lost:", cause)
			}
			_ = loop.Do(ended)
		})
		return p
	}
}

func (p *process) stop() { p.kill() }

func (p *process) call(answer func(bool)) {
	url := "http://" + p.addr
	p.loop.Go(func(context.Context) {
		resp, err := p.client.Get(url)
		served := err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusNoContent
		_ = p.loop.Do(func() { answer(served) })
	})
}

package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// guardShell runs the console blocks of a page in one shell. What each command
// prints must have the lines shown after it, in order. Ports from 7000 to 8999
// are replaced by free ones. A YAML block is first saved under the name that the page asks for.
func guardShell(t *testing.T, page string) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "ps", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	const mark = "\x1e"
	var script strings.Builder
	var steps [][]string
	page = withFreePorts(t, string(text))
	for _, file := range regexp.MustCompile("(?s)Save this as `(.*?)`.*?```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		fmt.Fprintf(&script, "cat > %s <<'END'\n%sEND\n", file[1], file[2])
	}
	for _, block := range regexp.MustCompile("(?s)```console\n\\$ (.*?)\n```").FindAllStringSubmatch(page, -1) {
		for step := range strings.SplitSeq(block[1], "\n$ ") {
			steps = append(steps, strings.Split(step, "\n"))
			fmt.Fprintf(&script, "%s\nprintf '%s'\n", steps[len(steps)-1][0], mark)
		}
	}
	outputs := strings.Split(runShell(t, script.String()), mark)
	if len(steps) == 0 || len(outputs) <= len(steps) {
		t.Fatalf("%d of %d commands finished: %q", len(outputs)-1, len(steps), outputs)
	}
	for i, step := range steps {
		rest := withoutTimes(outputs[i])
		for _, line := range step[1:] {
			var found bool
			if _, rest, found = strings.Cut(rest, withoutTimes(line)); !found {
				t.Fatalf("$ %s\n%s\nlacks %q", step[0], outputs[i], line)
			}
		}
	}
}

// withoutTimes drops from a status the holder's times, and the width of their column.
func withoutTimes(text string) string {
	return regexp.MustCompile(`SINCE +|\d\d:\d\d:\d\d \(.*?\) +|free in \S+`).ReplaceAllString(text, "")
}

// portsTried counts the ports that the tests of this process have taken or passed over.
var portsTried atomic.Int64

// freePort lies below the range from which the system hands out ports, so no other test is given it before its server starts.
func freePort(t *testing.T) string {
	const first, count = 20000, 12000
	for range count {
		port := fmt.Sprint(first + (100*int64(os.Getpid())+portsTried.Add(1))%count)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

func withFreePorts(t *testing.T, text string) string {
	ports := map[string]string{}
	return regexp.MustCompile(`\b[78]\d{3}\b`).ReplaceAllStringFunc(text, func(port string) string {
		if ports[port] == "" {
			ports[port] = freePort(t)
		}
		return ports[port]
	})
}

func runShell(t *testing.T, script string) string {
	dir, err := os.MkdirTemp("/tmp", "guard") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script)
	shell.Dir, shell.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+dir, "no_proxy=*")
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	output, _ := shell.CombinedOutput() // the steps' output says more than the last exit code
	if shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
	}
	return string(output)
}

func TestGuardTutorial(t *testing.T) { guardShell(t, "../../docs/sidecar/README.md") }
func TestGuardManual(t *testing.T)   { guardShell(t, "../../docs/sidecar/operating.md") }
func TestGuardCommands(t *testing.T) { guardShell(t, "testdata/guard.md") }

package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/harness/internal/locks/locktest"
)

// followPage runs the console blocks of a page in one shell. What each command prints must have the lines shown after it, in order,
// once stable has taken from both what varies. Ports from 7000 to 8999 are replaced by free ones.
// A YAML block is first saved under the name that the page asks for.
func followPage(t *testing.T, page string, stable func(string) string) {
	for _, program := range []string{"bash", "curl", "ps", "python3"} {
		needs(t, program)
	}
	const mark = "\x1e"
	var script strings.Builder
	var steps [][]string
	page = withFreePorts(t, page)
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
		rest := stable(outputs[i])
		for _, line := range step[1:] {
			if line == "..." {
				continue
			}
			_, after, found := strings.Cut(rest, stable(line))
			if !found {
				t.Fatalf("$ %s\n%s\nlacks %q", step[0], outputs[i], line)
			}
			rest = after
		}
	}
}

// withoutTimes drops from a status the holder's times, and the width of their column.
func withoutTimes(text string) string {
	return regexp.MustCompile(`SINCE +|\d\d:\d\d:\d\d \(.*?\) +|free in \S+`).ReplaceAllString(text, "")
}

// withoutFigures keeps the words of a table, and where it has a figure.
func withoutFigures(text string) string {
	text = regexp.MustCompile(`[\d.]+`).ReplaceAllString(text, "0")
	return regexp.MustCompile(`[ ─]+`).ReplaceAllString(text, " ")
}

func withFreePorts(t *testing.T, text string) string {
	ports := map[string]string{}
	return regexp.MustCompile(`\b[78]\d{3}\b`).ReplaceAllStringFunc(text, func(port string) string {
		if ports[port] == "" {
			ports[port] = locktest.FreePort(t)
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

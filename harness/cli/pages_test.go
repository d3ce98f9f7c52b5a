package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests follow the manual.

const (
	repository = "../../"
	readme     = repository + "README.md"
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// fromPage returns the groups of each match of the pattern in a page under docs.
func fromPage(t *testing.T, name, pattern string) [][]string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a program of its own")
	}
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(readPage(t, repository+"docs/"+name), -1)
	if matches == nil {
		t.Fatalf("%s has no %s", name, pattern)
	}
	return matches
}

// The README's audit and comparison are those of the readers' pages, and so are run once.
func TestTheFirstPages(t *testing.T) {
	t.Parallel()
	doors := regexp.MustCompile("(?s)```console\n.*?```").FindAllString(readPage(t, readme), -1)
	if len(doors) != 3 {
		t.Fatalf("the README has %d blocks of commands with their output", len(doors))
	}
	research := readPage(t, repository+"docs/research/README.md")
	if !strings.Contains(readPage(t, repository+"docs/testing/README.md"), doors[0]) || !strings.Contains(research, doors[1]) {
		t.Error("the README shows another audit or comparison than the page that it leads to")
	}
	sideBySide(t, 5, map[string]func(*testing.T){
		"first command": func(t *testing.T) {
			flags := fromPage(t, "../README.md", `(?m)^go run \./cmd/chaos run (.*?) +#`)[0][1]
			r := runLive(t, strings.Fields(flags)...)
			// On a busy machine the detectors may not settle, which is unknown.
			if r.code != exitPass && r.code != exitUnknown {
				t.Fatal(r.text)
			}
			r.want(r.code, `exclusion +pass`, `crash +at .*\(holding\): killed it`)
		},
		"one sidecar": func(t *testing.T) {
			const started = "&\n$ until chaos guard status | grep -q 'is in force'; do sleep 0.1; done\n"
			followPage(t, strings.NewReplacer("&\n", started, "\n```", "\n$ kill $(jobs -p); wait\n```").Replace(doors[2]), withoutTimes)
		},
		"researcher": func(t *testing.T) {
			if testing.Short() {
				t.Skip("its simulations are sequential code")
			}
			followPage(t, research, withoutFigures)
		},
		"operator":       func(t *testing.T) { followPage(t, readPage(t, repository+"docs/sidecar/README.md"), withoutTimes) },
		"guard commands": func(t *testing.T) { followPage(t, readPage(t, "testdata/guard.md"), withoutTimes) },
	})
}

func TestStrategiesPage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := filepath.Join(dir, "main.go")
	if err := os.WriteFile(source, []byte(fromPage(t, "research/README.md", "(?s)```go\n(.*?)```")[0][1]), 0o666); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(fromPage(t, "research/README.md", `(?m)^go run \. (.*)$`)[0][1])
	out, err := exec.Command("go", append([]string{"run", source}, append(args, "--out", filepath.Join(dir, "out"))...)...).CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^halfway +10 pass `).Match(out) {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestSystemsPage(t *testing.T) {
	t.Parallel()
	commands := fromPage(t, "research/systems.md", `(?m)^(?:\./|bin/)((?:rival|lease) .*?) +# (?:passes|fails (\w+))`)
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-C", "../../docs/examples/rival", "-ldflags=-s -w", "-o", dir, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, c := range commands {
		words := strings.Fields(c[1])
		run := exec.Command("./"+words[0], append(words[1:], "--seed", "1")...)
		run.Dir = dir
		out, err := run.CombinedOutput()
		if fails := c[2]; fails == "" && err != nil || fails != "" && (exitCode(err) != 1 || !strings.Contains(string(out), "failed "+fails)) {
			t.Errorf("%s: %v\n%s", c[0], err, out)
		}
	}
}

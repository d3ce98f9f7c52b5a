package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests follow the pages that tell users how to build a chaos of their own.

// fromPage returns the groups of each match of the pattern in a page under docs.
func fromPage(t *testing.T, name, pattern string) [][]string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a program of its own")
	}
	page, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1)
	if matches == nil {
		t.Fatalf("%s has no %s", name, pattern)
	}
	return matches
}

func TestStrategiesPage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := filepath.Join(dir, "main.go")
	if err := os.WriteFile(source, []byte(fromPage(t, "research/strategies.md", "(?s)```go\n(.*?)```")[0][1]), 0o666); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(fromPage(t, "research/strategies.md", `(?m)^go run \. (.*)$`)[0][1])
	out, err := exec.Command("go", append([]string{"run", source}, append(args, "--out", filepath.Join(dir, "out"))...)...).CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?m)^halfway +10 pass `).Match(out) {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestSystemsPage(t *testing.T) {
	t.Parallel()
	commands := fromPage(t, "research/systems.md", `(?m)^(?:\./|bin/)((?:rival|lease) .*?) +# (?:passes|fails (\w+))`)
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-C", "../../docs/examples/rival", "-o", dir, "./...").CombinedOutput(); err != nil {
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

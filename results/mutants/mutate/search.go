package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// protocol is a package under impl/internal, and the system whose search runs it.
type protocol struct{ name, system string }

// The packages services and locktest never run in the simulator.
var packages = []protocol{
	{"dining", "dining"}, {"detector", "dining"}, {"link", "dining"}, {"ring", "ring"},
	{"swap", "dining"}, {"monitor", "dining"}, {"prefer", "dining"},
	{"election", "election"}, {"replicas", "replicas"}, {"expense", "expense"},
}

// fate is what became of a change.
type fate string

const (
	failed    fate = "a check failed"
	stuck     fate = "the search crashed or hung"
	undecided fate = "most runs were unknown"
	unreached fate = "never reached"
	survived  fate = "survived"
)

type outcome struct {
	change
	fate   fate
	runs   int
	tested bool // the search missed it, and the package's own tests fail
}

func (o outcome) missed() bool { return o.fate == unreached || o.fate == survived }

// searcher runs the programs that build made.
type searcher struct{ dir string }

// runs is the length of each search. It takes a quarter of the processor time that a program is allowed.
const runs = 1000

// run starts a program with one change on, or none if number is negative.
func (s searcher) run(number int, program string, args ...string) (code int, stdout []byte, stderr string, _ error) {
	cmd := exec.Command(filepath.Join(s.dir, program), args...)
	var errOut bytes.Buffer
	cmd.Env, cmd.Dir, cmd.Stderr = append(os.Environ(), fmt.Sprint("CHANGE=", number)), s.dir, &errOut
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return 0, nil, "", err
	}
	return cmd.ProcessState.ExitCode(), stdout, errOut.String(), nil
}

func (s searcher) search(number int, system string) (_ fate, took int, _ error) {
	out := filepath.Join(s.dir, "run")
	defer os.RemoveAll(out)
	code, stdout, stderr, err := s.run(number, "chaos", "explore", "--system", system, "--seed", "1", "--runs", fmt.Sprint(runs),
		"--shrink-time", "1ms", "--json", "--out", out)
	var found struct{ Runs int }
	switch {
	case err != nil:
		return "", 0, err
	case strings.Contains(stderr, stuckMark) || code > 2 && strings.Contains(stderr, reachedMark):
		return stuck, 0, nil
	case json.Unmarshal(stdout, &found) != nil:
		return "", 0, fmt.Errorf("the search exited with %d: %s", code, stderr)
	case code == 1:
		return failed, found.Runs, nil
	case code == 2:
		return undecided, found.Runs, nil
	case !strings.Contains(stderr, reachedMark):
		return unreached, found.Runs, nil
	}
	return survived, found.Runs, nil
}

func (s searcher) testsFail(number int, pkg string) (bool, error) {
	if _, err := os.Stat(filepath.Join(s.dir, pkg+".test")); err != nil {
		return false, nil //nolint:nilerr // the package has no tests
	}
	code, _, _, err := s.run(number, pkg+".test", "-test.failfast")
	return code != 0, err
}

// checkUnchanged makes sure that what is caught later is caught for its change.
func (s searcher) checkUnchanged(used []protocol) error {
	searched := map[string]bool{}
	for _, p := range used {
		if fail, err := s.testsFail(-1, p.name); fail || err != nil {
			return errors.Join(fmt.Errorf("with no change, the tests of %s fail", p.name), err)
		}
		if searched[p.system] {
			continue
		}
		searched[p.system] = true
		if fate, _, err := s.search(-1, p.system); err != nil || fate != unreached {
			return errors.Join(fmt.Errorf("with no change to %s, %s", p.system, fate), err)
		}
	}
	return nil
}

func (s searcher) try(number int, c change, p protocol) (o outcome, err error) {
	o.change = c
	if o.fate, o.runs, err = s.search(number, p.system); err == nil && o.missed() {
		o.tested, err = s.testsFail(number, p.name)
	}
	return o, err
}

package live_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
)

func TestDaemons(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	const (
		sound   = `program: [python3, testdata/daemon.py, "{shared}/lock", "{port}"]; `
		broken  = `program: [python3, testdata/daemon.py, "{dir}/lock", "{port}"]; `
		lines   = "leads: became leader; stops: stopped leading; "
		probe   = `probe: "http://{host}:{port}/"; `
		rolling = "faults: [{kind: rolling, at: 100ms}]"
		// These two always say that they lead.
		servers = `wrap: true; program: [flock, "{dir}/lock"]; servers:; ` +
			`- {name: [a, b], command: [python3, testdata/daemon.py, "{dir}/lock", "{port}"], leader: ["true"]}; `
		terminated = "wrap: true; faults: [{kind: terminate, target: eater, at: 100ms}]; "
		// n1 leads, and exits as it is resumed.
		quits = `program: [python3, -c, "import signal, time\nsignal.signal(signal.SIGCONT, lambda *_: exit(1))\nprint('{name} leads')\ntime.sleep(600)"]; ` +
			`leads: ^n1 leads; stops: never; skip-check: [stops]; `
		shell = `program: [sh, -c, 'echo hello && exec sleep 600']; start-timeout: 4s; `
	)
	var running sync.WaitGroup
	for name, c := range map[string]struct{ plan, verdict, says string }{
		"lines":               {sound + lines + rolling, "pass", "could have been missed"},
		"two by their lines":  {broken + lines + "duration: 2s", "fail", "both led"},
		"a probe":             {sound + probe + rolling, "pass", "could have been missed"},
		"two by their probes": {broken + probe + "duration: 2s", "fail", "both led"},
		"a pause":             {sound + lines + "faults: [{kind: pause, target: leader, at: 100ms, for: 200ms}]", "pass", "in 1 term"},
		"a wrong stops":       {sound + "leads: became leader; stops: resigned", "refused", "stopped leading"},
		"a wrong leads":       {shell + lines, "refused", "no node had printed a line that matches"},
		"nobody answers":      {shell + `probe: "http://{host}:{port}/"; files: {port: "{port}"}`, "refused", "never been answered"},
		"one address for all": {sound + "probe: http://127.0.0.1:1/", "refused", "the same address"},
		"files and setup, and no word at SIGTERM": {
			`program: ["{dir}/run"]; files: {start: "#!/bin/sh\necho {name} leads && exec sleep 600"}; setup: [mv, "{dir}/start", "{dir}/run"]; ` +
				`ready: [test, -f, "{dir}/run"]; leads: ^n1 leads; stops: never`, "unknown", "stops unknown no line matched",
		},
		"it leads until it exits": {
			`program: [sh, -c, 'echo {name} leads && exec sleep 600']; leads: ^n1 leads; stops: never; skip-check: [stops]`, "pass", "in 1 term",
		},
		"its last line is another, and that check is skipped": {sound + "leads: became leader; stops: resigned; skip-check: [stops]", "pass", "in 1 term"},
		"it keeps exiting after a fault, ever more slowly": {
			`program: [sh, -c, 'echo {name} leads && echo >>{dir}/ran && case $(wc -l <{dir}/ran) in 1) exec sleep 600;;2) exit 1;;*) sleep 3 && exit 1;;esac']; ` +
				`leads: ^n1 leads; stops: never; skip-check: [stops]; faults: [{kind: restart, target: n0, at: 100ms, for: 100ms}]; patience: 4s`, "fail", "health fail",
		},
		"it exits after a fault": {quits + "faults: [{kind: pause, target: n1, at: 100ms, for: 200ms}]; patience: 4s", "pass", ""},
		"a peer that hangs up at once": {
			`program: [python3, testdata/peer.py, "{name}", "{port}", "{peer:n1}"]; latency: 1ms; skip-check: [stops]; ` + lines, "pass", "in 1 term",
		},
		"a peer that hangs up at once, under a fault": {
			`program: [python3, testdata/peer.py, "{name}", "{port}", "{peer:n1}"]; skip-check: [stops]; duration: 3s; ` + lines +
				"faults: [{kind: delay, target: n1, at: 100ms, for: 2s, delay: 1ms}]", "unknown", "give --network packets",
		},
		"a job that outlives its wrapper's lock":   {terminated + `grace: 3s; program: [flock, -o, "{dir}/lock"]`, "fail", "held the lock together"},
		"a job that keeps its dead wrapper's lock": {terminated + `grace: 200ms; program: [flock, "{dir}/lock"]`, "pass", ""},
		"two servers lead":                         {servers + "duration: 2s", "fail", "both said that they led"},
		"two servers, as agreed":                   {servers + "stale-leaders: true; duration: 2s", "pass", "as the plan expects"},
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				text := "nodes: 2; lease: none; stop-early: true; " + c.plan
				if !strings.Contains(text, "patience") {
					text += "; patience: 20s"
				}
				if !strings.Contains(text, "duration") {
					text += "; duration: 500ms"
				}
				verdict, says := outcomeOf(t, strings.ReplaceAll(text, "; ", "\n"))
				if verdict != c.verdict || !strings.Contains(says, c.says) {
					t.Errorf("got %s: %s\nwant %s: %s", verdict, says, c.verdict, c.says)
				}
			})
		})
	}
	running.Wait()
}

func outcomeOf(t *testing.T, text string) (verdict, says string) {
	p, err := plan.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if p, err = plan.Read(strings.NewReader(p.String())); err != nil { // as a run folder keeps it
		t.Fatal(err)
	}
	o, err := harness.Run(t.Context(), p, harness.Options{})
	if errors.Is(err, harness.ErrInput) {
		return "refused", err.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	for name, c := range o.Results.Checks {
		says += fmt.Sprintln(name, c.Status, c.Reason, c.Rows)
	}
	return string(o.Results.Verdict), says
}

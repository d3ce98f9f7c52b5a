package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

func guardStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show the peers and groups, who holds and awaits each lock, and what blocks it",
		Example: "  chaos guard status\n  chaos guard status --json", Args: cobra.NoArgs,
	}
	return a.manage(cmd, func(m *manager, c *mdmc.Client, _ []string) error {
		status, err := c.Status(cmd.Context())
		if err != nil {
			return err
		} else if m.json {
			return m.printJSON(status)
		}
		m.printStatus(status)
		return nil
	})
}

func (m *manager) printStatus(s mdmc.Status) {
	state := "ready"
	switch {
	case s.Leaving:
		state = "shutting down"
	case !s.Ready:
		state = "holding all calls until it hears from its peers"
	case slices.ContainsFunc(s.Groups, func(g mdmc.GroupStatus) bool { return len(g.Blocked) > 0 }):
		state = "a lock is BLOCKED"
	}
	m.printf("sidecar %s: %s; %s held\n", printable(s.Name), state, names.Count(s.Held, "call"))
	m.printBlocked(s.Blocked)
	if s.SaveError != "" {
		m.printf("  %-12s it goes on, but cannot save its state: %s\n", "NOT SAVED:", oneLine(s.SaveError))
	}
	if s.Unanswered != nil {
		m.printf("  %-12s no sidecar answers as %s, so locks go on without it: check peers\n", "note:", oneLine(commas(s.Unanswered)))
	}
	var peers, targets [][]string
	for _, p := range s.Peers {
		suspected := fmt.Sprint(p.Suspected)
		if p.Suspected {
			suspected += ", for " + roughly(p.SuspectedFor)
		}
		peers = append(peers, []string{p.Name, p.Address, suspected})
	}
	for _, t := range s.Targets {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
			labels = append(labels, key+"="+t.Labels[key])
		}
		targets = append(targets, []string{t.Name, commas(t.Users), commas(t.Beside), commas(labels)})
	}
	m.printColumns("\nPEER\tADDRESS\tSUSPECTED", peers)
	m.printColumns("\nTARGET\tUSERS\tBESIDE IT\tLABELS", targets)
	if len(s.Groups) == 0 {
		m.printf("\nnothing is installed\n")
	}
	for _, g := range s.Groups {
		m.printf("\n")
		m.printGroup(g)
		m.printActivity(g)
	}
}

func (m *manager) printGroup(g mdmc.GroupStatus) {
	state := g.Component + " is in force"
	switch {
	case g.Removed && g.InForce:
		state = "removed"
	case g.Removed:
		state = "not yet removed everywhere"
	case !g.InForce:
		state = g.Component + " is not yet in force"
	}
	m.printf("group %s: %s\n", printable(g.Name), printable(state))
	m.printBlocked(g.Blocked)
	mode := string(g.OnSuspect)
	if g.Endpoints != nil {
		mode = "" // leases decide
	}
	if g.Masked && g.OnSuspect == mdmc.Proceed {
		mode += ", but it is masked, so it waits"
	}
	unreached := commas(g.Unreached)
	if unreached != "" {
		unreached += "; a sidecar catches up when it is back"
	}
	for _, row := range [][2]string{
		{"not reached", unreached}, {"waiting for", strings.Join(g.Pending, "; ")}, {"template", g.Template}, {"note", g.Note},
		{"acquire", commas(g.Acquire)}, {"release", commas(g.Release)}, {"on suspect", mode},
		{"endpoints", commas(g.Endpoints)}, {"detector", g.Detector}, {"score", g.Score}, {"of", g.Of}, {"command", strings.Join(g.Command, " ")}, {"health", g.Health},
	} {
		if row[1] != "" {
			m.printf("  %-12s %s\n", row[0]+":", oneLine(row[1]))
		}
	}
	var scopes [][]string
	for _, sc := range g.Scopes {
		witness := ""
		if sc.Witness != nil {
			witness = fmt.Sprint(*sc.Witness)
		}
		scopes = append(scopes, []string{"  " + commas(sc.Targets), commas(sc.Members), commas(sc.Suspected), witness, sc.Detail})
	}
	m.printColumns("  SCOPE\tMEMBERS\tSUSPECTED\tWITNESS\tDETAIL", scopes)
}

func (m *manager) printBlocked(list []mdmc.Blockage) {
	for _, b := range list {
		m.printf("  %-12s %s, by %s: %s\n", "BLOCKED:", oneLine(b.What), oneLine(b.By), oneLine(b.Why))
		if b.FreeIn > 0 {
			m.printf("  %-12s it is free in %s\n", "", roughly(b.FreeIn))
		}
		if b.Command != "" {
			m.printf("  %-12s if %s: %s\n", "", oneLine(b.If), oneLine(b.Command))
		}
	}
}

func (m *manager) printActivity(g mdmc.GroupStatus) {
	var holders, waiters [][]string
	for _, h := range g.Holders {
		state := string(h.State)
		if h.FreeIn > 0 {
			state += ", free in " + roughly(h.FreeIn)
		}
		since := fmt.Sprintf("%s (%s)", h.Since.Local().Format(time.TimeOnly), roughly(h.For))
		holders = append(holders, []string{"  " + h.Sidecar, h.Target, h.Key, h.Client, h.Call, since, state})
	}
	for _, w := range g.Waiters {
		waiters = append(waiters, []string{"  " + w.Sidecar, w.Target, w.Key, w.Client, w.Call, roughly(w.For)})
	}
	m.printColumns("  HELD AT\tTARGET\tKEY\tCLIENT\tCALL\tSINCE\tSTATE", holders)
	m.printColumns("  WAITING AT\tTARGET\tKEY\tCLIENT\tCALL\tFOR", waiters)
	if g.Holding > len(holders) || g.Waiting > len(waiters) {
		m.printf("  these are the oldest of %s and %s\n", names.Count(g.Holding, "holder"), names.Count(g.Waiting, "waiting call"))
	}
}

func roughly(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

func (m *manager) printColumns(header string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	out := tabwriter.NewWriter(m.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, header)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	_ = out.Flush() // m.out keeps the error
}

func commas(list []string) string { return strings.Join(list, ", ") }

func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(printable(text))
}

package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/mdmc"
)

func guardStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show a sidecar's peers, targets, groups, scopes and witnesses",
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
	if !s.Ready {
		state = "holding all calls until it hears from its peers"
	}
	m.printf("sidecar %s: %s; %s held\n", printable(s.Name), state, names.Count(s.Held, "call"))
	var peers, targets [][]string
	for _, p := range s.Peers {
		peers = append(peers, []string{p.Name, p.Address, fmt.Sprint(p.Suspected)})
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
	mode := string(g.OnSuspect)
	if g.Masked && g.OnSuspect == mdmc.Proceed {
		mode += ", but it is masked, so it waits"
	}
	for _, row := range [][2]string{
		{"not reached", commas(g.Unreached)}, {"waiting for", strings.Join(g.Pending, "; ")}, {"template", g.Template}, {"note", g.Note},
		{"acquire", commas(g.Acquire)}, {"release", commas(g.Release)}, {"on suspect", mode},
		{"detector", g.Detector}, {"score", g.Score}, {"of", g.Of}, {"command", strings.Join(g.Command, " ")}, {"health", g.Health},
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

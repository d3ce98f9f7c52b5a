package cli

import (
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// inProcess runs a command that starts no process, and returns all that it printed.
func inProcess(t *testing.T, args ...string) (text string, code int) {
	t.Helper()
	var out strings.Builder
	code = execute(t.Context(), args, &out, &out)
	return out.String(), code
}

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

func TestHelpShowsEachFlagOnceAndThoseOfThePapersApart(t *testing.T) {
	ofDiners := regexp.MustCompile(`(?i)[^-]\b(diners?|meals?|thinking|hungry|eating|forks?)\b`)
	for _, cmd := range everyCommand((&app{}).root()) {
		help, _ := inProcess(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		plain, _, _ := strings.Cut(help, "of the papers:\n")
		for _, f := range visibleFlags(cmd) {
			line := regexp.MustCompile(`(?m)^ {2}(-\w,| {3}) --` + f.Name + ` `)
			if n := len(line.FindAllString(help, -1)); n != 1 {
				t.Errorf("%s shows --%s %d times", cmd.CommandPath(), f.Name, n)
			}
			if (f.Name == "lower" || f.Name == "mutant") && line.MatchString(plain) {
				t.Errorf("%s shows --%s among the plain flags", cmd.CommandPath(), f.Name)
			}
		}
		if cmd.Flags().Lookup("columns") == nil && ofDiners.MatchString(plain) { // a column is named meals
			t.Errorf("%s speaks of%s", cmd.CommandPath(), ofDiners.FindString(plain))
		}
	}
}

func TestAMistypedWordGetsOnlyANearSuggestion(t *testing.T) {
	for line, want := range map[string]string{
		"check --keys 3":         `unknown flag "--keys". See chaos check --help`,
		"run --nemsis crash":     `unknown flag "--nemsis"; did you mean "--nemesis"?`,
		"audit --nemsis crash":   `unknown flag "--nemsis". See`,
		"test":                   `unknown command "test". Valid: audit, check,`,
		"rnu --nemesis crash":    `unknown command "rnu"; did you mean "run"?`,
		"guard stauts":           `unknown command "stauts"; did you mean "status"?`,
		"run --system zookeeper": `unknown system "zookeeper". Valid:`,
		"run --nemesis flood":    `unknown nemesis "flood". Valid:`,
		"run --graph grid":       `did you mean "--topology"?`,
		"run -nodes 5":           `unknown flag "-nodes"; did you mean "--nodes"?`,
		"guard uninstall":        `did you mean "remove"?`,
		"table . --format tex":   `did you mean "latex"?`,
		"table --format latex":   "table needs an argument\nUsage:   chaos table DIR... [flags]\nExample: chaos table results/",
		"guard remove a b":       `remove cannot take "a b"`,
		"guard install":          "install needs an argument",
		"list lowr":              `unknown kind "lowr"; did you mean "lower"?`,
	} {
		if text, code := inProcess(t, strings.Fields(line)...); code != exitInput || !strings.Contains(text, want) {
			t.Errorf("chaos %s: exit code %d, %swant %s", line, code, text, want)
		}
	}
}

func TestARefusalForSizeOffersACommandOnlyForOneRun(t *testing.T) {
	for name, offers := range map[string]bool{"run": true, "compare": false} {
		text, code := inProcess(t, name, "--sim", "--duration", "20h")
		if code != exitInput || !strings.Contains(text, "smaller, with --duration") || strings.Contains(text, " run --") != offers {
			t.Errorf("%s exited with %d: %s", name, code, text)
		}
	}
}

func TestListTakesOneKind(t *testing.T) {
	if text, _ := inProcess(t, "list", "lower"); !regexp.MustCompile(`^(lower .*\n){6,}$`).MatchString(text) {
		t.Error(text)
	}
}

func TestEveryBuildHasAVersion(t *testing.T) {
	if text, _ := inProcess(t, "version"); !regexp.MustCompile(`^chaos version \d+\.\d+\.\d+\b`).MatchString(text) {
		t.Error(text)
	}
	const pseudo = "v0.0.0-20270102180000-86b4343abcde+dirty"
	for main, want := range map[debug.Module]string{
		{Path: module, Version: pseudo}:             " (commit 86b4343abcde+dirty)",
		{Path: module, Version: "(devel)"}:          "",
		{Path: "example.com/mine", Version: pseudo}: "",
	} {
		if got := commitOf(&debug.BuildInfo{Main: main}); got != want {
			t.Errorf("%v: %q, want %q", main, got, want)
		}
	}
}

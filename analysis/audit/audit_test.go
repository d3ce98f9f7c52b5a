package audit

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/analysis/table"
)

func sample(t *testing.T) (*Audit, string) {
	t.Helper()
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	a, err := Read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return a, string(text)
}

func TestVersion1OpensWhole(t *testing.T) {
	a, text := sample(t)
	var again strings.Builder
	if err := a.WriteJSON(&again); err != nil || again.String() != text {
		t.Errorf("%v\n%s", err, &again)
	}
	if got := a.Describe(); got != "a mutex; replaces a silent holder after 2.0s; renews; not fair; gives no fence" {
		t.Error(got)
	}
}

func TestADamagedAuditIsRefused(t *testing.T) {
	_, text := sample(t)
	for want, damaged := range map[string]string{
		"upgrade chaos":     strings.Replace(text, `"chaos_audit": 1`, `"chaos_audit": 2`, 1),
		"but the rows give": strings.Replace(text, `"verdict": "fail"`, `"verdict": "pass"`, 1),
		"a row's verdict":   strings.Replace(text, `"verdict": "skipped"`, `"verdict": "fine"`, 1),
		"not an audit":      text[:len(text)/2],
		"it has no":         `{"chaos_results": 1}`,
	} {
		if _, err := Read(strings.NewReader(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	a, _ := sample(t)
	const hostile = "=1|<script>x</script>\n# **y**\x1b[2J"
	a.Name, a.Notes = hostile, []string{hostile}
	for i := range a.Rows {
		r := &a.Rows[i]
		r.Title, r.Reason, r.Advice, r.Run = hostile, hostile, hostile, "javascript:"+hostile
	}
	var markdown, csv bytes.Buffer
	page, err := a.Page("report.html")
	if err != nil || a.WriteMarkdown(&markdown) != nil || SideBySide([]*Audit{a}).Write(&csv, table.Formats()[2]) != nil {
		t.Fatal(err)
	}
	for _, bad := range []string{"<script>", `href="javascript`, "\n# ", "\x1b", "1|"} {
		if strings.Contains(markdown.String(), bad) || bad != "1|" && bad != "\n# " && bytes.Contains(page, []byte(bad)) {
			t.Errorf("%q got through", bad)
		}
	}
	if strings.Contains(csv.String(), `"=1`) {
		t.Error("a spreadsheet would run the name")
	}
}

func TestAuditsSideBySideHaveEveryRow(t *testing.T) {
	whole, _ := sample(t)
	part := &Audit{Name: "part", Rows: whole.Rows[3:4]}
	got := SideBySide([]*Audit{part, whole})
	var text strings.Builder
	for _, row := range got.Rows {
		text.WriteString(strings.Join(row, "|") + "\n")
	}
	for _, want := range []string{"holder replaced after||2.0s\n", "no fault|not tried|survives\n", "server restarted|not tried|FAILS\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
}

func TestALockIsFairIfItServesInOrder(t *testing.T) {
	served := func(next func(grant int) history.Node) *bool {
		h := &history.History{Header: history.Header{Nodes: []string{"a", "b", "c"}, Edges: []history.Edge{{0, 1}, {0, 2}, {1, 2}}}}
		add := func(kind history.Kind, n history.Node) {
			h.Events = append(h.Events, history.Event{T: time.Duration(len(h.Events) + 1), Kind: kind, Node: n})
		}
		for n := range history.Node(3) {
			add(history.Hungry, n)
		}
		for grant := range 60 {
			add(history.Eat, next(grant))
			add(history.Exit, next(grant))
			add(history.Hungry, next(grant))
		}
		return IsFair(h)
	}
	if !*served(func(i int) history.Node { return history.Node(i % 3) }) || *served(func(i int) history.Node { return history.Node(i / 2 % 3) }) {
		t.Error("turns in order must be fair, and double turns not")
	}
}

func TestThePageLinksToEachFailureFromItsTop(t *testing.T) {
	a, _ := sample(t)
	page, err := a.Page("report.html")
	header, _, _ := strings.Cut(string(page), "</header>")
	if err != nil || !strings.Contains(header, `href="#server-restarted"`) || strings.Contains(header, `href="#no-fault"`) {
		t.Errorf("%v: %s", err, header)
	}
}

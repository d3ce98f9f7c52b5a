package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAVersion1PlanWithAProgramOpensWhole(t *testing.T) {
	const path = "testdata/v1-program.yaml"
	text, _ := os.ReadFile(path)
	p, err := Load(path)
	if err != nil || p.String() != string(text) || !slices.Equal(p.Program, []string{"python3", "my lock.py", "--retries", "010", ""}) {
		t.Errorf("it came back as\n%v%v", p, err)
	}
}

func TestAVersion1PlanWithAClusterOpensWhole(t *testing.T) {
	const path = "testdata/v1-cluster.yaml"
	text, _ := os.ReadFile(path)
	if p, err := Load(path); err != nil || p.String() != string(text) {
		t.Errorf("it came back as\n%v%v", p, err)
	}
}

func TestOneEntryStandsForEachOfItsNames(t *testing.T) {
	p, err := Read(strings.NewReader("servers:\r\n  - name: [a, b]\r\n    command: db\r\n    files:\r\n      myid: {number}\r\n      A.cfg: |\r\n        x=1\r\n        y=2\r\n"))
	if want := []File{{"myid", "{number}"}, {"A.cfg", "x=1\ny=2\n"}}; err != nil || len(p.Servers) != 2 || p.Servers[1].Name != "b" || !slices.Equal(p.Servers[1].Files, want) {
		t.Errorf("it read as %q, %v", p.Servers, err)
	}
}

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for _, command := range []string{
		`[db, --port, "{port}"]`,
		`[db, --port, {port}]`,
		`db  --port {port}`,
		"\n      - db\n      - --port\n      - {port}",
		">\n      db\n      --port {port}\n",
	} {
		p, err := Read(strings.NewReader("servers:\n  - name: db\n    command: " + command))
		if err != nil || !slices.Equal(p.Servers[0].Command, []string{"db", "--port", "{port}"}) {
			t.Errorf("%q read as %q, %v", command, p.Servers, err)
		}
	}
}

func TestBadCommandsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"sim: no\nprogram: sh -c 'a b'":      "line 2: program: no shell reads this line",
		"sim: no\nprogram:\u00a0sh":          "line 2 has a no-break space",
		"program: []":                        "line 1: program: the command is empty",
		"program: [a, b: c]":                 "put quotes around",
		"servers:\n  - name: db":             "line 2: a server needs `name` and `command`",
		"servers:\n  - name: db\n    cmd: a": `line 3: cmd: unknown key of a server "cmd"`,
		"servers: {name: db}":                "expected a list",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAProgramsWordsSurviveSaving(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", "~", "-", "a:", "a: b", "#", "1e3", "0x10", "no", "a\r\nb", "{port}"}))
		var p Plan
		p.SetProgram(append([]string{"sh"}, rapid.SliceOf(word).Draw(t, "words")...))
		if again, err := Read(strings.NewReader(p.String())); err != nil || !slices.Equal(again.Program, p.Program) {
			t.Errorf("%v came back as %q, %v", p, again.Program, err)
		}
	})
}

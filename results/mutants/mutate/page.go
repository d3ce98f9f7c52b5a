package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// note is a judgement of a change that the search misses.
type note struct{ label, why string }

// readNotes reads, by the name of the change, lines of a name, a label and a reason with tabs between them.
func readNotes(path string) (map[string]note, error) {
	text, err := os.ReadFile(path)
	notes := map[string]note{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			return nil, fmt.Errorf("%s: this line needs three fields: %s", path, line)
		}
		notes[fields[0]] = note{fields[1], fields[2]}
	}
	return notes, err
}

func printScore(possible int, outcomes []outcome) {
	fmt.Printf("The sample has %d of the %d possible changes.\n\n", len(outcomes), possible)
	fmt.Println("| Package | System | Changes | A check failed | Crashed or hung | Mostly unknown | Never reached | Survived | Missed, but the package's tests fail |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, p := range packages {
		printRow("`"+p.name+"`", "`"+p.system+"`", slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.pkg() != p.name }))
	}
	printRow("all", "", outcomes)
}

func printRow(name, system string, outcomes []outcome) {
	fates, tested := map[fate]int{}, 0
	for _, o := range outcomes {
		if fates[o.fate]++; o.tested {
			tested++
		}
	}
	fmt.Printf("| %s | %s | %d | %d | %d | %d | %d | %d | %d |\n",
		name, system, len(outcomes), fates[failed], fates[stuck], fates[undecided], fates[unreached], fates[survived], tested)
}

func printMissed(outcomes []outcome) error {
	notes, err := readNotes("notes.txt")
	if err != nil {
		return err
	}
	var rows, labels []string
	count := map[string]int{}
	for _, o := range outcomes {
		if !o.missed() {
			continue
		}
		n, tests := notes[o.name()], "pass"
		if o.tested {
			tests = "fail"
		}
		label := cmp.Or(n.label, "not judged")
		if count[label]++; count[label] == 1 {
			labels = append(labels, label)
		}
		rows = append(rows, fmt.Sprintf("| `%s`, `%s` | %s | %s | %s | %s | %s |", o.file, o.function, strings.ReplaceAll(o.what, "|", `\|`), o.fate, tests, label, n.why))
	}
	fmt.Print("\n| Label | Missed changes |\n|---|--:|\n")
	for _, label := range slices.Sorted(slices.Values(labels)) {
		fmt.Printf("| %s | %d |\n", label, count[label])
	}
	fmt.Print("\n| Where | Change | Search | Tests | Label | Why |\n|---|---|---|---|---|---|\n")
	fmt.Println(strings.Join(rows, "\n"))
	return nil
}

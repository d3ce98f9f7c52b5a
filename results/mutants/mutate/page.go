package main

import (
	"fmt"
	"slices"
)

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

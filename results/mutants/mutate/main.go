// Mutate makes one-line changes to the protocols under impl/internal, runs a default
// search on each, and prints the score in Markdown. It logs the fate of each change. Run it in its own folder.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

func main() {
	log.SetFlags(0)
	size := flag.Int("sample", 100, "how many of the changes to try")
	seed := flag.Uint64("seed", 2, "the seed of the sample")
	only := flag.String("only", "", "try only those of the sample whose names match this `regexp`")
	flag.Parse()
	if err := score(*size, *seed, *only); err != nil {
		log.Fatal(err)
	}
}

func score(size int, seed uint64, only string) error {
	root, err := filepath.Abs("../../..")
	if err != nil {
		return err
	}
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	all, err := allChanges(filepath.Join(root, "impl", "internal"))
	if err != nil {
		return err
	}
	list := slices.DeleteFunc(sample(all, size, seed), func(c change) bool { return !wanted.MatchString(c.name()) })
	outcomes, err := tryAll(root, list)
	if err != nil {
		return err
	}
	printScore(len(all), outcomes)
	return nil
}

func tryAll(root string, list []change) (outcomes []outcome, _ error) {
	dir, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := build(root, dir, list); err != nil {
		return nil, err
	}
	s, used := searcher{dir}, slices.DeleteFunc(slices.Clone(packages), func(p protocol) bool {
		return !slices.ContainsFunc(list, func(c change) bool { return c.pkg() == p.name })
	})
	if err := s.checkUnchanged(used); err != nil {
		return nil, err
	}
	for _, p := range used {
		for i, c := range list {
			if c.pkg() != p.name {
				continue
			}
			o, err := s.try(i, c, p)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name(), err)
			}
			log.Printf("%s: %s; runs %d, tests fail %t", c.name(), o.fate, o.runs, o.tested)
			outcomes = append(outcomes, o)
		}
	}
	return outcomes, nil
}

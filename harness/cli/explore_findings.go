package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/explore"
)

// finding is one group of the failures of a search that keeps going, and the shrunk run that stands for it.
type finding struct {
	shrunk
	Scenario string `json:"scenario"`
	Runs     int    `json:"runs"`
	// AlsoSeenIn lists the other scenarios in which runs of the group failed, and whose plans shrank to this one.
	AlsoSeenIn []string `json:"also_seen_in,omitempty"`

	failure *explore.Failure
	folder  *failureFolder
}

// findings saves the first failure of each group as it comes, each in a folder of its own.
type findings struct {
	root  *failureFolder
	made  bool // the root
	began time.Time
	list  []*finding // in the order of [explore.Tally.Failures]
}

func (fs *findings) folder(name string) (_ *failureFolder, err error) {
	if !fs.made {
		fs.root.path, err = harness.NewDir(fs.root.path)
		fs.made = err == nil
	}
	return &failureFolder{path: filepath.Join(fs.root.path, name)}, err
}

func (a *app) noteFinding(fs *findings, f *explore.Failure) error {
	folder, err := fs.folder(fmt.Sprint("finding-", len(fs.list)+1))
	if err != nil {
		return err
	}
	fs.list = append(fs.list, &finding{shrunk: shrunk{FoundAfter: time.Since(fs.began)}, Scenario: f.Scenario(), failure: f, folder: folder})
	fmt.Fprintf(a.errOut, "%s fails: %s; saved in %s\n", printable(f.Check), printable(f.Scenario()), printable(folder.path))
	return folder.save(f)
}

func (fs *findings) saveUnconfirmed(f *explore.Failure) error {
	folder, err := fs.folder(unconfirmedFolder)
	if err != nil {
		return err
	}
	return folder.save(f)
}

const unconfirmedFolder = "unconfirmed"

// shrinkAll shares the time for shrinking among the groups. A failure that needs none of its run's last faults may have been
// put down to one of them, so two groups are made one if their shrunk runs have the same check and scenario.
func (a *app) shrinkAll(ctx context.Context, fs *findings, groups []explore.Group, flags exploreFlags) (merged []*finding, _ error) {
	left, repeats := flags.shrink, flags.repeats
	flags.repeats = 0 // until it is known which runs are kept
	for i, f := range fs.list {
		began, seenIn := time.Now(), f.Scenario
		flags.shrink = max(left/time.Duration(len(fs.list)-i), time.Millisecond).Round(time.Millisecond)
		var err error
		if f.failure, err = a.shrink(ctx, f.failure, &f.shrunk, flags, f.folder); err != nil {
			return nil, err
		}
		left, f.Scenario, f.Runs = left-time.Since(began), f.failure.Scenario(), groups[i].Runs
		if same := slices.IndexFunc(merged, func(g *finding) bool { return g.Check == f.Check && g.Scenario == f.Scenario }); same < 0 {
			merged = append(merged, f)
		} else if err := os.RemoveAll(f.folder.path); err != nil {
			return nil, err
		} else {
			merged[same].Runs += f.Runs
			f = merged[same]
		}
		if seenIn != f.Scenario {
			f.AlsoSeenIn = append(f.AlsoSeenIn, seenIn)
		}
	}
	for _, f := range merged {
		var err error
		if f.failure, err = a.repeat(ctx, f.failure, &f.shrunk, repeats, f.folder); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(merged, func(f, g *finding) int { return cmp.Compare(g.Runs, f.Runs) })
	return merged, nil
}

func (a *app) showFindings(e exploration) {
	a.printf("\n%s failed, in %s.\n", names.Count(e.Failed, "run"), names.Count(len(e.Findings), "way"))
	if e.Interrupted {
		a.printf("The search was interrupted, so there may be more, and these may not be shrunk.\n")
	}
	for _, f := range e.Findings {
		a.printf("\n%s, in %s: %s\n%s\n", printable(f.Check), names.Count(f.Runs, "run"), printable(f.Scenario), printable(f.Reason))
		if f.AlsoSeenIn != nil {
			const most = 4
			seenIn := f.AlsoSeenIn
			if len(seenIn) > most {
				seenIn = append(slices.Clone(seenIn[:most-1]), names.Count(len(seenIn)-most+1, "other scenario"))
			}
			a.printf("Also seen in: %s\n", printable(strings.Join(seenIn, "; ")))
		}
		a.printf("Plan:    %s%s\n", size(f.failure.Outcome.Plan), f.again())
		a.showRepeat(f.Dir)
	}
}

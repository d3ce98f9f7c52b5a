package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/compare"
)

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	typedCommand = regexp.MustCompile(`(?m)^ *(?:chaos|go run \./cmd/chaos) (.*)$`)
	afterPrompt  = regexp.MustCompile(`(?m)^\$ chaos (.*)$`)
	// A command in a sentence is whole if it ends in a flag's value, and has no placeholder in capitals.
	inSentence       = regexp.MustCompile("`chaos ([^`A-Z…]* --[^`A-Z…]* [^`A-Z… -][^`A-Z… ]*)`")
	notOnThisMachine = regexp.MustCompile(`cannot run "|Linux`)
	shellWord        = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s;])+|;`)
)

// TestEveryCommandThatWeShowIsAccepted takes those of the manual and of --help, in a folder that has the files they name.
func TestEveryCommandThatWeShowIsAccepted(t *testing.T) {
	shown := map[string]string{} // from each command to where it is
	collect := func(where, text string, pattern *regexp.Regexp) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			shown[match[1]] = where
		}
	}
	pages, _ := filepath.Glob(repository + "docs/*/*.md")
	for _, path := range append(pages, readme) {
		page := readPage(t, path)
		collect(path, page, inSentence)
		collect(path, page, afterPrompt)
		for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			collect(path, strings.ReplaceAll(block[1], "\\\n", " "), typedCommand)
		}
	}
	for _, cmd := range everyCommand((&app{}).root()) {
		collect(cmd.CommandPath()+" --help", cmd.Example, typedCommand)
	}
	if len(shown) < 100 {
		t.Fatalf("found only %d commands", len(shown))
	}
	enterReadersFolder(t)
	for line, where := range shown {
		err := accept(shellWords(line))
		if err != nil && !notOnThisMachine.MatchString(err.Error()) {
			t.Errorf("%s: chaos %s: %v", where, line, err)
		}
	}
	for _, wrong := range []string{"rnu", "run --nodez 3", "run --nemesis kill", "explore --plan gone.yaml", "compare --lower random,best", "guard status --all"} {
		if accept(shellWords(wrong)) == nil {
			t.Errorf("chaos %s was accepted", wrong)
		}
	}
}

// enterReadersFolder has the examples, both here and as in a checkout, a starter, and an earlier run.
func enterReadersFolder(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.CopyFS(dir, os.DirFS(examples)), os.CopyFS(filepath.Join(dir, "docs/examples"), os.DirFS(examples))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for _, line := range []string{"run --sim --duration 100ms", "new python mylock"} {
		if text, code := inProcess(t, strings.Fields(line)...); code != exitPass {
			t.Fatal(text)
		}
	}
}

// shellWords stops at a comment, a redirection or the next command.
func shellWords(line string) (words []string) {
	for _, word := range shellWord.FindAllString(line, -1) {
		if slices.Contains([]string{"#", ">", "2>", "|", "&", "&&", ";"}, word) {
			break
		}
		words = append(words, strings.Trim(word, `'"`))
	}
	return words
}

// accept takes a command as far as the real one goes before it starts anything.
func accept(args []string) error {
	root := (&app{out: &stickyWriter{w: io.Discard}, errOut: io.Discard}).root()
	for _, cmd := range everyCommand(root) {
		if cmd.HasParent() && !cmd.HasSubCommands() {
			cmd.RunE = resolveOnly
		}
	}
	root.SetArgs(args)
	return root.Execute()
}

func resolveOnly(cmd *cobra.Command, args []string) error {
	nodes := cmd.Flags().Lookup("nodes")
	if nodes == nil {
		return nil
	}
	settings := nodes.Value.(*settingFlag).flags
	switch cmd.Name() {
	case "compare":
		spec, err := (&compareFlags{settings: settings, seeds: 1}).spec(cmd, args)
		if err == nil {
			_, err = compare.New(spec)
		}
		return err
	case "verify":
		if err := fitToSearch(settings.given); err != nil {
			return err
		}
	}
	p, err := settings.plan(cmd, args)
	if err != nil {
		return err
	}
	_, err = harness.Resolve(p)
	if err != nil && cmd.Name() == "explore" { // a search is simulated if it can be
		p.Sim = true
		if _, err := harness.Resolve(p); err == nil {
			return nil
		}
	}
	return err
}

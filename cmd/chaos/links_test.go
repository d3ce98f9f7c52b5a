package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	relativeLink = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	docsPath     = regexp.MustCompile(`(?:^|[^\w/]|\.\./)(docs/[\w/-]+\.\w+(?:#[\w-]+)?)`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range filesEndingIn(t, ".md") {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
			target := path.Join(path.Dir(page), link[1])
			if strings.HasPrefix(link[1], "#") {
				target = page + link[1]
			}
			if !exists(t, target) {
				t.Errorf("%s links to %s, which is not there", page, link[1])
			}
		}
	}
}

func TestEveryDocsPathInTheSourceIsThere(t *testing.T) {
	for _, file := range filesEndingIn(t, ".md", ".go", ".tmpl", ".sh", ".py", ".mjs", ".java", ".yaml", ".yml", ".sbatch") {
		for _, named := range docsPath.FindAllStringSubmatch(read(t, file), -1) {
			if !exists(t, named[1]) {
				t.Errorf("%s names %s, which is not there", file, named[1])
			}
		}
	}
}

// exists takes a path from the top of the repository, which may end in the anchor that GitHub gives a heading.
func exists(t *testing.T, target string) bool {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, path.Clean(file)); err != nil {
		return false
	}
	return !hasAnchor || slices.ContainsFunc(heading.FindAllStringSubmatch(prose(t, file), -1), func(title []string) bool {
		return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
	})
}

// filesEndingIn leaves out the folders of runs, of test data and of other people's code.
func filesEndingIn(t *testing.T, extensions ...string) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "runs", "testdata", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		if slices.Contains(extensions, path.Ext(name)) {
			files = append(files, name)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/dining-chaos/chaos/analysis/audit"
	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// File is the audit itself. Its folder also has its page, its Markdown, and a run folder for each row.
const File = "audit.json"

func save(a *audit.Audit, dir string) error {
	var text bytes.Buffer
	if err := a.WriteJSON(&text); err != nil {
		return err
	}
	return errors.Join(renameio.WriteFile(filepath.Join(dir, File), text.Bytes(), 0o666), writePages(a, dir))
}

// WriteReport writes the page and the Markdown of an audit's folder again.
func WriteReport(dir string) error {
	a, err := Load(dir)
	if err != nil {
		return err
	}
	return writePages(a, dir)
}

func writePages(a *audit.Audit, dir string) error {
	var markdown bytes.Buffer
	page, err := a.Page(harness.ReportFile)
	if err := errors.Join(err, a.WriteMarkdown(&markdown)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, harness.ReportFile), page, 0o666), os.WriteFile(filepath.Join(dir, "audit.md"), markdown.Bytes(), 0o666))
}

// Holds reports whether a path is the folder of an audit, or a file of JSON, which only an audit's can be.
func Holds(path string) bool {
	info, err := os.Stat(fileOf(path))
	return err == nil && info.Mode().IsRegular()
}

func fileOf(path string) string {
	if filepath.Ext(path) == ".json" {
		return path
	}
	return filepath.Join(path, File)
}

// Load reads an audit from its folder or its file.
func Load(path string) (*audit.Audit, error) {
	file, err := os.Open(fileOf(path))
	if err != nil {
		return nil, trial.Input(fmt.Errorf("%s holds no audit: %w", path, errors.Unwrap(err)))
	}
	defer file.Close()
	a, err := audit.Read(file)
	if err != nil {
		return nil, trial.Input(fmt.Errorf("%s: %w", file.Name(), err))
	}
	return a, nil
}

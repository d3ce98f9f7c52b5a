package harness

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/parts"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/plan"
)

// The files of a run folder.
const (
	PlanFile    = "plan.yaml"
	HistoryFile = "history.jsonl"
	ResultsFile = "results.json"
	ReportFile  = "report.html"
	logsDir     = "logs"
	dataDir     = "data"
	chartsDir   = "charts"
)

// The modes of those files, before the umask.
const sharedFile, privateFile fs.FileMode = 0o666, 0o600

// RunsDir holds the run folders that are given no name.
const RunsDir = "results/runs"

// NewDir makes an empty folder at path, and refuses one that holds files or cannot be written. If
// path is "", it makes a new one in results/runs, and links it as latest.
func NewDir(path string) (string, error) {
	if path == "" {
		dir, err := newRunsDir()
		return dir, trial.Input(err)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return "", trial.Input(err)
	}
	entries, err := os.ReadDir(path)
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("%s already holds files; name a new or empty folder", path)
	}
	if err == nil {
		err = CheckWritable(path)
	}
	return path, trial.Input(err)
}

// CheckWritable fails unless files can be made in dir, once that is made itself. It leaves nothing behind.
func CheckWritable(dir string) error {
	for missing(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	probe, err := os.MkdirTemp(dir, ".probe")
	if err != nil {
		return trial.Input(fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err)))
	}
	defer os.RemoveAll(probe)
	return os.WriteFile(filepath.Join(probe, "probe"), []byte("a full disk takes an empty file"), 0o600)
}

func newRunsDir() (string, error) {
	if err := os.MkdirAll(RunsDir, 0o777); err != nil {
		return "", err
	}
	stamp := time.Now().Format("20060102-150405")
	for name, n := stamp, 2; ; name, n = fmt.Sprint(stamp, "-", n), n+1 {
		dir := filepath.Join(RunsDir, name)
		if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_ = renameio.Symlink(name, filepath.Join(RunsDir, "latest")) // a convenience only
		return dir, nil
	}
}

// Save writes an outcome into a folder from [NewDir]. A report that cannot be
// written adds to the outcome's Warnings.
func (o *Outcome) Save(dir string) error {
	f := folder(dir)
	if err := f.savePlan(o.Plan); err != nil {
		return err
	}
	if err := f.saveHistory(o.History); err != nil {
		return err
	}
	return f.saveResultsAndReport(o)
}

// WriteResults writes results as results.json holds them.
func WriteResults(w io.Writer, results *analysis.Results) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(results)
}

// folder is a run folder. The empty one keeps nothing.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) logs() string {
	if f == "" {
		return ""
	}
	return f.path(logsDir)
}

// savePlan also claims the folder: of two runs that were given the same one, only one makes logs.
func (f folder) savePlan(p plan.Resolved) error {
	if f == "" {
		return nil
	}
	if err := os.Mkdir(f.logs(), 0o777); err != nil {
		return trial.Input(fmt.Errorf("cannot use the run folder: %w", err))
	}
	mode := sharedFile
	if p.Program != nil || p.Servers != nil { // any word of a command may be a password
		mode = privateFile
	}
	return f.write(PlanFile, mode, func(w io.Writer) error {
		_, err := io.WriteString(w, p.String())
		return err
	})
}

func (f folder) saveHistory(h *history.History) error {
	err := f.write(HistoryFile, sharedFile, func(w io.Writer) error { return history.Write(w, h) })
	if err == nil && f != "" {
		parts.Remove(f.logs())
	}
	return err
}

func (f folder) saveResults(o *Outcome) error {
	return f.write(ResultsFile, sharedFile, func(w io.Writer) error { return WriteResults(w, o.Results) })
}

// saveResultsAndReport makes only a warning of a report that fails.
func (f folder) saveResultsAndReport(o *Outcome) error {
	err := f.saveResults(o)
	if err != nil || f == "" {
		return err
	}
	if err := f.saveReport(o); err != nil {
		o.Warnings = append(o.Warnings, "the report is missing or incomplete: "+err.Error())
	}
	return nil
}

// write leaves the whole file or none, so a full disk cannot leave a short history.
func (f folder) write(name string, mode fs.FileMode, fill func(io.Writer) error) error {
	if f == "" {
		return nil
	}
	file, err := renameio.NewPendingFile(f.path(name), renameio.WithTempDir(string(f)), renameio.WithPermissions(mode))
	if err == nil {
		defer func() { _ = file.Cleanup() }()
		buffered := bufio.NewWriterSize(&writeBehind{file: file.File}, 1<<16)
		if err = fill(buffered); err == nil {
			err = buffered.Flush()
		}
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", f.path(name), err)
	}
	return nil
}

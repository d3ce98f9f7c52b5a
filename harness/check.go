package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/live"
	"github.com/dining-chaos/chaos/harness/internal/trial"
)

// Check judges a history file or a run folder again. In the folder of a
// harness that was killed, it first finishes the files that are missing.
func Check(path string, opts analysis.Options) (*Outcome, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, trial.Input(err)
	}
	if !info.IsDir() {
		return judgeFile(path, opts)
	}
	dir := folder(path)
	if missing(dir.path(HistoryFile)) {
		if err := dir.salvage(); err != nil {
			return nil, err
		}
	}
	o, err := judgeFile(dir.path(HistoryFile), opts)
	if err == nil && missing(dir.path(ResultsFile)) {
		if err := dir.saveResults(o); err != nil {
			o.Warnings = append(o.Warnings, err.Error())
		}
	}
	return o, err
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f folder) salvage() error {
	h, err := live.Salvage(f.logs())
	if errors.Is(err, fs.ErrNotExist) {
		return trial.Input(fmt.Errorf("%s holds no %s, nor the parts of one", f, HistoryFile))
	} else if err != nil {
		return trial.Input(fmt.Errorf("%s: %w", f, err))
	}
	return f.saveHistory(h)
}

func judgeFile(path string, opts analysis.Options) (*Outcome, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, trial.Input(err)
	}
	defer file.Close()
	h, warnings, err := history.Read(file)
	if err != nil {
		return nil, trial.Input(fmt.Errorf("%s: %w", path, err))
	}
	return &Outcome{History: h, Results: analysis.Judge(h, opts), Warnings: warnings}, nil
}

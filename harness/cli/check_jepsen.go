package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dining-chaos/chaos/analysis"
	"github.com/dining-chaos/chaos/analysis/jepsen"
)

type jepsenFlags struct {
	model, initial, views string
}

func (f *jepsenFlags) addJepsen(cmd *cobra.Command) {
	var models []string
	for _, model := range jepsen.Models() {
		models = append(models, model.Name)
	}
	cmd.Flags().StringVar(&f.model, "model", "", "the histories' `MODEL`: "+strings.Join(models, ", "))
	cmd.Flags().StringVar(&f.initial, "initial", "", "a register's first `VALUE` in EDN, such as 0 (default nil)")
	cmd.Flags().StringVar(&f.views, "views", "", "the `DIR` for an HTML view of each failure (default the temporary folder)")
	_ = cmd.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(models, cobra.ShellCompDirectiveNoFileComp))
}

// jepsenLine is what --json prints for a file.
type jepsenLine struct {
	*jepsen.Result
	File string `json:"file"`
	View string `json:"view,omitempty"`
}

// isJepsen leaves a pipe alone, since what it read from one would be lost to the check.
func isJepsen(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return jepsen.IsHistory(file)
}

// checkJepsen judges every file that it can read, and then reports those that it could not.
func (a *app) checkJepsen(ctx context.Context, paths []string, flags checkFlags) error {
	if flags.model == "" || len(paths) == 0 {
		return badInput("Jepsen's histories need a model and a file: chaos check --model cas-register history.edn")
	}
	checker, err := jepsen.NewChecker(flags.model, flags.initial)
	if err != nil {
		return badInput("%w", err)
	}
	verdict := analysis.Pass
	var unread []error
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		result, err := judgeJepsen(ctx, checker, path, flags.timeout)
		if err != nil {
			unread = append(unread, badInput("%w", err))
			continue
		}
		verdict = analysis.Worst(verdict, result.Verdict)
		if err := a.showJepsen(jepsenLine{Result: result, File: path}, flags); err != nil {
			return err
		}
	}
	a.conclude(ctx, verdict)
	return errors.Join(unread...)
}

func judgeJepsen(ctx context.Context, checker *jepsen.Checker, path string, timeout time.Duration) (*jepsen.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := checker.Check(ctx, file, timeout)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func (a *app) showJepsen(line jepsenLine, flags checkFlags) (err error) {
	if line.Hint != "" {
		a.warn(line.File + ": " + line.Hint)
	}
	if line.Verdict == analysis.Fail {
		if line.View, err = saveJepsenView(line, flags.views); err != nil {
			a.warn(fmt.Sprintf("%s: no view was written: %v", line.File, err))
		}
	}
	if flags.json {
		return json.NewEncoder(a.out).Encode(line)
	}
	a.printf("%s %s: %s\n", a.paint(line.Verdict, strings.ToUpper(string(line.Verdict))), printable(line.File), printable(line.Reason))
	if line.View != "" {
		a.printf("  view: %s\n", printable(line.View))
	}
	return nil
}

// saveJepsenView draws a new name each time, as Jepsen calls every file history.edn.
func saveJepsenView(line jepsenLine, dir string) (path string, err error) {
	var page bytes.Buffer
	if err := line.WriteView(&page); err != nil {
		return "", err
	}
	if dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return "", err
		}
	}
	file, err := os.CreateTemp(dir, fmt.Sprintf("%.50s-*.html", filepath.Base(line.File)))
	if err != nil {
		return "", err
	}
	_, err = page.WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/dining-chaos/chaos/analysis"
)

// stickyWriter remembers its first error, so that printing need not check each line.
type stickyWriter struct {
	w   io.Writer
	err error
}

func (s *stickyWriter) Write(p []byte) (int, error) {
	if s.err == nil {
		_, s.err = s.w.Write(p)
	}
	return len(p), nil
}

func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.out, format, args...) }

func (a *app) warn(warnings ...string) {
	for _, w := range warnings {
		fmt.Fprintln(a.errOut, "chaos: warning:", printable(w))
	}
}

// printable keeps a user's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// terminalWidth is 0 if w is no terminal.
func terminalWidth(w io.Writer) int {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		width, _, _ := term.GetSize(int(file.Fd()))
		return max(width, 40)
	}
	return 0
}

// paint colours text by a status, on a terminal and unless NO_COLOR is set.
func (a *app) paint(status analysis.Status, text string) string {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || terminalWidth(a.out.w) == 0 {
		return text
	}
	colour := "33"
	switch status {
	case analysis.Pass:
		colour = "32"
	case analysis.Fail:
		colour = "1;31"
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// progressBar shows nothing unless stderr is a terminal. Exit and Clear it when done.
func (a *app) progressBar(total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetWriter(a.errOut),
		progressbar.OptionSetVisibility(terminalWidth(a.errOut) > 0),
		progressbar.OptionSetWidth(16),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionClearOnFinish(),
	}, options...)...)
}

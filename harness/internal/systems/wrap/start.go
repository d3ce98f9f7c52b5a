package wrap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/trial"
	"github.com/dining-chaos/chaos/harness/system"
)

// tryAlone takes and frees the lock before the run starts. No exit code tells a lock that is busy from
// a wrapper that can never work, but now there is no other holder and no fault to explain a refusal.
func (l *lock) tryAlone() error {
	took, err := l.tryUntilGranted(exclusive)
	if err == nil && l.node.Promise.Is(history.RW) {
		_, err = l.tryUntilGranted(shared)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(tookFile(l.node), []byte(took.String()), 0o600)
}

// tryUntilGranted returns how long the acquire that succeeded took.
func (l *lock) tryUntilGranted(m mode) (time.Duration, error) {
	const rest = 100 * time.Millisecond
	p := l.node
	p.Await(l.name() + " had not run its command")
	for first := time.Now(); ; time.Sleep(rest) {
		// The verdict quotes the log, which should not show the same complaint many times.
		_ = os.Stderr.Truncate(0)
		began := time.Now()
		err := l.acquire(m)
		if took := time.Since(began); err == nil {
			p.Await(l.name() + " had not ended with its command")
			_ = l.release() // as in the run, a wrapper may end as it likes
			return took, nil
		} else if errors.Is(err, trial.ErrInput) {
			return 0, err
		}
		l.closeLog()
		err = fmt.Errorf("%w%s, though no other node was asking", err, firstLine(os.Stderr))
		// A server may listen long before it serves, so it has the whole of --start-timeout.
		if len(p.Servers) == 0 && time.Since(first) > p.Plan.Patience {
			return 0, err
		}
		p.Await(err.Error() + ", and still did so")
		if err := l.openLog(); err != nil {
			return 0, err
		}
	}
}

// firstLine quotes the start of a log. The verdict has only its end, which after a bad flag is apt to be a page of help.
func firstLine(log *os.File) string {
	start := make([]byte, 200)
	n, _ := log.ReadAt(start, 0)
	line, _, _ := strings.Cut(strings.TrimSpace(string(start[:n])), "\n")
	if line == "" {
		return ""
	}
	return fmt.Sprintf(" (%q)", line)
}

func tookFile(p *system.Process) string { return filepath.Join(ownDir(p), "took") }

// timeToAcquire is how long the wrapper took when it was alone. Every node can read it once the run has started.
func timeToAcquire(p *system.Process) time.Duration {
	text, _ := os.ReadFile(tookFile(p))
	took, _ := time.ParseDuration(string(text))
	return took
}

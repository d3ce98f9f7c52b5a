package mdmc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

const (
	stateVersion = 1
	stateFile    = "state.json"
	socketFile   = "manage.sock"
	lockFile     = "lock"
)

// state is what outlasts a restart.
type state struct {
	Version int `json:"chaos_guard_state"`
	standing
	Incarnation uint64     `json:"incarnation"`
	Address     string     `json:"address,omitempty"`
	Proxies     []mapping  `json:"proxies"`
	Members     []*member  `json:"members,omitempty"`
	Groups      []revision `json:"groups,omitempty"`
	Configured  []Spec     `json:"configured,omitempty"` // the last Config.Install that was applied
	Approved    []Spec     `json:"approved,omitempty"`   // the installs whose commands this sidecar may run
}

// store is a sidecar's folder.
type store struct {
	dir  string
	lock *os.File
	// busy maps the lock file's one byte, which says that calls are in flight.
	// It costs a call no system call, and the kernel keeps it through SIGKILL.
	busy []byte
}

// home is where sidecars keep their folders unless told otherwise.
func home() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; give state-dir", err)
		}
		base = filepath.Join(user, ".local", "state")
	}
	return filepath.Join(base, "chaos", "guard"), nil
}

func openStore(dir string) (_ *store, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	st := &store{dir: dir}
	if st.lock, err = os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600); err != nil {
		return nil, err
	}
	if err := st.claim(); err != nil {
		return nil, errors.Join(err, st.lock.Close())
	}
	return st, nil
}

func (st *store) claim() error {
	info, err := os.Stat(st.dir)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); info.Mode()&0o022 != 0 || (ok && int(owner.Uid) != os.Getuid()) {
		return fmt.Errorf("other users can write to %s: give the sidecar a state-dir of your own, with mode 700", st.dir)
	}
	if syscall.Flock(int(st.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return fmt.Errorf("another sidecar is running in %s: give this one another name or state-dir", st.dir)
	}
	if err := st.lock.Truncate(1); err != nil {
		return err
	}
	st.busy, err = syscall.Mmap(int(st.lock.Fd()), 0, 1, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return err
}

func (st *store) mark(busy bool) {
	var b byte
	if busy {
		b = 1
	}
	st.busy[0] = b
}

func (st *store) load() (saved state, err error) {
	path := filepath.Join(st.dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	} else if err != nil {
		return saved, err
	}
	err = json.NewDecoder(withoutBOM(bytes.NewReader(data))).Decode(&saved)
	if saved.Version != stateVersion && (err == nil || saved.Version != 0) {
		err = fmt.Errorf("it has version %d, and this program reads version %d", saved.Version, stateVersion)
	}
	if err != nil {
		// Starting empty would drop a lock without a word.
		return saved, fmt.Errorf("%s: %w; mend it, or delete it to start with nothing installed", path, err)
	}
	return saved, nil
}

func (st *store) save(data []byte) error {
	return renameio.WriteFile(filepath.Join(st.dir, stateFile), data, 0o600, renameio.WithTempDir(st.dir), renameio.WithStaticPermissions(0o600))
}

func (st *store) close() {
	_ = syscall.Munmap(st.busy)
	_ = syscall.Flock(int(st.lock.Fd()), syscall.LOCK_UN) // a child that has yet to exec shares the file
	_ = st.lock.Close()
}

// snapshot leaves out what peers have declared: a restart voids all of it.
func (s *Sidecar) snapshot() state {
	now := state{
		Version: stateVersion, standing: s.standing, Incarnation: uint64(s.card.Incarnation), Address: s.card.Address,
		Proxies: s.card.Proxies, Configured: s.configured, Approved: s.approved,
	}
	if s.left {
		now.standing = standing{}
	}
	for _, m := range s.members {
		kept := &member{known: m.known}
		if m.Card != nil && m.present() {
			c := m.Card.outline()
			kept.Card = c
			for _, g := range m.Card.Groups {
				if g.Relevant != nil {
					c.Groups = append(c.Groups, groupCard{revision: revision{Spec: Spec{Name: g.Spec.Name}}, Relevant: g.Relevant})
				}
			}
		}
		now.Members = append(now.Members, kept)
	}
	for _, g := range s.groups {
		now.Groups = append(now.Groups, g.revision)
	}
	return now
}

func (s *Sidecar) restore(saved state) error {
	s.blank = saved.Incarnation == 0
	s.unsure = s.blank || (saved.Tenure != 0 && !saved.Introduced)
	s.standing, s.configured, s.approved = saved.standing, saved.Configured, saved.Approved
	if saved.Tenure == 0 || saved.Address != s.card.Address || digest(saved.Proxies) != digest(s.card.Proxies) {
		s.standing = standing{Tenure: uint64(s.card.Incarnation)}
	}
	for _, kept := range saved.Members {
		if kept == nil || kept.Address == s.card.Address {
			continue
		}
		m := s.learn(kept.known)
		if m == nil && kept.present() {
			return fmt.Errorf("this sidecar has the peer %s, which it cannot reach without mutual TLS", kept.Address)
		}
		if m != nil && kept.Card != nil {
			m.Card, m.Seen = kept.Card, kept.Card.Tenure
		}
	}
	for _, address := range s.config.Peers {
		s.learn(known{Address: address})
	}
	for _, r := range saved.Groups {
		s.revise(r).restored = !r.Removed
	}
	return nil
}

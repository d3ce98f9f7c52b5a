package proc

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
)

// FindsDiallers says whether [Dialler] works on this system.
const FindsDiallers = true

// Dialler returns the place of the family that made a connection which this
// process has accepted on loopback. A family may be nil.
//
// The connection waits meanwhile, so the process table is read only if none of the processes that have dialled before has the socket.
func Dialler(conn net.Conn, families []*Child) (int, error) {
	theirs, ours := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	inode, err := inodeOf(theirs, ours)
	if err != nil {
		return 0, err
	}
	holdsIt := func(pid int) bool { return holds(pid, "socket:["+inode+"]") }
	for i, c := range families {
		if c != nil && slices.ContainsFunc(c.knownDiallers(), holdsIt) {
			return i, nil
		}
	}
	table := processes()
	for i, c := range families {
		if c == nil {
			continue
		}
		members := pidsOf(descendantsIn(table, c.pid))
		if j := slices.IndexFunc(members, holdsIt); j >= 0 {
			alive := slices.DeleteFunc(slices.Clone(c.knownDiallers()), func(pid int) bool { return !slices.Contains(members, pid) })
			c.diallers.Store(new(append(alive, members[j])))
			return i, nil
		}
	}
	if _, err := inodeOf(theirs, ours); err != nil { // it was closed during the search
		return 0, err
	}
	return 0, errors.New("no server holds the other end")
}

func (c *Child) knownDiallers() []int {
	if pids := c.diallers.Load(); pids != nil {
		return *pids
	}
	return nil
}

// inodeOf finds the socket with those two ends. One that no process has open any more has the inode 0.
func inodeOf(local, remote *net.TCPAddr) (string, error) {
	switch inode, found := askForInode(local, remote); {
	case found && inode == 0:
		return "", ErrHungUp
	case found:
		return fmt.Sprint(inode), nil
	}
	// The tables are slower, but not every kernel has sock_diag.
	for _, table := range []string{"/proc/net/tcp6", "/proc/net/tcp"} {
		inode, err := findSocket(table, local.Port, remote.Port)
		if inode != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
			return inode, err
		}
	}
	return "", ErrHungUp
}

// findSocket returns the inode of an open socket, or "".
func findSocket(table string, local, remote int) (string, error) {
	file, err := os.Open(table)
	if err != nil {
		return "", err
	}
	defer file.Close()
	from, to := fmt.Sprintf(":%04X", local), fmt.Sprintf(":%04X", remote)
	rows := bufio.NewScanner(file)
	for rows.Scan() {
		f := strings.Fields(rows.Text())
		if len(f) > 9 && strings.HasSuffix(f[1], from) && strings.HasSuffix(f[2], to) && f[9] != "0" {
			return f[9], nil
		}
	}
	return "", rows.Err()
}

package proc

import (
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"
)

// A family is a process group and all that descends from its leader. A signal
// to the group misses those that call setsid, as PostgreSQL's backends do.

// relative is a row of the process table.
type relative struct{ pid, parent, group int }

// ErrHungUp says that a connection's other end was closed before [Dialler] could see whose it was.
var ErrHungUp = errors.New("the dialler has closed its end")

// descendantsIn lists parents before their children.
func descendantsIn(table []relative, root int) []relative {
	children := map[int][]relative{}
	for _, p := range table {
		children[p.parent] = append(children[p.parent], p)
	}
	list := children[root]
	for i := 0; i < len(list); i++ {
		list = append(list, children[list[i].pid]...)
		delete(children, list[i].pid) // the table is not read in one instant, so it may hold a loop
	}
	return list
}

// Descendants lists the processes that descend from root, or none if that is 0.
func Descendants(root int) []int {
	if root == 0 {
		return nil
	}
	return pidsOf(descendantsIn(processes(), root))
}

func pidsOf(list []relative) (pids []int) {
	for _, p := range list {
		pids = append(pids, p.pid)
	}
	return pids
}

// freeze stops the descendants of root that pass the filter, and returns them.
// It looks until it finds no more, since one may have forked meanwhile.
func freeze(root int, wanted func(relative) bool) []int {
	stopped := map[int]bool{}
	for before := -1; before < len(stopped); {
		before = len(stopped)
		for _, p := range descendantsIn(processes(), root) {
			if wanted(p) && !stopped[p.pid] {
				stopped[p.pid] = true
				_ = syscall.Kill(p.pid, syscall.SIGSTOP)
			}
		}
	}
	return slices.Collect(maps.Keys(stopped))
}

// signalGroup stops all of a family before it signals any, so that none sees another die.
func signalGroup(leader int, family bool, sig syscall.Signal) {
	if family {
		_ = syscall.Kill(-leader, syscall.SIGSTOP)
		signalAll(freeze(leader, func(p relative) bool { return p.group != leader }), sig)
	}
	_ = syscall.Kill(-leader, sig)
}

// KillDescendants kills all that descends from this process.
func KillDescendants() {
	signalAll(freeze(os.Getpid(), func(relative) bool { return true }), syscall.SIGKILL)
}

func signalAll(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig)
	}
}

// ReapOrphans clears away the children from [Adopt] that have ended. Call it only
// while nothing else waits for a child, since it would take that one too.
func ReapOrphans() {
	for pid := 1; pid > 0; {
		pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	}
}

package proc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Adopt keeps orphaned descendants, such as a daemon, in this process's family.
func Adopt() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func processes() (list []relative) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if fields := stat(pid); fields != nil {
			parent, _ := strconv.Atoi(fields[1])
			group, _ := strconv.Atoi(fields[2])
			list = append(list, relative{pid, parent, group})
		}
	}
	return list
}

// stat returns a process's state, parent, group, session, terminal, terminal's group and flags, or nil if it is gone.
func stat(pid int) []string {
	const wanted = 7
	text, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	// They follow the name, which may hold anything.
	fields := strings.SplitN(strings.TrimSpace(string(text[bytes.LastIndexByte(text, ')')+1:])), " ", wanted+1)
	if len(fields) <= wanted {
		return nil
	}
	return fields[:wanted]
}

// Exiting reports whether a process has begun to exit. That comes before the kernel closes its files, and so frees its locks.
func Exiting(pid int) bool {
	const pfExiting = 4
	fields := stat(pid)
	if fields == nil {
		return true
	}
	flags, _ := strconv.ParseUint(fields[6], 10, 64)
	return flags&pfExiting != 0
}

// SharingOutput lists a process, and those of its descendants that can write to its standard output, unless that is
// its log. So of a launcher such as npm or uv, it also lists the program that this has started.
func SharingOutput(pid int) []int {
	output, _ := os.Readlink(fmt.Sprint("/proc/", pid, "/fd/1"))
	log, _ := os.Readlink(fmt.Sprint("/proc/", pid, "/fd/2"))
	return append(slices.DeleteFunc(Descendants(pid), func(p int) bool { return output == log || !holds(p, output) }), pid)
}

func holds(pid int, file string) bool {
	dir := fmt.Sprint("/proc/", pid, "/fd/")
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		target, _ := os.Readlink(dir + e.Name())
		return target == file
	})
}

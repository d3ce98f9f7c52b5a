package proc

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// FindsDiallers says whether [Dialler] works on this system.
const FindsDiallers = false

// Adopt does nothing: macOS gives every orphan to launchd.
func Adopt() {}

func processes() (list []relative) {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range table {
		list = append(list, relative{int(p.Proc.P_pid), int(p.Eproc.Ppid), int(p.Eproc.Pgid)})
	}
	return list
}

// Dialler needs Linux's /proc.
func Dialler(net.Conn, []*Child) (int, error) { return 0, errors.ErrUnsupported }

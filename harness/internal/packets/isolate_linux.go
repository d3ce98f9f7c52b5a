package packets

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolate makes cmd start in a user namespace, where it may call [New] whoever the user is, and with no way to
// the machine's network. A process that has threads cannot enter a user namespace, so it takes a new one.
//
// The user keeps their own id there. If they were root instead, a server such as PostgreSQL would refuse to start.
func Isolate(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		// System V memory, which a killed server would leave behind, ends with its namespace.
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW},
		UidMappings: sameIDs("uid_map", os.Geteuid()), GidMappings: sameIDs("gid_map", os.Getegid()),
		GidMappingsEnableSetgroups: os.Geteuid() == 0 && readProc("self/setgroups") == "allow",
	}
	return nil
}

// sameIDs maps the user's id to itself. Root maps all, and so can still read any file and run a server as another user.
func sameIDs(file string, own int) (list []syscall.SysProcIDMap) {
	if os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	for line := range strings.Lines(readProc("self/" + file)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			list = append(list, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return list
}

func readProc(path string) string {
	text, _ := os.ReadFile("/proc/" + path)
	return strings.TrimSpace(string(text))
}

// Explain turns a refusal to make the namespaces into an error that matches [ErrUnavailable], and gives the remedy.
func Explain(err error) error { return explain(err, readProc) }

func explain(err error, read func(path string) string) error {
	refused := errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES)
	var remedy string
	switch {
	case errors.Is(err, syscall.ENOSPC):
		remedy = "the limit on namespaces is zero or used up; raise the sysctls user.max_user_namespaces and user.max_net_namespaces"
	case refused && read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		remedy = "AppArmor restricts user namespaces, as Ubuntu has it do; run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	case refused && read("sys/kernel/unprivileged_userns_clone") == "0":
		remedy = "user namespaces are switched off; run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case refused:
		remedy = "user namespaces are forbidden, as in most containers; start Docker's with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
	case errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.EOPNOTSUPP), errors.Is(err, syscall.EAFNOSUPPORT), errors.Is(err, syscall.ENOSYS):
		remedy = "this kernel lacks user namespaces, veth or packet sockets; try `sudo modprobe -a veth af_packet`"
	default:
		return err
	}
	return unavailable(fmt.Sprintf("%s (%v)", remedy, err))
}

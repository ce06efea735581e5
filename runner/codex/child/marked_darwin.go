package child

import (
	"bytes"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// marked lists the processes whose environment holds a marker, and whose command line holds a word.
func marked(marker, word string) []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var pids []int
	for _, p := range processes {
		pid := int(p.Proc.P_pid)
		if both, _ := unix.SysctlRaw("kern.procargs2", pid); bytes.Contains(both, []byte(marker)) && bytes.Contains(both, []byte(word)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// KillSession kills what a session's leader has left in its process group.
func KillSession(leader int) { kill(-leader) }

// sessionOf returns the leader of a process's session, or -1 if the process is gone.
func sessionOf(pid int) int {
	leader, _ := syscall.Getsid(pid)
	return leader
}

package child

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// marked lists the processes whose environment holds a marker, and whose command line holds a word.
func marked(marker, word string) []int {
	return processes(func(pid int) bool {
		holds := func(file, text string) bool {
			content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file) // it may be another user's, or gone
			return bytes.Contains(content, []byte(text))
		}
		return holds("environ", marker) && holds("cmdline", word)
	})
}

// KillSession kills all that a session's leader has left, such as a sandbox that it abandoned while that was starting.
func KillSession(leader int) {
	kill(-leader)
	sweep(func() []int { return processes(func(pid int) bool { return sessionOf(pid) == leader }) }, kill)
}

func processes(keep func(pid int) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && keep(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// sessionOf returns the leader of a process's session, or -1 if the process is gone.
func sessionOf(pid int) int {
	leader, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
	return int(leader)
}

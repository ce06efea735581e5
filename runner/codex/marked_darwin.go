package codex

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// marked lists the processes whose environment holds a marker.
func marked(marker string) []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var pids []int
	for _, p := range processes {
		pid := int(p.Proc.P_pid)
		if env, _ := unix.SysctlRaw("kern.procargs2", pid); bytes.Contains(env, []byte(marker)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

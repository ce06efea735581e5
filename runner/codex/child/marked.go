package child

import (
	"os"
	"syscall"
)

// Marker is the variable that a process with a name has. Codex's commands leave
// the process group, and are known by inheriting it.
func Marker(name string) string { return "FCB_CODEX=" + name }

// Runs reports whether there is a Codex whose name starts with prefix.
func Runs(prefix string) bool { return len(codexes(prefix)) > 0 }

// codexes tells a Codex from its commands by a whole argument, as one of those may name a folder like "~/app-server".
func codexes(prefix string) []int { return marked(Marker(prefix), "\x00"+Subcommand+"\x00") }

// KillAll kills the processes whose name starts with prefix, and the sessions that they lead.
func KillAll(prefix string) {
	self := os.Getpid() // which is spared, since a command may have restarted fcb
	end := func(pid int) {
		switch {
		case pid == self:
		case pid == sessionOf(pid) && pid != sessionOf(self):
			KillSession(pid)
		default:
			kill(pid)
		}
	}
	for _, codex := range codexes(prefix) { // first, or it would go on with its turns as their commands die
		end(codex)
	}
	sweep(func() []int { return marked(Marker(prefix), "") }, end)
}

// sweep ends what it finds, and looks again for what those processes have started meanwhile.
func sweep(find func() []int, end func(pid int)) {
	const mostPasses = 10
	seen := make(map[int]bool)
	for range mostPasses {
		before := len(seen)
		for _, pid := range find() {
			if !seen[pid] {
				seen[pid] = true
				end(pid)
			}
		}
		if len(seen) == before {
			return
		}
	}
}

func kill(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) } // it may have gone

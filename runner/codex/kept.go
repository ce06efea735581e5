package codex

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"fcb/runner/codex/child"
	"fcb/runner/codex/keeper"
	"fcb/runner/socket"
)

// ErrTaken reports a Codex that another fcb is attached to.
var ErrTaken = errors.New("another fcb serve has this home's Codex")

// Keepers start Codexes that outlive this process, and find those that have outlived another.
type Keepers struct {
	Dir      string        // of their sockets, which have the names of their Codexes
	Wait     time.Duration // how long a Codex goes on without a client
	Patience time.Duration // how long a keeper may take to welcome one
	// Shared is a socket that each keeper holds open, and hands to its next client. It must not be in blocking mode.
	Shared *os.File
}

// Kept is a Conn to a Codex through its keeper.
type Kept struct {
	keeper.Welcome
	path     string
	conn     *net.UnixConn
	lines    *bufio.Scanner
	gone     chan struct{} // closed once Receive has seen the end
	detached atomic.Bool
}

// Spawn starts an app-server under a keeper.
func (ks Keepers) Spawn(opts Launch) (Conn, error) {
	command := opts.command()
	k := &Kept{path: filepath.Join(ks.Dir, command.Name), gone: make(chan struct{})}
	process, err := ks.start(k)
	if err != nil {
		_ = os.Remove(k.path)
		return nil, fmt.Errorf("start its keeper: %w", err)
	}
	shared, err := k.greet(keeper.Greeting{Command: command, Wait: ks.Wait}, ks.Patience)
	if err != nil {
		k.Discard()
		_, _ = process.Wait()
		return nil, err
	}
	return k, errors.Join(shared.Close(), process.Release())
}

// start starts a keeper, with k as its first client.
func (ks Keepers) start(k *Kept) (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listener, err := socket.Listen(k.path)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	listening, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer listening.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, keeper.Flag, k.path)
	if runtime.GOOS == "linux" { // the file may be a newer fcb by now
		cmd.Path = "/proc/self/exe"
	}
	cmd.Dir, cmd.Env = "/", []string{child.Marker(k.name()), "GOMAXPROCS=1", "GOGC=25"}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{listening, theirs, ks.Shared}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	k.conn = conn.(*net.UnixConn)
	return cmd.Process, nil
}

func socketPair() (ours, theirs *os.File, _ error) {
	syscall.ForkLock.RLock() // no other child may inherit an end, or it would not close with its owner
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "client"), nil
}

// Names lists the Codexes that have a socket, which may be a dead keeper's.
func (ks Keepers) Names() (names []string) {
	entries, _ := os.ReadDir(ks.Dir) // it does not exist until it is needed
	for _, entry := range entries {
		if entry.Type() == os.ModeSocket && strings.Contains(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Keep reports whether a living keeper has one of an owner's Codexes.
func (ks Keepers) Keep(owner string) bool {
	for _, name := range ks.Names() {
		if ownerOf(name) != owner {
			continue
		}
		if conn, err := socket.Dial(context.Background(), filepath.Join(ks.Dir, name)); err == nil {
			conn.Close()
			return true
		}
	}
	return false
}

// KillAll kills every Codex that has a socket, with its keeper and its commands.
func (ks Keepers) KillAll() {
	for _, name := range ks.Names() {
		(&Kept{path: filepath.Join(ks.Dir, name)}).clear()
	}
}

// Attach becomes the client of a Codex's keeper, and returns the file that it shares.
// After any error but ErrTaken, that Codex has been killed.
func (ks Keepers) Attach(name string) (_ *Kept, shared *os.File, _ error) {
	k := &Kept{path: filepath.Join(ks.Dir, name), gone: make(chan struct{})}
	conn, err := socket.Dial(context.Background(), k.path)
	if err != nil {
		k.clear()
		return nil, nil, err
	}
	k.conn = conn.(*net.UnixConn)
	shared, err = k.greet(keeper.Greeting{}, ks.Patience)
	if errors.Is(err, ErrTaken) {
		k.Detach()
	} else if err != nil {
		k.Discard()
	}
	return k, shared, err
}

func (k *Kept) greet(greeting keeper.Greeting, patience time.Duration) (shared *os.File, _ error) {
	greeting.Version = keeper.Version
	_ = k.conn.SetDeadline(time.Now().Add(patience))
	_, _ = k.conn.Write(keeper.Line(greeting)) // a refusal may be there to read
	first, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := k.conn.ReadMsgUnix(first, rights)
	if err != nil {
		return nil, fmt.Errorf("its keeper does not answer: %w", err)
	}
	shared = fileIn(rights[:size])
	k.lines = bufio.NewScanner(io.MultiReader(bytes.NewReader(first), k.conn))
	k.lines.Buffer(make([]byte, 0, 16<<10), child.MaxLine+1)
	k.lines.Scan()
	err = cmp.Or(k.lines.Err(), json.Unmarshal(k.lines.Bytes(), &k.Welcome))
	switch {
	case k.Busy:
		err = ErrTaken
	case k.Refusal != "":
		err = errors.New(k.Refusal)
	case err == nil && shared == nil:
		err = errors.New("its keeper has shared no file")
	}
	if err != nil {
		_ = shared.Close()
		return nil, err
	}
	return shared, k.conn.SetDeadline(time.Time{})
}

// fileIn returns the file that came with a message, or nil.
func fileIn(rights []byte) *os.File {
	messages, _ := syscall.ParseSocketControlMessage(rights)
	for _, message := range messages {
		if fds, _ := syscall.ParseUnixRights(&message); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "shared")
		}
	}
	return nil
}

func (k *Kept) name() string { return filepath.Base(k.path) }

func ownerOf(name string) string {
	owner, _, _ := strings.Cut(name, ".")
	return owner
}

// Owner is that of the Codex's Launch.
func (k *Kept) Owner() string { return ownerOf(k.name()) }

// PID implements Conn.
func (k *Kept) PID() int { return k.Codex }

// Send implements Conn.
func (k *Kept) Send(message []byte) { _, _ = k.conn.Write(append(message, '\n')) }

// Receive implements Conn.
func (k *Kept) Receive() ([]byte, error) {
	more := k.lines.Scan()
	text, aside := bytes.CutPrefix(k.lines.Bytes(), []byte{keeper.Aside})
	if more && !aside {
		return text, nil
	}
	defer close(k.gone)
	if k.detached.Load() {
		return nil, errors.New("fcb has left it to its keeper")
	}
	var farewell keeper.Farewell
	if aside && json.Unmarshal(text, &farewell) == nil {
		k.conn.Close()
		k.reap()
	} else {
		k.Discard()
	}
	return nil, errors.New(cmp.Or(farewell.Cause, "signal: killed"))
}

// Close implements Conn.
func (k *Kept) Close() {
	select {
	case <-k.gone:
		return
	default:
		_ = syscall.Kill(k.Keeper, syscall.SIGTERM)
	}
	select {
	case <-k.gone:
	case <-time.After(child.StdinGrace + child.TermGrace + time.Second):
		k.Kill()
	}
}

// Kill implements Conn. It does without the keeper, which may be hung too.
func (k *Kept) Kill() {
	if !k.detached.Load() {
		k.conn.Close()
	}
	<-k.gone
}

// Detach hangs up, and leaves Codex to the next client.
func (k *Kept) Detach() {
	k.detached.Store(true)
	k.conn.Close()
}

// Discard kills a Codex that nothing receives from, with its keeper and its commands.
func (k *Kept) Discard() {
	k.conn.Close()
	if k.Codex != 0 {
		child.KillSession(k.Codex)
	}
	k.clear()
	k.reap()
}

func (k *Kept) clear() {
	child.KillAll(k.name())
	_ = os.Remove(k.path)
}

// reap waits for the keeper if it is a child of this process, as it is even after an exec.
func (k *Kept) reap() {
	for k.Keeper != 0 {
		if _, err := syscall.Wait4(k.Keeper, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

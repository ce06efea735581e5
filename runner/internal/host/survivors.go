package host

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"

	"fcb/runner/codex"
	"fcb/runner/internal/api"
)

// Survivors are the Codexes that an earlier `fcb serve` has left with their keepers,
// and all that those count on finding again. Where there are none, that is new.
type Survivors struct {
	Engine string // the id that names them, and the shim on their PATH
	// Listener and Token are the gateway's. Keepers hold the listener open, so
	// while no fcb runs nobody else can take its port, and Codex's requests wait there.
	Listener net.Listener
	Token    string

	keepers codex.Keepers
	found   []foundCodex
}

type foundCodex struct {
	*codex.Kept
	note serverNote
}

// serverKey is the key of a Codex's own note. Each other key is a thread's id.
const serverKey = "server"

// serverNote is what a Codex was started with.
type serverNote struct {
	Launch      launch `json:"launch"`
	Environment string `json:"environment"` // its stamp
	Version     string `json:"version"`
	Token       string `json:"token"`
}

// FindSurvivors attaches to every keeper, and kills the Codexes that cannot be
// adopted. It fails with codex.ErrTaken, and changes nothing, if another serve has them.
func FindSurvivors(keepers codex.Keepers, log *slog.Logger) (*Survivors, error) {
	s := &Survivors{Engine: api.NewID(), Token: rand.Text(), keepers: keepers}
	var (
		all   sync.WaitGroup
		mu    sync.Mutex // guards s and taken
		taken error
	)
	for _, name := range keepers.Names() {
		all.Go(func() {
			kept, shared, err := keepers.Attach(name)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				err = s.add(kept, shared)
			}
			if errors.Is(err, codex.ErrTaken) {
				taken = err
			} else if err != nil {
				log.Warn("cannot adopt a Codex, and has ended what was left of it", "error", err)
			}
		})
	}
	all.Wait()
	if err := errors.Join(taken, s.listen()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Survivors) add(kept *codex.Kept, shared *os.File) (err error) {
	defer shared.Close()
	var note serverNote
	switch {
	case json.Unmarshal(kept.Notes[serverKey], &note) != nil:
		err = errors.New("it had not finished starting")
	case s.found == nil:
		s.Engine, s.Token = kept.Owner(), note.Token
		s.Listener, err = net.FileListener(shared)
	case s.Engine != kept.Owner():
		err = errors.New("it is from another fcb than the others")
	}
	if err != nil {
		kept.Discard()
		return err
	}
	s.found = append(s.found, foundCodex{kept, note})
	return nil
}

// listen opens the gateway's port if no keeper has brought it, and readies it for new keepers.
func (s *Survivors) listen() (err error) {
	if s.Listener == nil {
		s.Listener, err = net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return fmt.Errorf("start the gateway: %w", err)
		}
	}
	raw, err := s.Listener.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	// Not its File method: handing that to a child would put the listener in blocking mode.
	return errors.Join(raw.Control(func(fd uintptr) {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		var copied int
		copied, err = syscall.Dup(int(fd))
		if err == nil {
			syscall.CloseOnExec(copied)
			s.keepers.Shared = os.NewFile(uintptr(copied), "gateway")
		}
	}), err)
}

// Waiting reports whether there are any that no pool has adopted.
func (s *Survivors) Waiting() bool { return s != nil && len(s.found) > 0 }

// Close leaves those that no pool has adopted to the next serve, and closes the listener.
func (s *Survivors) Close() error {
	for _, found := range s.found {
		found.Detach()
	}
	if s.Listener != nil {
		_ = s.Listener.Close() // the gateway may have
	}
	if s.keepers.Shared == nil {
		return nil
	}
	return s.keepers.Shared.Close()
}

// Dial starts a Codex that can survive in its turn.
func (s *Survivors) Dial(how codex.Launch) (codex.Conn, error) { return s.keepers.Spawn(how) }

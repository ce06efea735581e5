package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"fcb/runner/config"
	"fcb/runner/retry"
)

const (
	// failureName is the file in which a server that has no socket says why its restart has failed.
	failureName = "restart.failed"

	restartPatience = 3 * time.Minute // for the server to check the new program, and to finish its commands
	startPatience   = time.Minute     // for the new one to serve
)

// Restarting is a server's last answer.
type Restarting struct {
	Program string `json:"program"` // the file that replaces it
	Log     string `json:"log"`     // the folder of its log
}

// Restarted says what a restart has done.
type Restarted struct {
	Program  string
	From, To string // versions
}

// ReportFailedRestart leaves the cause for the client that waits.
func ReportFailedRestart(cfg *config.Config, cause error) {
	_ = config.WritePrivate(filepath.Join(cfg.RunDir(), failureName), cause.Error()) // without it, the client points to the log
}

// Restart has the server replace itself with the program on disk, and waits until that serves.
func (c *Client) Restart(ctx context.Context) (Restarted, error) {
	asking, cancel := context.WithTimeout(ctx, restartPatience)
	defer cancel()
	old, err := c.Status(asking)
	if err != nil {
		return Restarted{}, err
	}
	going, err := call[Restarting](asking, c, "restart", request{})
	if err != nil {
		return Restarted{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for retry.Sleep(waiting, 20*time.Millisecond) == nil {
		// The cause is written before the server exits or answers again, so it is looked for last.
		now, err := c.Status(waiting)
		gone := errors.Is(syscall.Kill(old.PID, 0), syscall.ESRCH)
		back := err == nil && !now.Started.Equal(old.Started)
		switch cause, _ := os.ReadFile(filepath.Join(c.dir, failureName)); {
		case len(cause) > 0 && (gone || back || waiting.Err() != nil): // an old server that goes on must first answer again
			return Restarted{}, errors.New(string(cause))
		case gone:
			return Restarted{}, fmt.Errorf("fcb serve has exited in its restart; see what it printed, and its log in %s", going.Log)
		case back:
			return Restarted{going.Program, old.Version, now.Version}, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return Restarted{}, err
	}
	return Restarted{}, fmt.Errorf("the new fcb serve (pid %d) does not answer after %v; see its log in %s", old.PID, startPatience, going.Log)
}

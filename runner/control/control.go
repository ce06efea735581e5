// Package control offers a running engine to terminals, as JSON over HTTP on a
// Unix socket that only its user can open.
package control

import (
	"errors"
	"time"

	"fcb/runner"
	"fcb/runner/internal/api"
	"fcb/runner/turn"
)

const (
	socketName = "control.sock"
	// prefix changes with the protocol, so that a mismatch is an error and never a misreading.
	prefix = "/v1/"
)

// Status describes a running `fcb serve`.
type Status struct {
	Version  string           `json:"version"`
	PID      int              `json:"pid"`
	Started  time.Time        `json:"started"`
	Config   Configuration    `json:"config"`
	Bots     []Bot            `json:"bots"`
	Sessions []runner.Session `json:"sessions"`
}

// Configuration says how the files stand to what runs.
type Configuration struct {
	File  string   `json:"file"`
	Newer []string `json:"newer,omitempty"` // the files that have changed since they were loaded
	Fault string   `json:"fault,omitempty"` // why the last reload changed nothing
}

// Reloaded says what a reload has done.
type Reloaded struct {
	File     string   `json:"file"`
	Changes  []string `json:"changes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Bots     []Bot    `json:"bots,omitempty"` // as they are now
}

// Bot describes a project's connection to Feishu.
type Bot struct {
	Project        string    `json:"project"`
	AppID          string    `json:"appId"`
	State          string    `json:"state"`
	Error          string    `json:"error,omitempty"`
	LastEvent      time.Time `json:"lastEvent,omitzero"`
	Owed           int       `json:"owed"` // answers that Feishu has yet to accept
	CallsThisMonth int       `json:"callsThisMonth"`
	PairingCode    string    `json:"pairingCode,omitempty"`
}

// request holds the arguments of any method.
type request struct {
	Session  string               `json:"session,omitempty"`
	Turn     string               `json:"turn,omitempty"`
	Input    runner.Input         `json:"input,omitzero"`
	Decision turn.Decision        `json:"decision,omitzero"`
	Script   runner.ScriptMessage `json:"script,omitzero"`
}

// failure is an error on the wire, with what callers branch on.
type failure struct {
	Message string        `json:"message"`
	Refusal bool          `json:"refusal,omitempty"`
	Stale   bool          `json:"stale,omitempty"`
	Actions []turn.Action `json:"actions,omitempty"` // that get past a refusal
}

func newFailure(err error) failure {
	notice, refused := runner.RefusalNotice(err)
	return failure{err.Error(), refused, errors.Is(err, runner.ErrStale), notice.Actions}
}

func (f failure) err() error {
	switch {
	case f.Stale:
		return runner.ErrStale
	case f.Actions != nil:
		return api.Remedy{Refusal: runner.Refusal(f.Message), Actions: f.Actions}
	case f.Refusal:
		return runner.Refusal(f.Message)
	}
	return errors.New(f.Message)
}

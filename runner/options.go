package runner

import (
	"cmp"
	"log/slog"
	"time"

	"fcb/runner/codex"
	"fcb/runner/config"
	"fcb/runner/internal/host"
	"fcb/runner/secret"
	"fcb/runner/store"
)

// Options configure an Engine.
type Options struct {
	Config  *config.Live
	Store   *store.Store
	Log     *slog.Logger
	Gateway Gateway  // for the providers whose wireApi is "chat"
	Env     []string // added to Codex's environment, such as CODEX_HOME=...
	Version string   // fcb's, for Codex's records
	Timing  Timing
	// Survivors, if set, are adopted by Serve, and the engine's own Codexes can outlive it. Gateway must be theirs.
	Survivors *Survivors
	// Diagnose reads the message of a failed turn. Without it no turn falls back.
	Diagnose func(message string, now time.Time) (fault Fault, resets time.Time)
}

// Timing holds the engine's waits. A zero field has the default beside it.
type Timing struct {
	Idle      time.Duration // 10 min: until an unused thread is unloaded
	Linger    time.Duration // 5 s: until a Codex with no thread is stopped
	Prompt    time.Duration // 10 min: for a person to decide
	Interrupt time.Duration // 8 s: for Codex to end a turn when asked
	Ping      time.Duration // 30 s: between pings, and for Codex to answer one
	Lock      time.Duration // 6 s: for another Codex to let go of a thread
	Alone     time.Duration // 10 min: until a Codex that has outlived `fcb serve` ends, if no other comes
}

func (o Options) withDefaults() Options {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Diagnose == nil {
		o.Diagnose = func(string, time.Time) (Fault, time.Time) { return NoFault, time.Time{} }
	}
	o.Timing = Timing{
		Idle:      cmp.Or(o.Timing.Idle, 10*time.Minute),
		Linger:    cmp.Or(o.Timing.Linger, 5*time.Second),
		Prompt:    cmp.Or(o.Timing.Prompt, 10*time.Minute),
		Interrupt: cmp.Or(o.Timing.Interrupt, 8*time.Second),
		Ping:      cmp.Or(o.Timing.Ping, 30*time.Second),
		Lock:      cmp.Or(o.Timing.Lock, 6*time.Second),
		Alone:     cmp.Or(o.Timing.Alone, 10*time.Minute),
	}
	return o
}

func (o Options) forPool(engine string, masker *secret.Masker) host.Options {
	return host.Options{
		Config: o.Config, Engine: engine, Env: o.Env, Gateway: o.Gateway, Version: o.Version, Masker: masker, Log: o.Log, Dial: codex.Spawn, Stopped: func() {}, Diagnose: o.Diagnose,
		Timing: host.Timing{Linger: o.Timing.Linger, Interrupt: o.Timing.Interrupt, Ping: o.Timing.Ping, Lock: o.Timing.Lock},
	}
}

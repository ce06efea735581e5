// Package runnertest gives tests a real engine, on the real Codex, with a scripted model.
package runnertest

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"fcb/apicompat/gateway/gatewaytest"
	"fcb/apicompat/scripted"
	"fcb/cmd/wire"
	"fcb/runner"
	"fcb/runner/codex/codextest"
	"fcb/runner/config"
)

// Project is the name of the project that a Rig starts with.
const Project = "shop"

// Rig is a home with a model. Change its fields, then call Start.
type Rig struct {
	// Config has the chat provider "scripted", which Project uses in a writable sandbox.
	Config *config.Config
	// CodexHome has a default provider of Codex's own, "mock", on the same model.
	CodexHome string
	// ResponsesURL is where "mock" points.
	ResponsesURL string
	// Model holds the requests that the model got.
	Model  scripted.Recorder
	Timing runner.Timing

	tb       testing.TB
	dataHome string
}

// New prepares a home for the pinned Codex and a model that follows script.
func New(tb testing.TB, script scripted.Script) *Rig {
	tb.Helper()
	r := &Rig{tb: tb, Config: config.Default(codextest.Dir(tb)), dataHome: codextest.Dir(tb)}
	r.Config.Worktrees = filepath.Join(r.dataHome, "fcb", "worktrees")
	r.Config.CodexPath = codextest.Binary(tb, codextest.Pinned)
	model := httptest.NewServer(scripted.New(r.Model.Record(script)))
	tb.Cleanup(model.Close)
	responses := httptest.NewServer(gatewaytest.Handler(tb, model.URL+"/v1"))
	tb.Cleanup(responses.Close)
	r.ResponsesURL = responses.URL + "/v1"
	r.CodexHome = codextest.Home(tb, r.ResponsesURL, "")
	r.Config.Providers = map[string]*config.Provider{
		"scripted": {ID: "scripted", BaseURL: model.URL + "/v1", WireAPI: config.WireChat},
	}
	r.Config.Projects = make(map[string]*config.Project)
	r.AddProject(Project)
	return r
}

// AddProject adds a project in an empty directory of its own.
func (r *Rig) AddProject(name string) *config.Project {
	r.Config.Projects[name] = &config.Project{
		Name: name, Path: codextest.Dir(r.tb), Approvals: config.ApprovalsAsk, Isolation: config.IsolationShared,
		Codex: config.Codex{Provider: "scripted", Model: "test-model", Sandbox: "workspace-write", ApprovalPolicy: "on-request"},
	}
	return r.Config.Projects[name]
}

// Project returns the first project's configuration.
func (r *Rig) Project() *config.Project { return r.Config.Projects[Project] }

// ConfigureCodex adds lines to Codex's own config.toml.
func (r *Rig) ConfigureCodex(toml string) {
	r.tb.Helper()
	path := filepath.Join(r.CodexHome, "config.toml")
	before, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, append(before, toml+"\n"...), 0o600)
	}
	if err != nil {
		r.tb.Fatal(err)
	}
}

// Env is what the environment of Codex or fcb needs to stay inside the rig. An empty HOME
// also keeps the user's shell profile out of commands.
func (r *Rig) Env() []string {
	return []string{"CODEX_HOME=" + r.CodexHome, "HOME=" + codextest.Dir(r.tb), "XDG_DATA_HOME=" + r.dataHome}
}

// Start runs an engine until it is closed or the test ends. It can be called
// again, for a restart or for a second engine on the same home.
func (r *Rig) Start() *wire.Stack {
	r.tb.Helper()
	stack, err := wire.Open(context.Background(), r.Config, wire.Options{Env: r.Env(), Timing: r.Timing})
	if err != nil {
		r.tb.Fatal(err)
	}
	r.tb.Cleanup(func() {
		if err := stack.Close(); err != nil {
			r.tb.Error(err)
		}
	})
	return stack
}

package host

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/runner/codex"
	"fcb/runner/sandbox"
)

// Condition says whether a skill or an MCP server can be used.
type Condition int

// Conditions.
const (
	Usable Condition = iota
	Disabled
	Broken
	NeedsLogin
	Silent // it has not answered in time
)

// Skill is one that Codex finds. A broken one is named after its folder.
type Skill struct {
	Name, About string
	Condition   Condition
	BuiltIn     bool
}

// Skills lists the skills of a Spec's directory. Codex follows links when it
// reads them, so those that lie where commands cannot look are left out.
func (p *Pool) Skills(ctx context.Context, spec Spec) (skills []Skill, _ error) {
	pl, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return nil, err
	}
	defer p.release(srv)
	listed, err := srv.Skills(ctx, spec.Dir)
	view := p.viewOf(pl)
	add := func(path string, skill Skill) {
		if !view.Hides(sandbox.Resolve(path)) {
			skills = append(skills, skill)
		}
	}
	for _, found := range listed.Found {
		skill := Skill{Name: found.Name, About: cmp.Or(found.Interface.ShortDescription, found.Description), BuiltIn: found.Scope == "system"}
		if !found.Enabled {
			skill.Condition = Disabled
		}
		add(found.Path, skill)
	}
	for _, broken := range listed.Broken {
		add(broken.Path, Skill{Name: filepath.Base(filepath.Dir(broken.Path)), Condition: Broken})
	}
	slices.SortFunc(skills, func(a, b Skill) int { return cmp.Compare(a.Name, b.Name) })
	return skills, err
}

// MCPServer is all that may be told of one. Its settings and its errors can hold secrets.
type MCPServer struct {
	Name      string
	Condition Condition
	Tools     []string
}

// mcpPatience is how long MCP servers get to start for a listing.
const mcpPatience = 5 * time.Second

// MCPServers starts a Spec's MCP servers on a scratch thread, and says how each has fared.
func (p *Pool) MCPServers(ctx context.Context, spec Spec) ([]MCPServer, error) {
	pl, srv, err := p.prepare(ctx, spec, "")
	if err != nil {
		return nil, err
	}
	defer p.release(srv)
	names := slices.Sorted(maps.Keys(pl.own.MCPServers))
	settings := p.scratchSettings(pl, unproven, noModel)
	for _, name := range names {
		settings.Config["mcp_servers."+name+".required"] = codex.JSON(false) // or the thread would wait for it
	}
	// A call that was given up could still load the thread, with nobody to unload it.
	loaded, err := srv.StartThread(p.ctx, settings)
	if err != nil {
		return nil, err
	}
	defer p.watchScratch(srv, loaded.Thread.ID, func(codex.Event) {})()
	return askServers(ctx, srv, loaded.Thread.ID, names), cmp.Or(ctx.Err(), srv.Err())
}

// askServers asks for each configured server by itself, since the whole list waits for the slowest.
// Only that list has the servers of plugins.
func askServers(ctx context.Context, srv *server, thread string, names []string) []MCPServer {
	ctx, cancel := context.WithTimeout(ctx, mcpPatience)
	defer cancel()
	servers := make([]MCPServer, len(names))
	var each errgroup.Group
	for i, name := range names {
		servers[i] = MCPServer{Name: name, Condition: Silent}
		each.Go(func() error {
			listed, err := srv.MCPServers(ctx, thread, name)
			if len(listed) > 0 {
				servers[i] = describeServer(listed[0])
			}
			return err
		})
	}
	if each.Wait() != nil {
		return servers
	}
	all, _ := srv.MCPServers(ctx, thread, "") // failing that, the configured ones are still worth showing
	for _, listed := range all {
		if !slices.Contains(names, listed.Name) {
			servers = append(servers, describeServer(listed))
		}
	}
	return servers
}

func describeServer(listed codex.MCPServer) MCPServer {
	s := MCPServer{Name: listed.Name, Tools: slices.Sorted(maps.Keys(listed.Tools))}
	switch {
	case listed.Status == codex.MCPDisabled:
		s.Condition = Disabled
	case listed.Status == codex.MCPNeedsLogin:
		s.Condition = NeedsLogin
	case listed.Status == codex.MCPFailed, listed.Status == codex.MCPCancelled, listed.ToolsError != "":
		s.Condition = Broken
	case listed.Status == codex.MCPStarting && len(s.Tools) == 0:
		s.Condition = Silent
	}
	return s
}

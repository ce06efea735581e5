package runner

import (
	"context"

	"fcb/runner/internal/api"
	"fcb/runner/internal/host"
)

// Skill is one that "$name" calls on.
type Skill struct {
	Name  string `json:"name"`
	About string `json:"about,omitempty"`
}

// Skills implements Client. It lists only those that can be used.
func (e *Engine) Skills(ctx context.Context, session string) (usable []Skill, _ error) {
	all, err := commandEngine{e}.AllSkills(ctx, session)
	for _, skill := range all {
		if skill.Condition == host.Usable {
			usable = append(usable, Skill{e.Mask(skill.Name), api.Preview(e.Mask(skill.About))})
		}
	}
	return usable, err
}

func (e commandEngine) AllSkills(ctx context.Context, key string) ([]host.Skill, error) {
	spec, err := e.spec(ctx, key)
	if err != nil {
		return nil, err
	}
	return e.pool.Skills(ctx, spec)
}

func (e commandEngine) MCPServers(ctx context.Context, key string) ([]host.MCPServer, error) {
	spec, err := e.spec(ctx, key)
	if err != nil {
		return nil, err
	}
	return e.pool.MCPServers(ctx, spec)
}

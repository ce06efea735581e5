package runner

import "context"

// Skill is one that "$name" calls on.
type Skill struct {
	Name string `json:"name"`
}

// Skills implements Client.
func (e *Engine) Skills(context.Context, string) ([]Skill, error) { return nil, nil }

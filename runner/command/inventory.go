package command

import (
	"context"

	"fcb/runner/internal/api"
)

// Inventory is what /skills and /mcp need of the engine.
type Inventory interface{}

func showSkills(context.Context, *call) (api.Reply, error) { return api.Reply{}, nil }

func showServers(context.Context, *call) (api.Reply, error) { return api.Reply{}, nil }

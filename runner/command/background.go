package command

import (
	"context"

	"fcb/runner/internal/api"
)

// Processes is what /ps and /kill need of the engine.
type Processes interface{}

func showProcesses(context.Context, *call) (api.Reply, error) { return api.Reply{}, nil }

func killProcesses(context.Context, *call) (api.Reply, error) { return api.Reply{}, nil }

package feishu

import (
	"context"
	"errors"
	"time"
)

// BotStatus describes one bot.
type BotStatus struct {
	Project, AppID, State string
	Error                 string // why it is offline, or cannot deliver
	LastEvent             time.Time
	Owed                  int // answers and notices that Feishu has yet to accept
	CallsThisMonth        int
	PairingCode           string // while it has no owner
}

// Values of BotStatus.State.
const (
	Connecting = "connecting"
	Online     = "online"
	Offline    = "offline" // and trying again
)

// Status describes the bots, by project name.
func (s *Service) Status(ctx context.Context) []BotStatus {
	debts, err := s.engine.Owed(ctx)
	owed := make(map[*served]int)
	for _, e := range debts {
		b, _ := s.find(e.Route)
		owed[b]++
	}
	bots := s.all()
	all := make([]BotStatus, len(bots))
	for i, b := range bots {
		status := b.connection.status()
		status.Owed, status.CallsThisMonth, status.PairingCode = owed[b], b.delivery.Budget.Calls(), b.gate.Pairing.Code()
		if trouble := errors.Join(err, b.delivery.Trouble()); trouble != nil && status.Error == "" {
			status.Error = s.engine.Mask(trouble.Error())
		}
		all[i] = status
	}
	return all
}

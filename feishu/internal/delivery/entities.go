package delivery

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"fcb/feishu/card"
	"fcb/feishu/internal/bot"
	"fcb/runner/config"
	"fcb/runner/group"
	"fcb/runner/turn"
)

// spareLife leaves a turn a week of the fourteen days that an entity lives.
const spareLife = 7 * 24 * time.Hour

// entities makes CardKit cards, which can type their text out. Making one takes
// a round trip, so each project in use has one ready that shows a turn which has just begun.
type entities struct {
	bot     *bot.Bot
	scope   *group.Scope
	budget  *Budget
	cardKit bot.OptionalScope

	mu     sync.Mutex         // guards spares
	spares map[caption]*spare // nil while it is being made
}

// spare is a card that was made ahead of need.
type spare struct {
	uuid, entity string
	view         card.View
	made         time.Time
}

// wanted reports whether a new card should be a CardKit one.
func (e *entities) wanted() bool {
	return e.budget.streamMode() == config.StreamText && !e.cardKit.Missing()
}

func (e *entities) create(ctx context.Context, view card.View) (string, error) {
	entity, err := e.bot.API.CreateEntity(ctx, view.Card())
	e.cardKit.Note(err)
	return entity, err
}

// takeSpare returns the spare if it shows just what view does, or else nil.
func (e *entities) takeSpare(c caption, view card.View) *spare {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.spares[c]
	if s == nil || s.view.Frame != view.Frame {
		return nil
	}
	delete(e.spares, c)
	if time.Since(s.made) > spareLife {
		return nil
	}
	return s
}

// refill makes a spare in the background, unless there is one. A task's or a terminal's could be left over, so it gets none.
func (e *entities) refill(c caption) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, has := e.spares[c]; has || c.task+c.origin != "" || !e.wanted() || isClosed(e.scope.Draining()) {
		return
	}
	e.spares[c] = nil
	e.scope.Go(func(ctx context.Context) {
		s := &spare{uuid: rand.Text(), made: time.Now().Round(0)}
		s.view = c.on(e.bot.Draw()).Progress(new(turn.State), card.Style{Streaming: true, Card: s.uuid})
		var err error
		s.entity, err = e.create(ctx, s.view)
		if err != nil && ctx.Err() == nil {
			e.bot.Log.Warn("cannot make a card ahead of the next turn", "error", err)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.spares, c)
		if err == nil {
			e.spares[c] = s
			e.bot.Log.Debug("a card is ready for the next turn")
		}
	})
}

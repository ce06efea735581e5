package feishutest

import (
	"cmp"
	"encoding/json"
	"math"
	"time"
)

const streamLifetime = 10 * time.Minute

// entity is a CardKit card.
type entity struct {
	id         string
	app        *App
	born       time.Time
	body       body
	message    *message // that shows it
	sent       bool
	sequence   int64
	sequences  map[int64]bool // of all writes that it has taken
	uuids      map[string]bool
	streamEnds time.Time
	timedOut   bool // and no write has been told so yet
}

type cardSource struct {
	Type string `json:"type"`
	Data string `json:"data"`
}

type cardID struct {
	ID string `json:"card_id"`
}

// cardWrite is the part of a request that all writes to a card share.
type cardWrite struct {
	UUID     string `json:"uuid"`
	Sequence int64  `json:"sequence"`
}

func (c cardSource) check() *Error {
	if c.Type != "card_json" || c.Data == "" {
		return malformed("want the type card_json, and data")
	}
	return nil
}

// checkCard checks a card for CardKit, which reports only the shared fault code as the message API does.
func (s *Server) checkCard(app *App, content string) (body, *Error) {
	b, err := parseCard(app, content)
	if err != nil && err.Code == codeBadCardPart {
		err = err.inMessage()
	}
	return b, cmp.Or(err, s.audit(b.view))
}

func (s *Server) newEntity(app *App, b body) *entity {
	e := &entity{id: s.newID("7"), app: app, born: s.now(), sequences: map[int64]bool{}, uuids: map[string]bool{}}
	s.cards[e.id] = e
	s.setCard(e, b, CreateCard)
	return e
}

func (s *Server) setCard(e *entity, b body, via Endpoint) {
	if b.view.Streaming && !e.body.view.Streaming {
		s.startStream(e)
	}
	b.entity = e
	e.body = b
	if e.message != nil {
		e.message.show(b, via)
	}
}

func (s *Server) startStream(e *entity) {
	e.streamEnds, e.timedOut = s.now().Add(streamLifetime), false
}

// checkStream switches streaming off if its time is over.
func (s *Server) checkStream(e *entity) {
	if !e.body.view.Streaming || s.now().Before(e.streamEnds) {
		return
	}
	card, b := e.tree(), e.body
	card.child("config")["streaming_mode"] = false
	b.content, b.view.Streaming = encode(card), false
	s.setCard(e, b, "")
	e.timedOut = true
}

// tree returns a copy of the card to edit.
func (e *entity) tree() node {
	var card node
	_ = json.Unmarshal([]byte(e.body.content), &card) // it was checked when it was stored
	return card
}

func (s *Server) findCard(app *App, id string) (*entity, *Error) {
	e := s.cards[id]
	switch {
	case e == nil:
		return nil, refuse(200740, "The card entity does not exist")
	case e.app != app:
		return nil, refuse(300311, "The current application does not have permission to update/use this card")
	case s.now().Sub(e.born) > cardLifetime:
		return nil, refuse(200750, "The card entity has expired")
	}
	s.checkStream(e)
	return e, nil
}

func (s *Server) unsentCard(app *App, id string) (body, *Error) {
	e, err := s.findCard(app, id)
	switch {
	case s.cards[id] == nil:
		return body{}, refuse(codeBadCardPart, "cardid is invalid").inMessage()
	case err != nil:
		return body{}, err.inMessage()
	case e.sent:
		return body{}, refuse(CodeCardAlreadySent, "card binding biz count over limit").inMessage()
	}
	return e.body, nil
}

func (s *Server) createCard(r *request) (any, *Error) {
	var in cardSource
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if err := in.check(); err != nil {
		return nil, err
	}
	b, err := s.checkCard(r.App, in.Data)
	if err != nil {
		return nil, err
	}
	return cardID{s.newEntity(r.App, b).id}, nil
}

func (s *Server) convertCardID(r *request) (any, *Error) {
	var in struct {
		MessageID string `json:"message_id"`
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	m, err := s.ownMessage(r.App, in.MessageID)
	if err != nil {
		return nil, err
	}
	if m.kind != "interactive" {
		return nil, refuse(200740, "The message is not a card")
	}
	if m.entity == nil {
		m.entity = s.newEntity(r.App, m.body)
		m.entity.message, m.entity.sent = m, true
	}
	return cardID{m.entity.id}, nil
}

// writeCard decodes a request into in, of which w is a part, and replaces the card with what
// change returns. A refused write changes nothing, and uses up neither sequence nor uuid.
func (s *Server) writeCard(r *request, in any, w *cardWrite, change func(*entity) (string, *Error)) *Error {
	if err := r.decode(in); err != nil {
		return err
	}
	if w.Sequence < 1 || w.Sequence > math.MaxInt32 || len(w.UUID) > 64 {
		return malformed("sequence %d must be a positive int32, and a uuid has at most 64 characters", w.Sequence)
	}
	e, err := s.findCard(r.App, r.http.PathValue("card"))
	switch {
	case err != nil:
		return err
	case e.uuids[w.UUID]:
		return refuse(CodeUUIDReused, "UUID conflict")
	case w.Sequence <= e.sequence:
		r.overtaken = e.hasOvertaken(r, w.Sequence)
		return refuse(CodeBadSequence, "sequence number compare failed: %d after %d", w.Sequence, e.sequence)
	case e.message != nil && e.message.clicks > 0:
		return refuse(CodeClickPending, "The card is in an ongoing interaction and cannot be updated")
	case e.message != nil && e.message.recalled:
		return errRecalled()
	}
	if err := s.limitWrites(e, 10); err != nil { // Feishu does not say with which code
		return err
	}
	content, err := change(e)
	if err != nil {
		return err
	}
	b, err := s.checkCard(r.App, content)
	if err != nil {
		return err
	}
	e.sequence, e.sequences[w.Sequence] = w.Sequence, true
	if w.UUID != "" {
		e.uuids[w.UUID] = true
	}
	s.setCard(e, b, r.Endpoint)
	return nil
}

// hasOvertaken reports whether a stale write has a number of its own, and was given up by its caller.
// Stopping such a write is what a sequence is for, so the caller has broken no rule.
// Its wait holds up the whole server, but is long only for a caller that has broken a rule.
func (e *entity) hasOvertaken(r *request, sequence int64) bool {
	if e.sequences[sequence] {
		return false
	}
	select {
	case <-r.http.Context().Done():
		return true
	case <-time.After(200 * time.Millisecond): // net/http notices a closed connection only in the background
		return false
	}
}

// editCard is writeCard for a request that amounts to a list of actions.
func (s *Server) editCard(r *request, in any, w *cardWrite, actions func() ([]action, *Error)) *Error {
	var renewed *entity
	err := s.writeCard(r, in, w, func(e *entity) (string, *Error) {
		list, err := actions()
		if err != nil {
			return "", err
		}
		card := e.tree()
		for _, a := range list {
			if err := a.apply(card); err != nil {
				return "", err
			}
			if a.Params.Settings.child("config").is("streaming_mode") {
				renewed = e
			}
		}
		return encode(card), nil
	})
	if err == nil && renewed != nil { // only settings give a running stream another ten minutes
		s.startStream(renewed)
	}
	return err
}

func (s *Server) updateCard(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Card cardSource `json:"card"`
	}
	return nil, s.writeCard(r, &in, &in.cardWrite, func(e *entity) (string, *Error) {
		// Only the settings are documented to end a stream, so here nothing else does.
		var card node
		if e.body.view.Streaming && json.Unmarshal([]byte(in.Card.Data), &card) == nil && card != nil && !card.child("config").is("streaming_mode") {
			card.ensure("config")["streaming_mode"] = true
			return encode(card), in.Card.check()
		}
		return in.Card.Data, in.Card.check()
	})
}

func (s *Server) streamContent(r *request) (any, *Error) {
	var in struct {
		cardWrite
		Content string `json:"content"`
	}
	return nil, s.writeCard(r, &in, &in.cardWrite, func(e *entity) (string, *Error) {
		card, id := e.tree(), r.http.PathValue("element")
		element := locate(card, id).element
		switch tag := element.text("tag"); {
		case e.timedOut:
			e.timedOut = false
			return "", refuse(CodeStreamTimeout, "card streaming timeout")
		case !e.body.view.Streaming:
			return "", refuse(CodeStreamClosed, "streaming mode is closed")
		case in.Content == "":
			return "", refuse(CodeBadField, "field validation failed: content is empty")
		case element == nil:
			return "", errNoElement(300313, id)
		case tag != "markdown" && tag != "plain_text":
			return "", refuse(300310, "Only text elements can be streamed")
		}
		element["content"] = in.Content
		return encode(card), nil
	})
}

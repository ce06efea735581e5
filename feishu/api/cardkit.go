package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

// CardContent is a message that holds a card inline.
func CardContent(card string) Content { return Content{Type: "interactive", JSON: card} }

// EntityContent is a message that shows a CardKit card.
func EntityContent(entity string) Content {
	return CardContent(`{"type":"card","data":{"card_id":` + quote(entity) + `}}`)
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

type entityBody struct {
	Type string `json:"type"`
	Data string `json:"data"`
}

// CreateEntity makes a CardKit card, which can stream, and returns its id.
func (c *Client) CreateEntity(ctx context.Context, card string) (string, error) {
	created, err := call[struct {
		ID string `json:"card_id"`
	}](ctx, c, request{method: http.MethodPost, path: "cardkit/v1/cards", body: entityBody{"card_json", card}})
	return created.ID, err
}

var (
	updateEntity = request{method: http.MethodPut, path: "cardkit/v1/cards/:"}
	streamText   = request{method: http.MethodPut, path: "cardkit/v1/cards/:/elements/:/content"}
)

// UpdateEntity replaces a CardKit card. Each write to a card needs a higher sequence.
func (c *Client) UpdateEntity(ctx context.Context, entity string, sequence int, card string) error {
	r := updateEntity
	r.ids, r.body = []string{entity}, struct {
		Card     entityBody `json:"card"`
		Sequence int        `json:"sequence"`
	}{entityBody{"card_json", card}, sequence}
	_, err := call[struct{}](ctx, c, r)
	return err
}

// StreamText replaces the text of one element, which Feishu types out.
func (c *Client) StreamText(ctx context.Context, entity string, sequence int, element, text string) error {
	r := streamText
	r.ids, r.body = []string{entity, element}, struct {
		Content  string `json:"content"`
		Sequence int    `json:"sequence"`
	}{text, sequence}
	_, err := call[struct{}](ctx, c, r)
	return err
}

// Busy reports whether card writes are near a rate limit. Progress should then
// wait, and leave the rest to answers.
func (c *Client) Busy() bool {
	return slices.ContainsFunc([]request{patchMessage, updateEntity, streamText}, func(r request) bool {
		return !c.endpoints.roomy(r.endpoint(), time.Now())
	})
}

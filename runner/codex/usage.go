package codex

import (
	"bytes"
	"context"
	"slices"
)

// Allowance is how much of a ChatGPT plan is used in one span of time.
type Allowance struct {
	UsedPercent int   `json:"usedPercent"`
	Minutes     int   `json:"windowDurationMins"` // 0 if unknown, as is the next
	ResetsAt    int64 `json:"resetsAt"`           // Unix seconds
}

// Allowances asks ChatGPT for the login's, the shortest first.
func (c *Client) Allowances(ctx context.Context) (all []Allowance, _ error) {
	result, err := call[struct {
		RateLimits struct{ Primary, Secondary *Allowance }
	}](ctx, c, "account/rateLimits/read", nil)
	for _, allowance := range []*Allowance{result.RateLimits.Primary, result.RateLimits.Secondary} {
		if allowance != nil {
			all = append(all, *allowance)
		}
	}
	return all, err
}

// LastReviewer returns the thread that has done a thread's latest review in a directory. Codex reports no event of it.
func (c *Client) LastReviewer(ctx context.Context, thread, cwd string) (_ Thread, found bool) {
	const atOnce = 50
	reviewers, _ := c.listThreads(ctx, cwd, atOnce, "subAgentReview") // then it is not found
	i := slices.IndexFunc(reviewers, func(t Thread) bool { return t.Parent == thread })
	if i < 0 {
		return Thread{}, false
	}
	return reviewers[i], true
}

// Spent returns all the tokens that a thread has used. Codex has no call for that, so it is read from the end of its file.
func (t Thread) Spent() (_ Tokens, known bool) {
	for _, line := range slices.Backward(bytes.Split(readTail(t.Path, 2<<20), []byte{'\n'})) {
		var entry struct {
			Payload struct {
				Info struct {
					Total *struct {
						Input  int64 `json:"input_tokens"`
						Cached int64 `json:"cached_input_tokens"`
						Output int64 `json:"output_tokens"`
					} `json:"total_token_usage"`
				}
			}
		}
		if decode(line, &entry) == nil && entry.Payload.Info.Total != nil {
			total := entry.Payload.Info.Total
			return Tokens{Input: total.Input, Cached: total.Cached, Output: total.Output}, true
		}
	}
	return Tokens{}, false
}

package feishu

import (
	"math"
	"time"
)

// timing holds the waits that shape a conversation.
type timing struct {
	photoGap  time.Duration // how long a photo waits for the next one, or for words
	overtake  time.Duration // how long an urgent command keeps its place behind slow work
	silence   time.Duration // how long a turn that has said nothing goes without a card
	firstText time.Duration // how long the first token waits for more
	shortTurn time.Duration // how long what a card first shows stands, so that a short turn needs no other write
	write     time.Duration // the pause after the next write; later ones grow
	heartbeat time.Duration
	longTurn  time.Duration // past this, the asker has probably looked away
	retry     time.Duration // the first pause after a failure
}

var defaultTiming = timing{
	photoGap:  1500 * time.Millisecond,
	overtake:  300 * time.Millisecond,
	silence:   5 * time.Second, // a card before the first text costs a fourth call, and models think this long
	firstText: 100 * time.Millisecond,
	shortTurn: 4 * time.Second,
	write:     1500 * time.Millisecond,
	heartbeat: 2 * time.Minute,
	longTurn:  time.Minute,
	retry:     200 * time.Millisecond,
}

// maxProgressWrites is how often a turn's card changes before only the heartbeat is left.
const maxProgressWrites = 30

// pause returns how long a card stays as it is after a turn's nth write.
func (t timing) pause(n int) time.Duration {
	switch {
	case n <= 1:
		return t.shortTurn
	case n < maxProgressWrites:
		return time.Duration(float64(t.write) * math.Pow(1.13, float64(n-2))) // all of them last six minutes
	}
	return t.heartbeat
}

package codex

var IsKnown = isKnown

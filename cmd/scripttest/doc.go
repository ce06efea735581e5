// Package scripttest tests, through the built binary, the work that reaches a chat
// from outside it: what fcb send brings, and the turns that a terminal has left.
package scripttest

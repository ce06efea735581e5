// Package backgroundtest tests background commands and the ledger of usage, through the built fcb and the real Codex.
package backgroundtest

// Package faults holds only tests. They run the built fcb between the fake
// Feishu and the real Codex, under faults and under load; docs/reliability.md
// says what they check.
package faults

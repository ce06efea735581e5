// Package gatewaybench measures the CPU time and memory of the built `fcb proxy`
// against a proxy that only copies bytes; `make bench-gateway` runs it. It holds
// only benchmarks, which need Linux's /proc.
package gatewaybench

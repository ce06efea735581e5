// Package bench measures the built fcb through its real interfaces; `make bench`
// runs it. It holds only benchmarks, which need Linux's /proc.
package bench

// Package noprobe keeps Bubble Tea from asking the terminal for its background
// colour before main runs. That question would delay every fcb command, by
// seconds on a terminal that does not answer, and swallow what was typed ahead.
// fcb needs no answer: it draws in the terminal's own palette.
//
// Go initialises ready packages in the order of their import paths, and this
// one sorts before Bubble Tea's. Nothing else can put one package before another
// that does not import it, so a module path that sorts after
// github.com/charmbracelet needs Bubble Tea 2, which does not ask. The test
// here fails if the question gets out.
package noprobe

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) }

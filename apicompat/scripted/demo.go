package scripted

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// DemoModel is the model name that goes with [Demo].
const DemoModel = "scripted"

const (
	demoPace = 12 * time.Millisecond

	demoPatch = `*** Begin Patch
*** Add File: hello.sh
+#!/bin/sh
+echo "Hello from fcb"
*** End Patch
`
	demoIntro  = "**This model is scripted**: it cannot understand what you write. Codex, its sandbox and its tools are real."
	demoAdvice = "For real work, log in to Codex (`codex login`) or add a provider (`fcb init`), then run `fcb chat` without `--demo`."
)

// Demo is the script behind `fcb chat --demo`. It answers the first message
// with a tour of the tools on offer, and later ones with a short note.
func Demo(req Request) Reply {
	reply := demoReply(req)
	reply.Pace = demoPace
	return reply
}

func demoReply(req Request) Reply {
	switch {
	case len(req.Tools) == 0: // compaction
		return Reply{Text: demoIntro + " It has given its tour."}
	case req.Contains(demoIntro):
		return Reply{Text: "Your message arrived in the same thread, but a scripted model cannot act on it. " +
			"Try `/help` for what fcb itself does.\n\n" + demoAdvice}
	default:
		return Steps(demoTour(req)...)(req)
	}
}

// stop is one step of the tour.
type stop struct {
	title     string
	narration string
	call      Call
}

func demoTour(req Request) []Reply {
	stops := slices.DeleteFunc([]stop{
		{"Run a shell command", "I am a scripted model, here to show how a turn looks. First, a harmless command.", Shell("uname -sm && pwd")},
		{"Add a file with a patch", "Now a small file, in this scratch directory.", Custom("apply_patch", demoPatch)},
	}, func(s stop) bool { return !req.Offers(s.call.Name) })

	var titles []string
	for _, s := range stops {
		titles = append(titles, s.title)
	}
	var tour []Reply
	plan := func(done int) []Call {
		if !req.Offers("update_plan") || len(stops) == 0 {
			return nil
		}
		return []Call{Plan(done, titles...)}
	}
	for i, s := range stops {
		tour = append(tour, Reply{Text: s.narration, Calls: append(plan(i), s.call)})
	}
	if calls := plan(len(stops)); calls != nil {
		tour = append(tour, Reply{Calls: calls})
	}
	tour = append(tour, Reply{Text: demoSummary(stops)})
	tour[0].Reasoning = "This is the demo, so I follow a script: try each tool on offer, then sum up."
	return tour
}

func demoSummary(stops []stop) string {
	var b strings.Builder
	b.WriteString("## That was one turn\n\n" + demoIntro + "\n\n")
	if len(stops) > 0 {
		b.WriteString("| I asked Codex to | Tool |\n| --- | --- |\n")
		for _, s := range stops {
			fmt.Fprintf(&b, "| %s | `%s` |\n", s.title, s.call.Name)
		}
		b.WriteString("\n")
	}
	return b.String() + demoAdvice
}

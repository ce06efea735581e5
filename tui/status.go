package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fcb/runner"
	"fcb/runner/repo"
	"fcb/runner/turn"
	"fcb/runner/words"
	"fcb/tui/ink"
)

// fact is a part of the status line.
type fact struct {
	ink.Span
	gap    string // before it
	weight weight
}

// weight orders facts: a narrow screen loses the lightest first.
type weight int

const (
	elapsedWeight weight = iota
	effortWeight
	contextWeight
	modelWeight
	placeWeight
	branchWeight
	warningWeight
	modeWeight
	projectWeight
)

// beside makes a fact that belongs with the one before it, and apart one that does not.
func beside(w weight, style ink.Style, text string) fact { return fact{style.Of(text), " ", w} }

func apart(w weight, style ink.Style, text string) fact { return fact{style.Of(text), " · ", w} }

// status draws the last row: facts, or a passing remark, and a hint if there is room.
func (s *screen) status(project string, model turn.Model, usage turn.Usage, elapsed time.Duration, hint string, more ...fact) ink.Line {
	if s.flashed != nil {
		return append(ink.Line{ink.Spaces(2)}, s.flashed...).Truncate(s.width)
	}
	facts := append(make([]fact, 0, projectWeight+1), fact{ink.Cyan.Of(project), "  ", projectWeight})
	facts = append(facts, more...)
	facts = append(facts, apart(modelWeight, ink.Faint, ink.OneLine(cmp.Or(model.Name, s.say.DefaultModel))))
	if model.Effort != "" {
		facts = append(facts, beside(effortWeight, ink.Faint, ink.OneLine(model.Effort)))
	}
	if usage.Window > 0 {
		used, w, style := 100*usage.Context/usage.Window, contextWeight, ink.Faint
		if used >= 80 {
			w, style = warningWeight, ink.Yellow
		}
		facts = append(facts, apart(w, style, fmt.Sprintf(s.say.Context, used)))
	}
	if elapsed > 0 {
		facts = append(facts, apart(elapsedWeight, ink.Faint, s.say.Duration(elapsed)))
	}
	line, right := fit(facts, s.width), ink.Faint.Line(hint+"  ")
	if room := s.width - line.Width() - right.Width(); room >= 2 {
		return append(line, ink.Spaces(room), right[0])
	}
	return line
}

// fit joins facts. If they are too wide it shortens long ones, and then drops whole ones.
func fit(facts []fact, width int) ink.Line {
	const shortest = 18                       // cells: only a name is longer, so only names are cut
	line := make(ink.Line, 0, 2*len(facts)+2) // with room for a hint
	for shortened := false; ; shortened = true {
		line = line[:0]
		for _, f := range facts {
			line = append(line, ink.Faint.Of(f.gap), f.Span)
		}
		switch {
		case line.Width() <= width:
			return line
		case len(facts) == 1:
			return line.Truncate(width)
		case shortened:
			lightest := slices.MinFunc(facts, func(a, b fact) int { return cmp.Compare(a.weight, b.weight) }).weight
			at := slices.IndexFunc(facts, func(f fact) bool { return f.weight == lightest })
			facts = slices.Delete(facts, at, at+1)
		default:
			for i := range facts {
				facts[i].Text = ink.Plain.Line(facts[i].Text).Truncate(max(width/3-1, shortest)).String()
			}
		}
	}
}

// sessionFacts names what a session has of these: its mode, Feishu chat, branch and background commands.
func sessionFacts(say *words.Terminal, key runner.Key, info runner.Session) (facts []fact) {
	if info.Plan {
		facts = append(facts, beside(modeWeight, ink.Yellow|ink.Bold, say.PlanMode))
	}
	if key.Place != runner.Local || key.Job != "" {
		facts = append(facts, beside(placeWeight, ink.Magenta, placeName(say, key)))
	}
	if info.Branch != "" {
		facts = append(facts, beside(branchWeight, ink.Green, ink.OneLine(info.Branch)))
	}
	if info.Background > 0 {
		facts = append(facts, apart(warningWeight, ink.Yellow, fmt.Sprintf(say.Background, info.Background)))
	}
	return facts
}

func placeName(say *words.Terminal, key runner.Key) string {
	switch {
	case key.Job != "":
		key.Job = ""
		return joinFacts(placeName(say, key), say.OnSchedule)
	case key.Place == runner.Group && key.Topic != "":
		return say.InTopic
	case key.Place == runner.Group:
		return say.InGroup
	case key.Place == runner.Private:
		return say.InPrivate
	}
	return say.InTerminal
}

// joinFacts joins those that are not empty.
func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

// checkedOut names the branch that a directory is on, or else its commit, if it has either.
func checkedOut(ctx context.Context, dir string) string {
	const patience, shortCommit = 2 * time.Second, 7
	tree, err := repo.Find(dir)
	if err != nil || dir == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	git := tree.Git().Quiet()
	if branch, err := git.Branch(ctx); err != nil || branch != "" { // after an error, the status line does without
		return branch
	}
	commit, _ := git.Resolve(ctx, "HEAD")
	return commit[:min(len(commit), shortCommit)]
}

//go:build linux

package survivaltest

import (
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

// patient is Obey, but its commands keep the turn waiting for as long as Codex allows.
func patient(req scripted.Request) scripted.Reply {
	reply := runnertest.Obey(req)
	if len(reply.Calls) == 1 && reply.Calls[0].Name == "exec_command" {
		reply.Calls[0].Arguments = strings.Replace(reply.Calls[0].Arguments, "{", `{"yield_time_ms":30000,`, 1)
	}
	return reply
}

func TestATurnGoesOnOnItsCard(t *testing.T) {
	play(t, patient, func(s *scene) {
		s.start()
		s.say("run " + gated)
		s.awaitStart()
		card, codex := s.chat.WaitButton("Stop"), s.codex()
		s.restart()
		s.restart()
		s.touch("go")
		if answer := s.chat.WaitAnswer("42nd"); answer.ID != card.ID || len(s.chat.BotMessages()) != 1 {
			s.t.Errorf("the answer is not on the turn's only card:\n%s", s.chat)
		}
		s.ranOnce()
		s.say("and again")
		s.chat.WaitAnswer("heard: and again")
		if now := s.codex(); now != codex {
			s.t.Errorf("Codex was %d, and is %d", codex, now)
		}
	})
}

func TestACutStreamIsRetried(t *testing.T) {
	var asked atomic.Int32
	script := func(scripted.Request) scripted.Reply {
		if asked.Add(1) == 1 {
			return scripted.Reply{Text: "Half a thought", Hold: make(chan struct{})}
		}
		return scripted.Reply{Text: "Half a thought, and the rest."}
	}
	play(t, script, func(s *scene) {
		asked.Store(0)
		s.start()
		s.say("think")
		card := s.chat.WaitText("Half a thought")
		s.restart()
		answer := s.chat.WaitAnswer("and the rest")
		for _, write := range answer.Writes {
			if answer.ID != card.ID || strings.Count(write.Text+write.Folded, "Half a thought") > 1 {
				s.t.Fatalf("the cut text is still shown: %s %s\n%s", write.Text, write.Folded, s.chat)
			}
		}
	})
}

func TestATurnCanBeSteeredAndStopped(t *testing.T) {
	play(t, patient, func(s *scene) {
		s.start()
		s.say("run " + gated)
		s.awaitStart()
		s.restart()
		s.say("hang")
		s.until("a receipt", func() bool {
			return len(s.chat.Messages()) > 3 || len(s.chat.Messages()[len(s.chat.Messages())-1].Reactions) > 0
		})
		s.restart() // while Codex holds the message back for the command
		s.touch("go")
		card := s.chat.WaitText("Thinking it over")
		card.Click(s.Owner, "Stop")
		card.Wait("the turn to stop", func(m feishutest.Message) bool { return strings.Contains(m.Text, "Stopped") })
		s.say("done")
		s.chat.WaitAnswer("heard: done")
		requests := s.Model.Requests()
		if n := strings.Count(string(requests[len(requests)-1].Body), `"hang"`); n != 1 {
			s.t.Errorf("the model got the message %d times", n)
		}
	})
}

func TestATurnThatEndedMeanwhileIsDeliveredAndCanBeUndone(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		if results := req.Results(); len(results) == 1 {
			return scripted.Reply{Calls: []scripted.Call{scripted.Shell("sleep 1.2; echo late >late; echo $((6*7))nd")}}
		}
		return patient(req)
	}
	play(t, script, func(s *scene) {
		s.withoutGateway()
		s.must(exec.Command("git", "init", "-q", s.Project().Path).Run())
		s.start()
		s.say("run " + gated)
		s.awaitStart()
		card := s.chat.WaitButton("Stop")
		s.kill()
		s.touch("go")
		s.awaitEnd(1)
		s.start()
		answer := s.chat.WaitAnswer("42nd")
		if answer.ID != card.ID || !strings.Contains(answer.Folded, "echo late") {
			s.t.Errorf("the card lacks what happened meanwhile: %s\n%s", answer.Folded, s.chat)
		}
		s.ranOnce()
		answer.Click(s.Owner, "Undo")
		s.until("the late write to be undone", func() bool { return s.read("late") == "" })
	})
}

func TestATurnThatFailedMeanwhileSaysWhy(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		if len(req.Results()) > 0 {
			return scripted.Reply{Status: 400, Text: "the model objects"}
		}
		return patient(req)
	}
	play(t, script, func(s *scene) {
		s.leaveATurnAlone()
		s.awaitEnd(1)
		s.start()
		s.chat.WaitAnswer("the model objects")
		s.expectCount("Continue", 0)
	})
}

// The delays aim at the steps of moving the conversation. Wherever a kill falls, the outcome is the same.
func TestATurnGoesOnToItsFallback(t *testing.T) {
	for _, delay := range []time.Duration{20 * time.Millisecond, 60 * time.Millisecond, 150 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			refused := make(chan struct{}, 100)
			s := newScene(t, func(req scripted.Request) scripted.Reply {
				if len(req.Results()) > 0 && req.Model != "spare-model" {
					refused <- struct{}{}
					return scripted.Reply{Status: 402, Text: "Insufficient Balance"}
				}
				return patient(req)
			})
			spare := *s.File.Providers["scripted"]
			spare.Models = []string{"spare-model"}
			s.File.Providers["spare"], s.File.Projects[runnertest.Project].Fallback = &spare, []string{"spare"}
			s.touch("go")
			s.start()
			s.say("run " + gated)
			<-refused
			time.Sleep(delay)
			s.restart()
			s.chat.WaitAnswer("42nd")
			s.ranOnce()
			s.expectCount("Continue", 0)
		})
	}
}

func TestAnApprovalIsAnsweredOnItsCard(t *testing.T) {
	play(t, runnertest.Obey, func(s *scene) {
		s.start()
		s.say("escalate echo once >>ran; echo $((6*7))nd")
		prompt := s.chat.WaitButton("Allow once")
		s.restart()
		s.restart()
		prompt.Now().Click(s.Owner, "Allow once")
		s.restart()
		s.chat.WaitAnswer("42nd")
		s.ranOnce()
		s.expectCount("Allow once", 1)
	})
}

func TestAnApprovalAskedMeanwhileShowsItsPatch(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		if len(req.Results()) == 1 {
			return scripted.Reply{Calls: []scripted.Call{scripted.Shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ../outside\n+far away\n*** End Patch\nEOF")}}
		}
		return patient(req)
	}
	play(t, script, func(s *scene) {
		s.leaveATurnAlone()
		s.until("the patch", func() bool { return len(s.Model.Requests()) == 2 })
		s.start()
		prompt := s.chat.WaitButton("Allow once")
		if !strings.Contains(prompt.Text+prompt.Folded, "far away") {
			s.t.Errorf("the prompt has no diff:\n%s", s.chat)
		}
		prompt.Click(s.Owner, "Decline")
		s.chat.WaitAnswer("ran:")
	})
}

func TestAQuestionIsAnsweredInWords(t *testing.T) {
	play(t, runnertest.Obey, func(s *scene) {
		s.ConfigureCodex("features.default_mode_request_user_input = true")
		s.start()
		s.say(`call request_user_input {"questions":[{"id":"q","header":"Colour","question":"Which colour?","options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]}]}`)
		s.chat.WaitText("Which colour?")
		s.kill()
		s.say("mauve")
		s.start()
		s.chat.WaitAnswer(`["mauve"]`)
	})
}

func TestAFileAskedForMeanwhileIsSentOnce(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		if len(req.Results()) == 1 {
			return scripted.Reply{Calls: []scripted.Call{scripted.Tool("send_file", map[string]string{"path": "ran"})}}
		}
		return patient(req)
	}
	play(t, script, func(s *scene) {
		s.leaveATurnAlone()
		s.until("the call", func() bool { return len(s.Model.Requests()) == 2 })
		s.start()
		s.chat.Wait("the file", func(m feishutest.Message) bool { return m.FileName == "ran" })
		s.restart()
		s.chat.WaitAnswer("ran: Sent.")
		if files := slices.DeleteFunc(s.chat.BotMessages(), func(m feishutest.Message) bool { return m.FileName == "" }); len(files) != 1 {
			s.t.Errorf("%d files were sent", len(files))
		}
	})
}

func TestAReviewGoesOn(t *testing.T) {
	var verdict atomic.Pointer[chan struct{}]
	script := func(scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "All is well.", Hold: *verdict.Load()}
	}
	play(t, script, func(s *scene) {
		verdict.Store(new(make(chan struct{})))
		s.withoutGateway()
		s.start()
		s.say("/review everything")
		s.until("the reviewer", func() bool { return len(s.Model.Requests()) == 1 })
		s.restart()
		close(*verdict.Load())
		s.chat.WaitAnswer("All is well.")
		s.expectCount("Continue", 0)
	})
}

func TestAReviewThatEndsAloneKeepsItsSteps(t *testing.T) {
	play(t, patient, func(s *scene) {
		s.withoutGateway()
		s.start()
		s.say("/review run " + gated)
		s.awaitStart()
		s.kill()
		s.touch("go")
		s.awaitEnd(2) // the reviewer's thread has one too
		s.start()
		if answer := s.chat.WaitAnswer("42nd"); strings.Count(answer.Folded, "echo once") != 1 {
			s.t.Errorf("the reviewer's command is not shown once: %s", answer.Folded)
		}
	})
}

func TestAGoalsTurnsAreAllDelivered(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		goal := func(call string, arguments map[string]string) scripted.Reply {
			name := req.Tools[slices.IndexFunc(req.Tools, func(tool string) bool { return strings.HasSuffix(tool, call) })]
			return scripted.Reply{Calls: []scripted.Call{scripted.Tool(name, arguments)}}
		}
		switch done := len(req.Texts("tool")); {
		case done == 0:
			return goal("create_goal", map[string]string{"objective": "count"})
		case done == 1:
			return scripted.Reply{Calls: []scripted.Call{scripted.Tool("exec_command", map[string]any{"cmd": gated, "yield_time_ms": 30000})}}
		case !req.Contains("First done."):
			return scripted.Reply{Text: "First done."}
		case !req.Contains("Second done."):
			return scripted.Reply{Text: "Second done."}
		case done == 2:
			return goal("update_goal", map[string]string{"status": "complete"})
		}
		return scripted.Reply{Text: "Third done."}
	}
	play(t, script, func(s *scene) {
		s.withoutGateway()
		s.start()
		s.say("pursue")
		s.awaitStart()
		s.kill()
		s.touch("go")
		s.awaitEnd(3)
		s.start()
		s.chat.WaitAnswer("Third done.")
		s.restart()
		s.say("/status")
		s.chat.WaitAnswer(runnertest.Project)
		for _, answer := range []string{"First done.", "Second done.", "Third done."} {
			s.expectCount(answer, 1)
		}
	})
}

func TestASubAgentsApprovalOutlivesItsParentsTurnAndFcb(t *testing.T) {
	script := func(req scripted.Request) scripted.Reply {
		if req.LastUser() == "delegate" && len(req.Results()) == 0 {
			return scripted.Reply{Calls: []scripted.Call{scripted.Tool(req.Qualified("spawn_agent"), map[string]string{"message": "escalate echo once >>ran"})}}
		}
		return runnertest.Obey(req)
	}
	play(t, script, func(s *scene) {
		s.start()
		s.say("delegate")
		s.chat.WaitAnswer("ran:")
		prompt := s.chat.WaitButton("Allow once")
		s.restart()
		prompt.Now().Click(s.Owner, "Allow once")
		s.awaitStart()
		s.ranOnce()
		s.expectCount("Allow once", 1)
	})
}

func TestAGuestsCommandStillWaitsForAnOwner(t *testing.T) {
	play(t, runnertest.Obey, func(s *scene) {
		guest := s.Feishu.NewUser("Guest")
		s.File.Projects[runnertest.Project].Feishu.AllowFrom = []string{guest.OpenID(s.Bot)}
		s.must(exec.Command("git", "init", "-q", s.Project().Path).Run())
		s.start()
		chat := s.Feishu.Private(guest, s.Bot)
		chat.Say(guest, "run echo $((6*7))nd | tee work")
		chat.WaitAnswer("42nd")
		chat.Say(guest, "/commit my work")
		prompt := s.chat.WaitButton("Decline")
		s.restart()
		prompt.Now().Click(s.Owner, "Decline")
		chat.WaitText("/commit")
		s.expectCount("Decline", 1)
		prompt.Wait("the decision", func(m feishutest.Message) bool { return strings.Contains(m.Text, "Declined") })
	})
}

func TestADecisionThatACrashKeptOffItsCardIsShown(t *testing.T) {
	play(t, runnertest.Obey, func(s *scene) {
		s.start()
		s.say("escalate echo once >>ran; echo $((6*7))nd")
		prompt := s.chat.WaitButton("Allow once")
		heal := s.Feishu.Fail(feishutest.Fault{LoseRequest: true})
		prompt.Click(s.Owner, "Allow once")
		s.awaitStart()
		s.kill()
		heal()
		writes := len(prompt.Now().Writes)
		s.start()
		s.chat.WaitAnswer("42nd")
		settled := prompt.Wait("its update", func(m feishutest.Message) bool { return len(m.Writes) > writes })
		if !strings.Contains(settled.Text, "Allowed once") {
			s.t.Errorf("the card says %q", settled.Text)
		}
	})
}

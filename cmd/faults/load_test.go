package faults

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"fcb/apicompat/scripted"
	"fcb/cmd/fcbtest"
	"fcb/feishu/feishutest"
	"fcb/runner/runnertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// askInGroups sends a request in each of n new groups at once.
func askInGroups(host *fcbtest.Host, n int) (groups []*feishutest.Chat) {
	for i := range n {
		group := host.Feishu.Group(fmt.Sprint("group ", i), host.Owner, host.Bot)
		group.Say(host.Owner, fmt.Sprintf("task %d.", i), feishutest.Mention(host.Bot))
		groups = append(groups, group)
	}
	return groups
}

// together has the model answer nobody until n requests wait for it.
func together(n int, script scripted.Script) scripted.Script {
	var mu sync.Mutex
	everyone := make(chan struct{})
	return func(req scripted.Request) scripted.Reply {
		mu.Lock()
		if n--; n == 0 {
			close(everyone)
		}
		mu.Unlock()
		select {
		case <-everyone:
		case <-req.Gone:
		}
		return script(req)
	}
}

func TestSixtyFourTurnsRunAtOnce(t *testing.T) {
	const turns = 64
	host := fcbtest.NewHost(t, together(turns, runnertest.Obey), feishutest.WithWaitTimeout(3*time.Minute))
	host.Serve()
	for i, group := range askInGroups(host, turns) {
		group.WaitAnswer(fmt.Sprintf("heard: task %d.", i))
	}
	if got := len(host.Model.Requests()); got != turns {
		t.Errorf("the model got %d requests, so some did not wait together", got)
	}
}

func TestFiftyBusyChatsKeepToTheRateLimits(t *testing.T) {
	const chats = 50
	host := fcbtest.NewHost(t, together(chats, func(req scripted.Request) scripted.Reply {
		if len(req.Results()) == 0 {
			return scripted.Reply{Text: "First a plan.", Calls: []scripted.Call{scripted.Plan(0, "think", "answer")}}
		}
		return scripted.Reply{Text: strings.Repeat("word ", 40) + "finished", Pace: 200 * time.Millisecond}
	}), feishutest.WithWaitTimeout(3*time.Minute))
	host.Serve()
	groups := askInGroups(host, chats)
	for i, group := range groups {
		group.Say(host.Feishu.NewUser(fmt.Sprint("Colleague ", i)), "small talk, for which a name is looked up")
	}
	for _, group := range groups {
		group.WaitAnswer("finished")
	}
	host.Feishu.AssertNoRefusals()
	if live := host.Bot.Count(feishutest.CreateCard); live < chats {
		t.Errorf("only %d of %d chats had a live card", live, chats)
	}
}

// The flood's replies are held up at Feishu and its turn at the model, for as
// long as the other chat takes. Any queue that the two shared would never move.
func TestAFloodInOneChatDoesNotDelayAnother(t *testing.T) {
	const flood = 150
	host := fcbtest.NewHost(t, runnertest.Obey)
	host.Serve()
	noisy, quiet := host.Feishu.Private(host.Owner, host.Bot), host.Feishu.Group("quiet", host.Owner, host.Bot)
	noisy.Say(host.Owner, "hang")
	noisy.WaitText("Thinking it over")

	var asked sync.Map
	release := make(chan struct{})
	host.Feishu.Intercept(func(c feishutest.Call) (fault feishutest.Fault) {
		if _, ok := asked.Load(c.URL); ok {
			fault.Hold = release
		}
		return fault
	})
	for i := range flood {
		for _, text := range []string{fmt.Sprintf("flood %d.", i), "/cost"} {
			asked.Store("/open-apis/im/v1/messages/"+noisy.Say(host.Owner, text).ID+"/reply", true)
		}
	}
	quiet.Say(host.Owner, "may I", feishutest.Mention(host.Bot))
	quiet.WaitAnswer("heard: may I")
	if replies := len(noisy.BotMessages()); replies > flood/2 {
		t.Errorf("the flood had %d replies before the other chat had one", replies)
	}

	close(release)
	noisy.Say(host.Owner, "/interrupt")
	last := fmt.Sprintf("flood %d.", flood-1)
	heard := func() []string {
		requests := host.Model.Requests()
		return requests[len(requests)-1].Texts("user")
	}
	for start := time.Now(); !strings.Contains(strings.Join(heard(), "\n"), last); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("the model never got the whole flood: %q", heard())
		}
	}
	rest := strings.Join(heard(), "\n")
	for i := range flood {
		var found bool
		if _, rest, found = strings.Cut(rest, fmt.Sprintf("flood %d.", i)); !found {
			t.Fatalf("message %d of the flood is missing or out of order", i)
		}
	}
}

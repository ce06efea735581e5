package api

import (
	"fmt"
	"strings"
	"unicode"
)

// Place is the kind of conversation that a session belongs to.
type Place string

// Places.
const (
	Group   Place = "group"
	Private Place = "p2p"
	Local   Place = "local"
)

// Key identifies a session.
type Key struct {
	Project string
	Place   Place
	Chat    string // a chat id, or a local session's name
	Topic   string // in a group its topic, and elsewhere the name of a task
	Job     string // the recurring job whose runs it holds, apart from the chat's conversation
}

// jobPrefix marks a key's last part as a job's. No topic or task has a dot in its name.
const jobPrefix = "job."

// ParseKey reads a key as String writes it.
func ParseKey(s string) (Key, error) {
	var k Key
	if parts := strings.Split(s, ":"); len(parts) >= 3 {
		k = Key{Project: parts[0], Place: Place(parts[1]), Chat: parts[2]}
		for _, part := range parts[3:] {
			if job, isJob := strings.CutPrefix(part, jobPrefix); isJob {
				k.Job = job
			} else {
				k.Topic = part
			}
		}
	}
	known := k.Place == Group || k.Place == Private || k.Place == Local
	if !known || k.Project == "" || k.Chat == "" || k.String() != s || strings.ContainsFunc(s, unicode.IsControl) {
		return Key{}, fmt.Errorf("%q is not a session key; one looks like shop:local:main or shop:group:oc_123", s)
	}
	return k, nil
}

func (k Key) String() string {
	s := k.Project + ":" + string(k.Place) + ":" + k.Chat
	if k.Topic != "" {
		s += ":" + k.Topic
	}
	if k.Job != "" {
		s += ":" + jobPrefix + k.Job
	}
	return s
}

// WithoutJob is the session in whose chat or topic a job's session posts. Any other is itself.
func (k Key) WithoutJob() Key {
	k.Job = ""
	return k
}

// WholeChat is the session of a key's chat, outside any topic, task or job.
func (k Key) WholeChat() Key { return Key{Project: k.Project, Place: k.Place, Chat: k.Chat} }

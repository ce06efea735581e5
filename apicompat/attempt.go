package apicompat

import (
	"bytes"
	"slices"
)

// Attempt writes a request for a provider, more plainly after each refusal.
type Attempt struct {
	// Body is the Chat request to send next, as [Request.Chat] returns it.
	Body [][]byte
	// Changes says what has been repaired.
	Changes []string

	request *Request
	dialect Dialect
	memory  *Memory
	model   uint64
	lessons []lesson // kept only once the provider accepts the request
}

// Repair looks for something that the failure complains of and the request
// can do without. It reports whether Body has changed and is worth sending.
func (a *Attempt) Repair(f *Failure) bool {
	const maxChanges = 10
	if len(a.Changes) == maxChanges {
		return false
	}
	// A repair after which the complaint goes on was a wrong guess.
	a.lessons = slices.DeleteFunc(a.lessons, func(l lesson) bool { return l.repair.answers(f) })
	for i := range repairs {
		p := &repairs[i]
		if !p.answers(f) {
			continue
		}
		if p.feature == allImages && a.memory.recall(a.model).sees {
			continue // the fault is in this caller's images
		}
		l := a.memory.newLesson(p, a.request, f)
		dialect := l.apply(a.dialect)
		if body := a.request.Chat(dialect); !bytes.Equal(bytes.Join(body, nil), bytes.Join(a.Body, nil)) {
			a.Body, a.dialect, a.lessons = body, dialect, append(a.lessons, l)
			a.Changes = append(a.Changes, "left out "+p.feature)
			return true
		}
	}
	return false
}

// Accepted notes that the provider has begun to answer, so the repairs were right.
// The attempt no longer refers to the request afterwards.
func (a *Attempt) Accepted() {
	saw := !a.dialect.refuses(allImages) && len(a.request.images()) > a.dialect.refusedImages
	if saw || len(a.lessons) > 0 {
		a.memory.update(a.model, func(k *knowledge) {
			k.learn(a.lessons)
			k.sees = k.sees || saw
		})
	}
	a.request, a.Body, a.lessons = nil, nil, nil
}

// Answered notes what the provider calls reasoning, since it reads only that name back.
func (a *Attempt) Answered(reply *Reply) {
	if name := reply.reasoningField; name != "" {
		a.memory.update(a.model, func(k *knowledge) {
			if k.reasoningField == "" { // a name that changed would miss the prompt cache
				k.reasoningField = name
			}
		})
	}
}

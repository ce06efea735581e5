package codex

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Handler receives a thread's events and those of its sub-agents, in order. It
// must not block, nor call the client.
type Handler func(Event)

type route struct {
	root   string
	handle Handler
}

// router sorts events by thread.
type router struct {
	routing sync.Mutex // guards the fields below, and is held while a handler runs
	routes  map[string]route
	held    map[string][]Event // of threads whose parent is being looked up
	exited  bool
}

// Route sends a thread's events to handle, in place of any earlier handler.
func (r *router) Route(thread string, handle Handler) {
	r.routing.Lock()
	defer r.routing.Unlock()
	if r.exited {
		handle(Event{Method: Exited, ThreadID: thread})
		return
	}
	r.adopt(thread, route{thread, handle})
}

// Unroute forgets a thread and its sub-agents.
func (r *router) Unroute(thread string) {
	r.routing.Lock()
	defer r.routing.Unlock()
	maps.DeleteFunc(r.routes, func(_ string, to route) bool { return to.root == thread })
}

func (r *router) adopt(thread string, to route) {
	r.routes[thread] = to
	held := r.held[thread]
	delete(r.held, thread)
	for _, e := range held {
		r.deliver(to, e)
	}
}

func (r *router) deliver(to route, e Event) {
	e.SubAgent = e.ThreadID != to.root
	to.handle(e)
}

func (r *router) exit() {
	r.routing.Lock()
	defer r.routing.Unlock()
	r.exited = true
	for thread, to := range r.routes {
		if thread == to.root {
			to.handle(Event{Method: Exited, ThreadID: thread})
		}
	}
	clear(r.routes)
}

// dispatch delivers an event. Codex does not announce sub-agents, so the events
// of an unknown thread are held while it is asked whose child that is.
func (c *Client) dispatch(e Event) {
	c.routing.Lock()
	defer c.routing.Unlock()
	if to, ok := c.routes[e.ThreadID]; ok {
		c.deliver(to, e)
		return
	}
	if len(c.held[e.ThreadID]) == 0 {
		c.tasks.Go(func() { c.findParent(e.ThreadID) })
	}
	c.held[e.ThreadID] = append(c.held[e.ThreadID], e)
}

func (c *Client) findParent(thread string) {
	const maxDepth = 16
	var ancestors []string
	for id := thread; len(ancestors) < maxDepth; {
		t, err := c.ReadThread(context.Background(), id)
		if err != nil || t.Parent == "" {
			break
		}
		id = t.Parent
		ancestors = append(ancestors, id)
	}
	if len(ancestors) == 0 { // it may be a thread that was just loaded, and is about to be routed
		select {
		case <-time.After(time.Second):
		case <-c.done:
		}
	}

	c.routing.Lock()
	defer c.routing.Unlock()
	for _, id := range ancestors {
		if to, ok := c.routes[id]; ok {
			c.adopt(thread, to)
			return
		}
	}
	for _, e := range c.held[thread] {
		if e.Request != nil {
			e.Request.Reject("nobody is attending to this thread")
		}
	}
	delete(c.held, thread)
}

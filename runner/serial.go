package runner

import "sync"

// tasks counts goroutines. Unlike a WaitGroup it may be added to at any time.
type tasks struct {
	mu      sync.Mutex
	running int
	idle    chan struct{} // closed when running returns to zero
}

func (t *tasks) start(task func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running++; t.running == 1 {
		t.idle = make(chan struct{})
	}
	go func() {
		task()
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.running--; t.running == 0 {
			close(t.idle)
		}
	}()
}

func (t *tasks) wait() {
	t.mu.Lock()
	idle := t.idle
	t.mu.Unlock()
	if idle != nil {
		<-idle
	}
}

// serial hands items to one function, in order and never concurrently. Pushing
// does not block, and an empty queue has no goroutine.
type serial[T any] struct {
	tasks  *tasks
	handle func(batch []T)

	mu       sync.Mutex
	items    []T
	draining bool
}

func (q *serial[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	if !q.draining {
		q.draining = true
		q.tasks.start(q.drain)
	}
}

func (q *serial[T]) drain() {
	for {
		q.mu.Lock()
		batch := q.items
		q.items, q.draining = nil, len(batch) > 0
		q.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		q.handle(batch)
	}
}

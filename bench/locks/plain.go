package locks

import "sync"

// A mutex runs each section on its caller's goroutine, under a sync.Mutex.
type mutex struct{ mu sync.Mutex }

func (m *mutex) Do(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// An actor runs every section on one goroutine, which serves a channel.
type actor struct {
	requests chan request
	replies  sync.Pool // of chan struct{}
}

type request struct {
	section func()
	reply   chan struct{}
}

func newActor() *actor {
	a := &actor{requests: make(chan request, 256)}
	a.replies.New = func() any { return make(chan struct{}, 1) }
	go func() {
		for r := range a.requests {
			r.section()
			r.reply <- struct{}{}
		}
	}()
	return a
}

func (a *actor) Do(f func()) {
	reply := a.replies.Get().(chan struct{})
	a.requests <- request{f, reply}
	<-reply
	a.replies.Put(reply)
}

// stop ends the goroutine.
func (a *actor) stop() { close(a.requests) }

// Echo is a program written for ants: a gnet server on loopback that answers
// from gnet's own pool, and its clients. It does not import forage.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/panjf2000/ants/v2"
	antssync "github.com/panjf2000/ants/v2/pkg/sync"
	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/pool/goroutine"
)

const clients, messages = 20, 50

type server struct {
	gnet.BuiltinEventEngine
	booted chan gnet.Engine
}

func (s *server) OnBoot(e gnet.Engine) gnet.Action {
	s.booted <- e
	return gnet.None
}

func (s *server) OnTraffic(c gnet.Conn) gnet.Action {
	data := make([]byte, c.InboundBuffered())
	_, err := c.Read(data)
	check(err)
	check(goroutine.DefaultWorkerPool.Submit(func() { check(c.AsyncWrite(data, nil)) }))
	return gnet.None
}

func main() {
	time.AfterFunc(time.Minute, func() { panic("no end after a minute") })
	s := &server{booted: make(chan gnet.Engine, 1)}
	go func() {
		check(gnet.Run(s, "tcp4://127.0.0.1:0", gnet.WithMulticore(true)))
	}()
	addr := address(<-s.booted)

	var wg sync.WaitGroup
	lock, echoed := antssync.NewSpinLock(), 0
	pool, err := ants.NewPoolWithFuncGeneric(clients, func(id int) {
		defer wg.Done()
		n := talk(addr, id)
		lock.Lock()
		defer lock.Unlock()
		echoed += n
	})
	check(err)
	for id := 0; id < clients; id++ {
		wg.Add(1)
		check(pool.Invoke(id))
	}
	wg.Wait()
	check(pool.ReleaseTimeout(time.Minute))
	check(goroutine.DefaultWorkerPool.ReleaseTimeout(time.Minute))
	fmt.Println("echoed", echoed, "on", reflect.TypeOf(goroutine.DefaultWorkerPool))
}

// address returns where the engine listens.
func address(e gnet.Engine) string {
	fd, err := e.Dup()
	check(err)
	f := os.NewFile(uintptr(fd), "listener")
	defer f.Close()
	l, err := net.FileListener(f)
	check(err)
	defer l.Close()
	return l.Addr().String()
}

// talk sends its messages one at a time, and returns how many came back intact.
func talk(addr string, id int) (intact int) {
	conn, err := net.Dial("tcp", addr)
	check(err)
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for i := 0; i < messages; i++ {
		sent := fmt.Sprintln("client", id, "message", i)
		_, err := conn.Write([]byte(sent))
		check(err)
		got, err := replies.ReadString('\n')
		check(err)
		if got == sent {
			intact++
		}
	}
	return intact
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Package foragehttp limits how many HTTP requests are served, or sent, at once.
//
// Each request runs on its own goroutine under [forage.Pool.Do], so the pool's
// options say who waits and who is refused. With [forage.WithShedding] an
// overloaded server goes on answering as many requests in time as it can; with
// [forage.Pool.Sub] or [Limiter.Key] tenants share it fairly.
//
// A request holds its slot until its handler returns: while it reads a slow body,
// streams an answer, or serves a hijacked connection. Give the server timeouts, and
// where slots are few, call Do around the work alone. A handler that waits for
// another slot of the pool that admitted it can deadlock; give its tasks a pool of
// their own.
//
// # Waiting requests
//
// A request leaves the line if its client hangs up. It is refused once it has waited
// for the server's WriteTimeout, or for its ReadTimeout with a body still to be read.
//
// Over HTTP/1, net/http notices a hang-up only once the body has been read. So after
// 10 ms a goroutine reads a body whose Content-Length is at most 64 KiB into memory, and
// the Request's Body is replaced by one that gives the same bytes and errors. The request
// is admitted in its turn, whether or not the body has arrived. If it has still not when
// the handler returns, the connection is closed after the answer.
//
// Any other HTTP/1 body is left to the handler, and its request stays in line after the
// client has gone: one that is larger or chunked, that comes with an Expect or Upgrade
// header, or that outer middleware has wrapped.
//
// # HTTP/2 uploads
//
// The requests on an HTTP/2 connection share one flow-control window. If the unread
// bodies of waiting requests filled it, the admitted requests could never read
// theirs. With net/http's defaults one upload can do that, so a request that has
// waited 10 ms, and whose body is or turns out to be over 64 KiB, is refused with
// [forage.ErrPoolOverload]. Smaller bodies are read ahead, which sends "100 Continue"
// to a client that expects it. A panic in a middleware's Body is kept for the handler's Read.
//
// No upload is refused for its size, and none is read ahead, if the connection's
// window has room for the windows of all its streams:
//
//	server.HTTP2 = &http.HTTP2Config{
//		MaxConcurrentStreams:          48,
//		MaxReceiveBufferPerStream:     64 << 10,
//		MaxReceiveBufferPerConnection: 48 * 64 << 10,
//	}
//
// Each connection may then buffer 3 MiB, and each upload sends at most 64 KiB in a
// round trip. The settings are read from [http.Server.HTTP2]; those of a
// golang.org/x/net/http2.Server cannot be seen, and are taken for the defaults.
package foragehttp

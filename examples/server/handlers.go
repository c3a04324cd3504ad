package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

// The limits of one request.
const (
	maxBody   = 64 << 10
	maxLines  = 256
	maxRounds = 100_000
)

type digest = [sha256.Size]byte

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /hash", foragehttp.Limit(s.open, http.HandlerFunc(s.handleHash)))
	mux.Handle("POST /panic", foragehttp.Limit(s.open, http.HandlerFunc(s.handlePanic)))
	// These have no limit, for they are needed most under overload.
	mux.HandleFunc("GET /metrics", s.handleMetrics)
	mux.HandleFunc("GET /debug/longest", s.handleLongest)
	return mux
}

// handleHash answers each line of the body with its digest, in hexadecimal.
func (s *service) handleHash(w http.ResponseWriter, r *http.Request) {
	rounds, err := parseRounds(r.URL.RawQuery)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	lines, status, err := readLines(w, r)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}

	sums := make([]digest, len(lines))
	if err := s.run(r.Context(), len(lines), func(i int) { sums[i] = s.hash(lines[i], rounds) }); err != nil {
		s.fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for _, sum := range sums {
		fmt.Fprintf(w, "%x\n", sum)
	}
}

// handlePanic shows what a bug in a task does: it fails one request.
func (s *service) handlePanic(w http.ResponseWriter, r *http.Request) {
	if err := s.run(r.Context(), 1, func(int) { panic("POST /panic") }); err != nil {
		s.fail(w, err)
	}
}

// fail answers a request for which run returned err.
func (s *service) fail(w http.ResponseWriter, err error) {
	if errors.Is(err, forage.ErrPoolOverload) {
		s.refused.Add(1)
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the pool is full; try again later", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, err.Error(), http.StatusInternalServerError)
}

// parseRounds returns the value of rounds in a query, by default 1.
func parseRounds(rawQuery string) (int, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return 0, fmt.Errorf("bad query: %w", err)
	}
	if !query.Has("rounds") {
		return 1, nil
	}
	n, err := strconv.Atoi(query.Get("rounds"))
	if err != nil || n < 1 || n > maxRounds {
		return 0, fmt.Errorf("rounds is %.20q; want 1 to %d", query.Get("rounds"), maxRounds)
	}
	return n, nil
}

// readLines returns the lines of the body without their LF or CRLF, or else an
// error and the status to send with it. All other bytes are data.
func readLines(w http.ResponseWriter, r *http.Request) (lines [][]byte, status int, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d bytes", maxBody)
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("cannot read the body: %w", err)
	case len(body) == 0:
		return nil, http.StatusBadRequest, errors.New("the body is empty; send one item a line")
	}
	for line := range bytes.Lines(body) {
		if len(lines) == maxLines {
			return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the body has over %d lines", maxLines)
		}
		if text, ok := bytes.CutSuffix(line, []byte("\n")); ok {
			line = bytes.TrimSuffix(text, []byte("\r"))
		}
		lines = append(lines, line)
	}
	return lines, http.StatusOK, nil
}

// hashRounds hashes line, then the digest, and so on: rounds times in all.
func hashRounds(line []byte, rounds int) digest {
	sum := sha256.Sum256(line)
	for range rounds - 1 {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}

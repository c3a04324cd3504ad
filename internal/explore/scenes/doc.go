// Package scenes holds the scenarios in which the explorer runs the pool:
//
//	go test -tags explore -short ./internal/explore/scenes
package scenes

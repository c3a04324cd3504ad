//go:build race

package contract

func init() { raceBuild = true }

//go:build purego

package contract

func init() { puregoBuild = true }

//go:build purego

package forage_test

func init() { puregoBuild = true }

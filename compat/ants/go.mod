// The module has a path of its own, not that of ants: the go command accepts
// either in a replacement, but finds a module in a repository only by its own.
module github.com/forage/forage/compat/ants

go 1.25.0

require (
	github.com/forage/forage v0.0.0-20261225110701-0707b29a44f1
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.47.0 // indirect
)

// For work inside the repository. Users get the commit required above.
replace github.com/forage/forage => ../..

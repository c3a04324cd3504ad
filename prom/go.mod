module github.com/forage/forage/prom

go 1.25.0

require (
	github.com/prometheus/client_golang v1.11.1
	github.com/prometheus/client_model v0.3.0
	github.com/forage/forage v0.0.0-20261230010227-132f2faf96db
	github.com/stretchr/testify v1.10.0
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.1.1 // indirect
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/golang/protobuf v1.4.3 // indirect
	github.com/klauspost/cpuid/v2 v2.1.0 // indirect
	github.com/matttproud/golang_protobuf_extensions v1.0.1 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	github.com/prometheus/common v0.26.0 // indirect
	github.com/prometheus/procfs v0.6.0 // indirect
	golang.org/x/sys v0.6.0 // indirect
	google.golang.org/protobuf v1.26.0-rc.1 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)

// For work inside the repository. Users get the commit required above.
replace github.com/forage/forage => ../

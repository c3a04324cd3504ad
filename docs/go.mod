module github.com/forage/forage/docs

go 1.25.0

require (
	github.com/forage/forage v0.0.0
	github.com/forage/forage/prom v0.0.0
	github.com/stretchr/testify v1.12.1
)

replace (
	github.com/forage/forage => ../
	github.com/forage/forage/prom => ../prom
)

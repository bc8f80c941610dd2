// The releases that removed the waste; build with -modfile later.mod.
module github.com/schedtax/schedtax/accuracy/releases

go 1.26.0

require (
	github.com/klauspost/compress v1.15.0
	github.com/prometheus/client_golang v0.9.4
	github.com/prometheus/client_model v0.0.0-20190129233127-fd36f4220a90
	golang.org/x/time v0.1.0
	honnef.co/go/tools v0.7.0
)

require (
	github.com/beorn7/perks v1.0.0 // indirect
	github.com/golang/protobuf v1.3.1 // indirect
	github.com/matttproud/golang_protobuf_extensions v1.0.1 // indirect
	github.com/prometheus/common v0.4.1 // indirect
	github.com/prometheus/procfs v0.0.2 // indirect
)

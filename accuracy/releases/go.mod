// These versions are old on purpose: each has waste that the one in later.mod removed.
module github.com/schedtax/schedtax/accuracy/releases

go 1.26.0

require (
	github.com/klauspost/compress v1.14.4
	github.com/prometheus/client_golang v0.9.2
	github.com/prometheus/client_model v0.0.0-20180712105110-5c3871d89910
	golang.org/x/time v0.0.0-20161028155119-f51c12702a4d
	honnef.co/go/tools v0.6.1
)

require (
	github.com/beorn7/perks v0.0.0-20180321164747-3a771d992973 // indirect
	github.com/golang/protobuf v1.2.0 // indirect
	github.com/matttproud/golang_protobuf_extensions v1.0.1 // indirect
	github.com/prometheus/common v0.0.0-20181126121408-4724e9255275 // indirect
	github.com/prometheus/procfs v0.0.0-20181204211112-1dc9a6cbc91a // indirect
	golang.org/x/net v0.35.0 // indirect
	golang.org/x/tools v0.30.0 // indirect
)

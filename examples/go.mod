module github.com/schedtax/schedtax/examples

go 1.26.0

replace github.com/schedtax/schedtax => ../

require (
	github.com/panjf2000/gnet/v2 v2.9.7
	golang.org/x/sync v0.25.0
)

require (
	github.com/panjf2000/ants/v2 v2.11.3 // indirect
	github.com/valyala/bytebufferpool v1.0.0 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.uber.org/zap v1.27.0 // indirect
	golang.org/x/sys v0.30.0 // indirect
	gopkg.in/natefinch/lumberjack.v2 v2.2.1 // indirect
)

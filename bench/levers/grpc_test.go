package levers

import (
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// The client is in the same process, so the server's own saving is larger than what shows.
func streamWorkers(b *testing.B, pulled bool) func(int) error {
	var options []grpc.ServerOption
	if pulled {
		options = append(options, grpc.NumStreamWorkers(callers))
	}
	server := grpc.NewServer(options...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	go func() { _ = server.Serve(listener) }() // if it fails, so do the calls
	b.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(b, err)
	b.Cleanup(func() { conn.Close() })
	client := grpc_health_v1.NewHealthClient(conn)
	return repeat(200, func() error {
		_, err := client.Check(b.Context(), &grpc_health_v1.HealthCheckRequest{})
		return err
	})
}

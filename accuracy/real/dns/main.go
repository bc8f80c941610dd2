// Command dns answers queries over UDP with miekg/dns, the library under CoreDNS.
package main

import (
	"fmt"
	"net"
	"runtime"
	"time"

	"github.com/miekg/dns"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const clients = 8

func answer(w dns.ResponseWriter, query *dns.Msg) {
	name := query.Question[0].Name
	reply := new(dns.Msg).SetReply(query)
	reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(10, 0, name[1], byte(len(name)))}}
	work.Check(w.WriteMsg(reply))
}

func main() {
	work.Main("use one P at a light load", func(fixed bool) uint64 {
		if fixed && work.Light() {
			runtime.GOMAXPROCS(1)
		}
		socket := work.Must(net.ListenPacket("udp", "127.0.0.1:0"))
		server := &dns.Server{PacketConn: socket, Handler: dns.HandlerFunc(answer)}
		go func() { work.Check(server.ActivateAndServe()) }()
		client := &dns.Client{Timeout: time.Minute}
		var conns [clients]*dns.Conn
		for i := range conns {
			conns[i] = work.Must(client.Dial(socket.LocalAddr().String()))
		}
		return work.Load(clients, 120_000, func(c int, i uint64) uint64 {
			reply, _, err := client.ExchangeWithConn(new(dns.Msg).SetQuestion(fmt.Sprintf("h%d.example.", i), dns.TypeA), conns[c])
			work.Check(err)
			return uint64(reply.Answer[0].(*dns.A).A.To4()[2])
		})
	})
}

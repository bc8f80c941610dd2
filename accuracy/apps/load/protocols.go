package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func dialDNS(int) client {
	conn := work.Must(net.Dial("udp", "127.0.0.1:15353"))
	reply := make([]byte, 1500)
	return func(request int) {
		host := request % 2000
		name := fmt.Sprint("h", host)
		query := binary.BigEndian.AppendUint16(nil, uint16(request))
		query = append(query, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0) // one question, with recursion
		query = fmt.Appendf(query, "%c%s\x07example\x04test\x00\x00\x01\x00\x01", len(name), name)
		address := string([]byte{127, 1, byte(host / 256), byte(host % 256)})
		// The first queries may come before the server has opened its UDP port.
		for range 50 {
			_, _ = conn.Write(query)
			work.Check(conn.SetReadDeadline(time.Now().Add(time.Second)))
			n, err := conn.Read(reply)
			if strings.Contains(string(reply[:n]), address) {
				return
			}
			if err != nil {
				time.Sleep(10 * time.Millisecond)
			}
		}
		log.Fatalf("no right answer for %s", name)
	}
}

func dialHTTP(int) client {
	paths := []string{"/get?page=2", "/headers", "/json", "/html", "/uuid", "/gzip", "/bytes/1024", "/anything/orders/7"}
	connection := &http.Client{Transport: new(http.Transport)}
	return func(request int) {
		path := paths[request/(*connections)%len(paths)]
		reply, err := connection.Get("http://127.0.0.1:18080" + path)
		work.Check(err)
		defer reply.Body.Close()
		if size := work.Must(io.Copy(io.Discard, reply.Body)); reply.StatusCode != http.StatusOK || size == 0 {
			log.Fatalf("%s gave %s, with %d bytes", path, reply.Status, size)
		}
	}
}

// dialNATS publishes each message on one connection, and waits for it on another.
func dialNATS(connection int) client {
	open := func(subscription string) (net.Conn, *bufio.Reader) {
		conn := work.Must(net.Dial("tcp", "127.0.0.1:14222"))
		in := bufio.NewReader(conn)
		fmt.Fprintf(conn, "CONNECT {\"verbose\":false}\r\n%sPING\r\n", subscription)
		for line := ""; line != "PONG\r\n"; {
			line = work.Must(in.ReadString('\n'))
		}
		return conn, in
	}
	publisher, _ := open("")
	_, messages := open(fmt.Sprintf("SUB orders.%d 1\r\n", connection))
	return func(request int) {
		payload := fmt.Sprintf("%0200d\r\n", request)
		fmt.Fprintf(publisher, "PUB orders.%d 200\r\n%s", connection, payload)
		for line := ""; line != payload; {
			line = work.Must(messages.ReadString('\n'))
		}
	}
}

// idleConsumers subscribes to 50 topics, on which nothing is published.
func idleConsumers() {
	const topics = 50
	for consumer := range *connections {
		conn := work.Must(net.Dial("tcp", "127.0.0.1:14150"))
		defer conn.Close()
		fmt.Fprintf(conn, "  V2SUB t%d c%d\nRDY 10\n", consumer%topics, consumer/topics%2)
		frame := make([]byte, 10)
		if work.Must(io.ReadFull(conn, frame)); !strings.HasSuffix(string(frame), "OK") {
			log.Fatalf("the answer to SUB is %q", frame)
		}
	}
	time.Sleep(time.Duration(*requests) * time.Second)
	fmt.Println(*connections, "consumers subscribed")
}

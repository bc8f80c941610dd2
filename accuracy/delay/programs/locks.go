package main

import (
	"database/sql"
	"net/http"
	"sync"
	"time"

	_ "modernc.org/sqlite"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

func init() {
	programs["snapshot"], programs["buffers"], programs["ledger"], programs["mailbox"] = snapshot, buffers, ledger, mailbox
}

var routes sync.RWMutex

func saveRoutes() {
	routes.RLock()                    // CULPRIT snapshot
	defer routes.RUnlock()            // CULPRIT snapshot
	time.Sleep(50 * time.Millisecond) // CULPRIT snapshot
}

func touchRoutes() {
	routes.Lock()
	defer routes.Unlock()
	compute(time.Microsecond)
}

// snapshot has a slow reader. The requests are readers too, and wait only behind an innocent writer.
func snapshot() {
	every(600*time.Millisecond, saveRoutes)
	every(7*time.Millisecond, touchRoutes)
	offer(func(i int) {
		routes.RLock()
		defer routes.RUnlock()
		quickReply(i)
	})
}

type pool chan []byte

func (p pool) get() []byte  { return <-p }
func (p pool) put(b []byte) { p <- b }

// buffers has a pool of two, behind helpers. Now and then two uploads keep both.
func buffers() {
	p := make(pool, 2)
	p.put(nil)
	p.put(nil)
	upload := func() {
		b := p.get()                      // CULPRIT buffers
		time.Sleep(60 * time.Millisecond) // CULPRIT buffers
		p.put(b)                          // CULPRIT buffers
	}
	offer(func(i int) {
		if i%700 == 300 {
			go upload()
			go upload()
		}
		b := p.get()
		quickReply(i)
		p.put(b)
	})
}

// ledger is a net/http server whose one database connection is kept by a transaction that calls out.
func ledger() {
	db := work.Must(sql.Open("sqlite", ":memory:"))
	db.SetMaxOpenConns(1)
	every(800*time.Millisecond, func() {
		tx := work.Must(db.Begin())       // CULPRIT ledger
		time.Sleep(45 * time.Millisecond) // CULPRIT ledger
		work.Check(tx.Commit())           // CULPRIT ledger
	})
	serveHTTP(func(http.ResponseWriter, *http.Request) { work.Check(db.QueryRow("select 1").Scan(new(int))) })
}

// mailbox waits a great deal, for work and for answers, and keeps a lock that no request needs.
func mailbox() {
	every(100*time.Millisecond, saveRoutes)
	every(7*time.Millisecond, touchRoutes)
	letters := make(chan chan struct{}, 100)
	for range 100 {
		go func() {
			for answer := range letters {
				time.Sleep(30 * time.Millisecond)
				close(answer)
			}
		}()
	}
	serveHTTP(func(http.ResponseWriter, *http.Request) {
		answer := make(chan struct{})
		letters <- answer
		<-answer
	})
}

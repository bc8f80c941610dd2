// Command bbolt has many goroutines read sessions from a bbolt file, each in a transaction of its own.
package main

import (
	"encoding/binary"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const readers, sessions = 32, 10_000

var bucket = []byte("sessions")

func main() {
	work.Main("read 100 sessions in each transaction", func(fixed bool) uint64 {
		dir := work.Must(os.MkdirTemp("", "bbolt"))
		defer os.RemoveAll(dir)
		db := work.Must(bolt.Open(filepath.Join(dir, "db"), 0o600, nil))
		defer db.Close()
		work.Check(db.Update(func(tx *bolt.Tx) error {
			b := work.Must(tx.CreateBucket(bucket))
			for i := range uint64(sessions) {
				work.Check(b.Put(binary.BigEndian.AppendUint64(nil, i), binary.BigEndian.AppendUint64(nil, work.Mix(i, 1))))
			}
			return nil
		}))
		return work.Batches{Size: work.If(fixed, 100, 1), Send: func(ids []byte) (users uint64) {
			work.Check(db.View(func(tx *bolt.Tx) error { // CULPRIT
				for ; len(ids) > 0; ids = ids[8:] {
					key := binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(ids)%sessions)
					users += binary.BigEndian.Uint64(tx.Bucket(bucket).Get(key))
				}
				return nil
			}))
			return users
		}}.Load(readers, 1_000_000)
	})
}

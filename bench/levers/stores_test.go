package levers

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/syndtr/goleveldb/leveldb"
	"go.etcd.io/bbolt"
)

var value = make([]byte, 100)

// writes has each caller write its keys one at a time, or 50. No store syncs, so the disk's time does not count.
func writes(pulled bool, commit func(keys [][]byte) error) func(int) error {
	return func(caller int) (err error) {
		var keys [][]byte
		for i := range 200 {
			keys = append(keys, fmt.Appendf(nil, "%03d-%08d", caller, i))
		}
		for part := range slices.Chunk(keys, map[bool]int{false: 1, true: 50}[pulled]) {
			err = errors.Join(err, commit(part))
		}
		return err
	}
}

func badgerTransactions(b *testing.B, pulled bool) func(int) error {
	db, err := badger.Open(badger.DefaultOptions(b.TempDir()).WithLogger(nil).WithValueLogFileSize(16 << 20))
	must(b, err)
	b.Cleanup(func() { db.Close() })
	return writes(pulled, func(keys [][]byte) error {
		return db.Update(func(tx *badger.Txn) (err error) {
			for _, key := range keys {
				err = errors.Join(err, tx.Set(key, value))
			}
			return err
		})
	})
}

func boltTransactions(b *testing.B, pulled bool) func(int) error {
	db, err := bbolt.Open(filepath.Join(b.TempDir(), "db"), 0o600, &bbolt.Options{NoSync: true})
	must(b, err)
	b.Cleanup(func() { db.Close() })
	return writes(pulled, func(keys [][]byte) error {
		return db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("keys"))
			for i := 0; i < len(keys) && err == nil; i++ {
				err = bucket.Put(keys[i], value)
			}
			return err
		})
	})
}

func levelBatches(b *testing.B, pulled bool) func(int) error {
	db, err := leveldb.OpenFile(b.TempDir(), nil)
	must(b, err)
	b.Cleanup(func() { db.Close() })
	return writes(pulled, func(keys [][]byte) error {
		var batch leveldb.Batch
		for _, key := range keys {
			batch.Put(key, value)
		}
		return db.Write(&batch, nil)
	})
}

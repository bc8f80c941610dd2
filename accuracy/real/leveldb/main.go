// Command leveldb has several goroutines write small records to goleveldb.
package main

import (
	"encoding/binary"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const writers = 8

func main() {
	work.Main("put 50 records in each batch", func(fixed bool) uint64 {
		db := work.Must(leveldb.Open(storage.NewMemStorage(), nil))
		defer db.Close()
		var batches [writers]leveldb.Batch
		sum := work.Load(writers, 1_200_000, func(writer int, i uint64) uint64 {
			key, value := binary.BigEndian.AppendUint64(nil, i), work.Mix(i, 100)
			if batch := &batches[writer]; !fixed {
				work.Check(db.Put(key, binary.BigEndian.AppendUint64(nil, value), nil)) // CULPRIT
			} else if batch.Put(key, binary.BigEndian.AppendUint64(nil, value)); batch.Len() == 50 {
				work.Check(db.Write(batch, nil))
				batch.Reset()
			}
			return value
		})
		for i := range batches {
			work.Check(db.Write(&batches[i], nil))
		}
		return sum
	})
}

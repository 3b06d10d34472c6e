package rowkey

// Find is Number for keys that Number has all seen. It changes nothing, so goroutines can share the table.
func (t *Table) Find(groups []uint32, keys *Keys) {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	t.touch(keys.Hashes)
	for i, hash := range keys.Hashes {
		at := hash & mask
		for slots[at].hash != hash {
			at = (at + 1) & mask
		}
		// The key is known to be there, so it is only compared where another has its hash.
		for t.collided && (slots[at].hash != hash || !t.holds(t.starts[slots[at].group()-1], keys.Key(i))) {
			at = (at + 1) & mask
		}
		groups[i] = slots[at].group()
	}
}

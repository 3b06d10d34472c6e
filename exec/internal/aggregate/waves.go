package aggregate

// A keeper needs all of a group's values. Its merge only counts them, and they are read again for
// one wave of groups at a time.
type keeper interface {
	tailed
	// need returns the bytes that it takes to hold a group's values.
	need(s slots, group int) int
	// begin makes room for the results of the groups below n.
	begin(n int)
	// open makes room for a wave's values, take gets each of its tails, and close finds its results.
	open(s slots, w wave)
	take(w wave, group int, tail []uint64)
	close(s slots, w wave) error
	finishGiant(s slots, group int, tails tailReplay, sort Sorter) error
}

// A Replay shows again, in batches, every record that was merged, along with its group.
type Replay func(visit func(groups []uint32, records *Records)) error

// A tailReplay shows every tail of one group.
type tailReplay = func(visit func(tail []uint64)) error

// A wave is a member's groups [lo, hi), whose values are in memory together; or one giant, whose never are.
type wave struct {
	*member
	keeper
	lo, hi, need int
	parallel     Parallel // see States
}

// waves divides the work of each keeper into parts of at most room bytes, and giants.
func (s *States) waves(room int) (waves []wave) {
	for _, p := range s.tailed {
		a, ok := p.accumulator.(keeper)
		for lo := 1; ok && lo < s.groups; {
			slots := s.slotsOf(p)
			w := wave{p, a, lo, lo + 1, a.need(slots, lo), s.Parallel}
			for ; w.hi < s.groups && w.need+a.need(slots, w.hi) <= room; w.hi++ {
				w.need += a.need(slots, w.hi)
			}
			waves, lo = append(waves, w), w.hi
		}
	}
	return waves
}

// together returns how many of the first waves fit in room, and at least one.
func together(waves []wave, room int) (n int) {
	for n, room = 1, room-waves[0].need; n < len(waves) && waves[n].need <= room; n++ {
		room -= waves[n].need
	}
	return n
}

// QuantileWaves returns into how many parts FinishQuantiles would have to split the groups.
func (s *States) QuantileWaves(room int) (parts int) {
	if s.groups <= 2 {
		return 1
	}
	for waves := s.waves(room); len(waves) > 0; parts++ {
		waves = waves[together(waves, room):]
	}
	return parts
}

// FinishQuantiles must be called between the last Merge and Results, if a call KeepsValues.
// It holds about room bytes of values at most, however many a group has, and the results.
func (s *States) FinishQuantiles(room int, replay Replay) error {
	for waves := s.waves(room); len(waves) > 0; {
		some := waves[:together(waves, room)]
		waves = waves[len(some):]
		for _, w := range some {
			if w.lo == 1 {
				w.begin(s.groups)
			}
		}
		finish := s.finishInMemory
		if some[0].need > room {
			finish = s.finishGiant
		}
		if err := finish(some, replay); err != nil {
			return err
		}
	}
	return nil
}

func (s *States) finishInMemory(waves []wave, replay Replay) error {
	for _, w := range waves {
		w.open(s.slotsOf(w.member), w)
	}
	err := replay(func(groups []uint32, records *Records) {
		for _, w := range waves {
			if !records.has(w.member) {
				continue
			}
			from := records.sourceOf(w.member)
			for i, group := range groups {
				if int(group) >= w.lo && int(group) < w.hi {
					w.take(w, int(group), from.tail(i))
				}
			}
		}
	})
	for i := 0; i < len(waves) && err == nil; i++ {
		err = waves[i].close(s.slotsOf(waves[i].member), waves[i])
	}
	return err
}

func (s *States) finishGiant(waves []wave, replay Replay) error {
	w := waves[0]
	return w.finishGiant(s.slotsOf(w.member), w.lo, func(visit func(tail []uint64)) error {
		return replay(func(groups []uint32, records *Records) {
			if !records.has(w.member) {
				return
			}
			from := records.sourceOf(w.member)
			for i, group := range groups {
				if int(group) == w.lo {
					visit(from.tail(i))
				}
			}
		})
	}, s.Sort)
}

// Finish stands for FinishQuantiles where all the rows came by Update, and nothing was merged.
func (s *States) Finish() error {
	for _, p := range s.tailed {
		if a, ok := p.accumulator.(keeper); ok {
			a.seal(s.slotsOf(p), s.groups) // which leaves the values as the last take does
			a.begin(s.groups)
			if err := a.close(s.slotsOf(p), wave{lo: 0, hi: s.groups}); err != nil {
				return err
			}
		}
	}
	return nil
}

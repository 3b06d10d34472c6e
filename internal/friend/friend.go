// Package friend lets a public type offer this module's other packages something that users cannot
// see, and that is therefore not promised. The type embeds an [Access] under an unexported alias:
//
//	type steerable = friend.Access[steering]
//	type Scanner struct{ steerable }
package friend

// An Access holds what its owner offers.
type Access[T any] struct {
	offer   T
	granted *Access[T] // itself, unless the owner is a copy
}

func (a *Access[T]) access() *Access[T] { return a } //nolint:unused // it is called through Owner

// An Owner embeds an Access.
type Owner[T any] interface{ access() *Access[T] }

// Grant sets what an owner offers.
func Grant[T any](owner Owner[T], offer T) {
	a := owner.access()
	a.offer, a.granted = offer, a
}

// Of returns what an owner offers. A copy of an owner offers the zero T, since whoever made it may
// have changed it.
func Of[T any](owner Owner[T]) (offer T) {
	if a := owner.access(); a.granted == a {
		return a.offer
	}
	return offer
}

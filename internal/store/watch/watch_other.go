//go:build !linux

package watch

func (*Set) add(string) bool   { return false }
func (*Set) remove(string)     {}
func (*Set) leads(string) bool { return false }
func drain()                   {}

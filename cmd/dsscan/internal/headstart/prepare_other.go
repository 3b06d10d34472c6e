//go:build !linux

package headstart

func prepare() {}

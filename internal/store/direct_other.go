//go:build !linux

package store

import (
	"errors"
	"io/fs"
	"time"
)

const hasDirectCalls = false

func openDirect(string) (rawHandle, Stamp, error) { return nil, Stamp{}, errors.ErrUnsupported }

func modTimeDirect(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }

func namesDirect(string, int) ([]Entry, error) { return nil, errors.ErrUnsupported }

func listDirect(string) ([]Entry, time.Time, error) { return nil, time.Time{}, errors.ErrUnsupported }

func changeTime(fs.FileInfo) int64 { return 0 }

//go:build !linux

package store

import (
	"errors"
	"time"
)

const hasDirectCalls = false

func openDirect(string) (rawHandle, Stamp, error) { return nil, Stamp{}, errors.ErrUnsupported }

func modTimeDirect(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }

func namesDirect(string) ([]Entry, error) { return nil, errors.ErrUnsupported }

func listDirect(string) ([]Entry, time.Time, error) { return nil, time.Time{}, errors.ErrUnsupported }

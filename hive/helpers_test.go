package hive_test

import (
	"github.com/dsscan/dsscan/internal/testing/hivetest"
)

var (
	writeInput   = hivetest.Table
	writeRows    = hivetest.Write
	readWritten  = hivetest.Read
	writtenRows  = hivetest.Rows
	writtenPaths = hivetest.Paths
	noError      = hivetest.NoError
	writeTo      = hivetest.WriteTo
	putFile      = hivetest.PutFile
	link         = hivetest.Link
)

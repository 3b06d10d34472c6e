package remedy_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/hive"
)

func Example() {
	ctx := context.Background()
	ds, err := hive.OpenReader(ctx, strings.NewReader("site,m3\nK\xf6ln,1\n"), nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer ds.Close()
	_, err = ds.Schema(ctx)
	if advised, ok := errors.AsType[remedy.Remedy](err); ok {
		fmt.Println(advised.Option, advised.Value)
	}
	// Output: Format.Encoding "windows-1252"
}

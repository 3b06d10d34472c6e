package iceberg_test

import (
	"context"
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/iceberg"
	"github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

func ExampleOpen() {
	ctx := context.Background()
	orders, err := iceberg.Open(ctx, "/lake/orders", &iceberg.Options{FS: lake()})
	if err != nil {
		log.Fatal(err)
	}
	s := scanner.New(orders, &scanner.Options{Filter: expr.MustParse("id > 1")})
	fmt.Println(scanner.Collect[struct{ ID int }](ctx, s))
	// Output: [{3}] <nil>
}

// lake has a table of the orders 1 to 3, of which 2 has been deleted.
func lake() afero.Fs {
	orders := icebergtest.New(afero.NewMemMapFs(), "/lake/orders", icebergtest.Field(1, "id", "long"))
	file := orders.Data(icebergtest.Rows("id:int64", []int{1}, model.Row{int64(1)}, model.Row{int64(2)}, model.Row{int64(3)}))
	orders.Commit(file, orders.Vector(file, 1))
	return orders.FS
}

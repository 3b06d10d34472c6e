package exec_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

// A Go function in a filter that is parsed from text.
func Example_goFunction() {
	type Request struct{ Client string }
	ds, err := fragment.FromRows([]Request{{"10.1.2.3"}, {"192.0.2.7"}, {"-"}})
	if err != nil {
		log.Fatal(err)
	}
	isPrivate := expr.Func("is_private", func(address string) (bool, error) {
		parsed, err := netip.ParseAddr(address)
		return parsed.IsPrivate(), err
	})

	// The error for "-" is not raised, since another condition rules that row out.
	filter := expr.MustParse("is_private(Client) AND Client <> '-'").Using(isPrivate)
	fmt.Println(exec.Collect[Request](context.Background(), exec.From(ds).Filter(filter)))
	// Output: [{10.1.2.3}] <nil>
}

// A function over Arrow arrays, in a projection.
func Example_arrowFunction() {
	type Reading struct{ Degrees float64 }
	ds, err := fragment.FromRows([]Reading{{0}, {100}})
	if err != nil {
		log.Fatal(err)
	}
	float := arrow.PrimitiveTypes.Float64
	fahrenheit := expr.ArrowFunc("fahrenheit", []arrow.DataType{float}, float, func(args []arrow.Array) (arrow.Array, error) {
		out := array.NewFloat64Builder(memory.DefaultAllocator)
		defer out.Release()
		for i, celsius := range args[0].(*array.Float64).Float64Values() {
			if args[0].IsNull(i) {
				out.AppendNull()
			} else {
				out.Append(1.8*celsius + 32)
			}
		}
		return out.NewArray(), nil
	})

	converted := exec.From(ds).Select(fahrenheit.Call(expr.Col("Degrees")).As("Degrees"))
	fmt.Println(exec.Collect[Reading](context.Background(), converted))
	// Output: [{32} {212}] <nil>
}

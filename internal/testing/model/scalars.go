package model

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"
)

// scalarNames are the functions that scalar evaluates.
var scalarNames = []string{"md5", "sha256", "hash", "time_bucket", "try_strptime", "to_json", "->>", "json_valid", "json_exists", "json_array_length"}

// ofAny returns one of those functions of e, which is text, an integer or a timestamp.
func (g *exprGenerator) ofAny(e *Expr) *Expr {
	switch t := e.Type; {
	case isText(t) && g.oneIn(3):
		return call(arrow.BinaryTypes.String, Pick(g.r, "md5", "sha256"), e)
	case isText(t) && g.oneIn(6):
		day := call(t, "||", text("2031-02-2"), cast(call(arrow.PrimitiveTypes.Int64, "length", e), arrow.BinaryTypes.String, "VARCHAR"))
		return call(&arrow.TimestampType{Unit: arrow.Microsecond}, "try_strptime", day, text("%Y-%m-%d"))
	case (isText(t) || arrow.IsInteger(t.ID())) && g.oneIn(4):
		return call(arrow.PrimitiveTypes.Uint64, "hash", e)
	case t.ID() == arrow.TIMESTAMP:
		return call(t, "time_bucket", text(fmt.Sprint(Pick(g.r, 1, 5, 7, 90), Pick(g.r, " seconds", " hours", " days", " months"))), e)
	}
	return g.ofJSON(e)
}

func (e *Expr) scalar(args []any) (any, error) {
	switch content, isText := args[0].(string); e.op {
	case "md5":
		return fmt.Sprintf("%x", md5.Sum([]byte(content))), nil
	case "sha256":
		return fmt.Sprintf("%x", sha256.Sum256([]byte(content))), nil
	case "hash":
		if args[0] == nil {
			return xxhash.Sum64(slices.Repeat([]byte{0xFF}, 4)), nil
		}
		content = fmt.Sprint(args[0])
		return xxhash.Sum64(binary.LittleEndian.AppendUint32([]byte(content), uint32(len(content)))), nil
	case "time_bucket":
		return bucket(content, args[1], e.Type)
	case "try_strptime":
		if t, err := time.Parse(time.DateOnly, content); err == nil {
			return t.UnixMicro(), nil
		}
		return nil, nil
	case "to_json":
		if isText {
			return quoteJSON(content), nil
		}
		return fmt.Sprint(args[0]), nil
	default:
		return e.jsonFunction(content)
	}
}

// bucket counts widths from January 2000, or from its first Monday, in UTC.
func bucket(width string, v any, t arrow.DataType) (any, error) {
	var count int64
	var unit string
	if _, err := fmt.Sscan(width, &count, &unit); err != nil {
		panic(err)
	}
	floor := func(n, step int64) int64 { return n - (n%step+step)%step }
	at, monday := civil(v, t).UTC(), time.Date(2000, 1, 3, 0, 0, 0, 0, time.UTC).Unix()
	start := time.Date(2000, time.Month(1+floor(int64(at.Year()-2000)*12+int64(at.Month())-1, count)), 1, 0, 0, 0, 0, time.UTC).Unix()
	if seconds, fixed := map[string]int64{"seconds": 1, "hours": 3600, "days": secondsPerDay}[unit]; fixed {
		start = monday + floor(at.Unix()-monday, count*seconds)
	}
	n := big.NewInt(start)
	ticks, err := fromUnscaled(n.Mul(n, big.NewInt(perSecond(t))), t)
	if err != nil {
		return nil, ErrUnsettled // the real type may reach further back than limits does
	}
	return ticks, nil
}
